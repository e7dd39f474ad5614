// Package procs looks at the processes that are running now, and what their trees cost.
package procs

import (
	"os"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v4/process"

	child "lazymcp/wrapper/process"
)

// Table is the processes of one moment. Those that cannot be read count as absent.
// Reading every process is slow, so each detail is read when first needed.
type Table struct {
	children func() map[int][]int
	argv     func() map[int][]string
}

// Read lists the processes.
func Read() *Table {
	process.EnableBootTimeCache(true)
	pids, _ := process.Pids()
	return &Table{
		children: sync.OnceValue(func() map[int][]int {
			children := map[int][]int{}
			for _, pid := range pids {
				if parent, err := handle(int(pid)).Ppid(); err == nil && parent != pid {
					children[int(parent)] = append(children[int(parent)], int(pid))
				}
			}
			return children
		}),
		argv: sync.OnceValue(func() map[int][]string {
			lines := map[int][]string{}
			for _, pid := range pids {
				if argv, _ := handle(int(pid)).CmdlineSlice(); len(argv) > 0 {
					lines[int(pid)] = argv
				}
			}
			return lines
		}),
	}
}

func handle(pid int) *process.Process {
	return &process.Process{Pid: int32(pid)} //nolint:gosec // process ids fit
}

// Argv returns a process's command line.
func (t *Table) Argv(pid int) []string { return t.argv()[pid] }

// Tree returns a process and its descendants.
func (t *Table) Tree(pid int) []int {
	tree := []int{pid}
	for i := 0; i < len(tree); i++ {
		for _, child := range t.children()[tree[i]] {
			// Windows reuses the ids of dead parents, so the links can form a loop.
			if child != pid {
				tree = append(tree, child)
			}
		}
	}
	return tree
}

// Memory returns the resident bytes of a process and its descendants, counted as a wrapper counts them.
func (t *Table) Memory(pid int) uint64 { return child.Resident(t.Tree(pid)) }

// Find returns the user's processes whose command line matches, leaving out
// this one and those that are in the tree of another match.
func (t *Table) Find(matches func(argv []string) bool) []int {
	var found []int
	inner := map[int]bool{}
	for pid, argv := range t.argv() {
		if pid != os.Getpid() && matches(argv) && isMine(handle(pid)) {
			found = append(found, pid)
			for _, member := range t.Tree(pid)[1:] {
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
