//go:build unix

package procs

import (
	"slices"
	"testing"

	"lazymcp/internal/testkit"
)

func TestFindsTheTopOfATreeAndAddsUpItsMemory(t *testing.T) {
	home := testkit.NewHome(t)
	cmd := home.Command("sh", "-c", `sh -c 'read line' "$0"; :`, string(home))
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), cmd.Wait() }()
	pid := cmd.Process.Pid
	testkit.Eventually(t, "the child runs", func() bool { return len(Read().Tree(pid)) == 2 })

	table := Read()
	if found := table.Find(func(argv []string) bool { return slices.Contains(argv, string(home)) }); !slices.Equal(found, []int{pid}) {
		t.Errorf("found %v, want %d", found, pid)
	}
	testkit.Eventually(t, "the tree costs more than the child", func() bool {
		child := table.Memory(table.Tree(pid)[1])
		return child > 0 && table.Memory(pid) > child
	})
}
