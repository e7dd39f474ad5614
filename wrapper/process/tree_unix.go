//go:build unix

package process

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// censusDelay is how soon after a server has spoken its tree is surveyed, and so how often
// at most. A silent server costs nothing.
const censusDelay = 250 * time.Millisecond

// facts describe a running process.
type facts struct {
	parent, group int
	started       uint64 // tells it from a later process with the same id
}

// tree follows the processes of one server: those in its group, and their descendants.
// A stray, one that left the group, can be traced only while its parent lives, so members
// are remembered from one survey to the next.
type tree struct {
	group   int               // also the id of the watcher, which is no member
	outputs []int             // our ends of the server's stdout and stderr
	report  func(line string) // is told the strays, in the form that recall reads

	censusDue atomic.Bool

	mu        sync.Mutex
	members   map[int]facts
	outsiders map[int]int // process → group, for those that need no second look
	strays    string      // as last reported
	forgotten bool
}

// adopt makes our own child, which has not been waited for, a member, even if it
// has already left the group.
func (t *tree) adopt(pid int) {
	f, ok := inspect(pid)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ok {
		members := map[int]facts{pid: f}
		maps.Copy(members, t.members)
		t.members = members
		t.outsiders = nil // they were judged without it
	}
	t.active()
}

// recall makes members of the strays that were reported to the watcher.
func (t *tree) recall(strays string) {
	t.members = map[int]facts{}
	for stray := range strings.FieldsSeq(strays) {
		pid, f := 0, facts{}
		if _, err := fmt.Sscanf(stray, "%d:%d", &pid, &f.started); err == nil {
			t.members[pid] = f
		}
	}
}

// active notes that the server has done something, which may have been to start a process.
func (t *tree) active() {
	if !t.censusDue.Load() && !t.censusDue.Swap(true) {
		time.AfterFunc(censusDelay, func() {
			t.censusDue.Store(false)
			t.glance()
		})
	}
}

// forget ends all surveys, since the group's id and the pipes are about to be given up.
func (t *tree) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgotten, t.members, t.outsiders = true, nil, nil
}

// survey returns the members that run now, out of all of the machine's processes. The caller
// must not change the map.
func (t *tree) survey() map[int]facts { return t.sift(listGroups) }

// glance is a survey that inspects only the known members, their groups and the descendants of
// those. The kernel may skip a child while another is ending, so a stop does not rely on it.
func (t *tree) glance() map[int]facts {
	return t.sift(func() map[int]int {
		groups := listGroups()
		var roots []int
		for pid, group := range groups {
			_, known := t.members[pid]
			if _, led := t.members[group]; known || led || group == t.group && pid != group {
				roots = append(roots, pid)
			}
		}
		if family := listFamilies(roots); len(family) > 0 {
			return family
		}
		return groups
	})
}

// sift finds the members among some processes, which are given with their groups.
func (t *tree) sift(list func() map[int]int) map[int]facts {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.forgotten {
		return nil
	}
	groups := list()
	delete(groups, t.group)
	delete(groups, os.Getpid()) // the reaper is in the group too
	members, others := map[int]facts{}, map[int]facts{}
	for pid, group := range groups {
		if was, seen := t.outsiders[pid]; seen && was == group {
			continue
		}
		f, ok := inspect(pid)
		if !ok {
			continue
		}
		if known, seen := t.members[pid]; f.group == t.group || seen && known.started == f.started {
			members[pid] = f
		} else {
			others[pid] = f
		}
	}
	addDescendants(members, others)
	if len(members) == 0 {
		// Whoever still writes to the server's pipes is a stray that no survey saw in time.
		for _, fd := range t.outputs {
			if hasWriter(fd) {
				maps.Copy(members, writersOf(fd))
			}
		}
	}
	for pid := range members {
		delete(groups, pid)
	}
	t.members, t.outsiders = members, groups
	t.reportStrays()
	return members
}

// addDescendants moves to members the others whose parent or group leader is a member.
func addDescendants(members, others map[int]facts) {
	for before := -1; len(members) != before; {
		before = len(members)
		for pid, f := range others {
			_, child := members[f.parent]
			if _, led := members[f.group]; child || led {
				members[pid] = f
				delete(others, pid)
			}
		}
	}
}

func (t *tree) reportStrays() {
	var line []byte
	for _, pid := range slices.Sorted(maps.Keys(t.members)) {
		if f := t.members[pid]; f.group != t.group {
			line = fmt.Appendf(line, "%d:%d ", pid, f.started)
		}
	}
	if t.report != nil && string(line) != t.strays {
		t.strays = string(line)
		t.report(t.strays)
	}
}

func (t *tree) empty() bool { return len(t.survey()) == 0 }

// terminate also continues stopped processes, which could not act on the request otherwise.
func (t *tree) terminate() { t.signal(syscall.SIGTERM, syscall.SIGCONT) }

func (t *tree) kill() { t.signal(syscall.SIGKILL) }

func (t *tree) signal(signals ...os.Signal) {
	for pid, known := range t.survey() {
		// The handle is taken before the check, so on Linux it cannot be for a later process.
		p, _ := os.FindProcess(pid) // never fails on Unix
		if now, ok := inspect(pid); ok && now.started == known.started {
			for _, s := range signals {
				_ = p.Signal(s)
			}
		}
		_ = p.Release()
	}
}

// lineage lists the members, parents before their children.
func (t *tree) lineage() []int {
	members := t.glance()
	depth := func(pid int) (n int) {
		for f, ok := members[pid]; ok && n < len(members); f, ok = members[f.parent] {
			n++
		}
		return n
	}
	return slices.SortedFunc(maps.Keys(members), func(a, b int) int { return cmp.Or(depth(a)-depth(b), a-b) })
}
