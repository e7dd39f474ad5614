// Package procs looks at the processes that are running now, and what their trees cost.
package procs

import (
	"os"
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// Table is the processes of one moment. Those that cannot be read count as absent.
type Table struct {
	all      []*process.Process
	children map[int][]int
	argv     map[int][]string // read when first needed
}

// Read lists the processes.
func Read() *Table {
	t := &Table{children: map[int][]int{}}
	pids, _ := process.Pids()
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if parent, err := p.Ppid(); err == nil && parent != pid {
			t.all = append(t.all, p)
			t.children[int(parent)] = append(t.children[int(parent)], int(pid))
		}
	}
	return t
}

// Tree returns a process and its descendants.
func (t *Table) Tree(pid int) []int {
	tree := []int{pid}
	for i := 0; i < len(tree); i++ {
		for _, child := range t.children[tree[i]] {
			// Windows reuses the ids of dead parents, so the links can form a loop.
			if child != pid {
				tree = append(tree, child)
			}
		}
	}
	return tree
}

// Memory returns the resident bytes of a process and its descendants.
func (t *Table) Memory(pid int) uint64 {
	var total uint64
	for _, member := range t.Tree(pid) {
		p := process.Process{Pid: int32(member)} //nolint:gosec // process ids fit
		if info, err := p.MemoryInfo(); err == nil {
			total += info.RSS
		}
	}
	return total
}

// Find returns the user's processes whose command line matches, leaving out
// this one and those that are in the tree of another match.
func (t *Table) Find(matches func(argv []string) bool) []int {
	if t.argv == nil {
		t.argv = map[int][]string{}
		for _, p := range t.all {
			if argv, _ := p.CmdlineSlice(); len(argv) > 0 && int(p.Pid) != os.Getpid() {
				t.argv[int(p.Pid)] = argv
			}
		}
	}
	var found []int
	inner := map[int]bool{}
	for _, p := range t.all {
		if argv := t.argv[int(p.Pid)]; argv != nil && matches(argv) && isMine(p) {
			found = append(found, int(p.Pid))
			for _, member := range t.Tree(int(p.Pid))[1:] {
				inner[member] = true
			}
		}
	}
	return slices.DeleteFunc(found, func(pid int) bool { return inner[pid] })
}

// isMine is true on Windows, which has no uids and hides others' command lines.
func isMine(p *process.Process) bool {
	uids, _ := p.Uids()
	return len(uids) == 0 || int(uids[0]) == os.Getuid()
}
