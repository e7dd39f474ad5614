package e2e

import (
	"os"
	"slices"

	"github.com/shirou/gopsutil/v4/process"

	"lazymcp/internal/procs"
	"lazymcp/internal/testkit"
)

// Processes returns the command line, by id, of everything that runs in a throwaway home.
// It goes by the environment, so that it also finds daemons and orphans.
func Processes(home testkit.Home) map[int]string {
	found := map[int]string{}
	table := procs.Read()
	pids, _ := process.Pids()
	for _, pid := range pids {
		if env, _ := (&process.Process{Pid: pid}).Environ(); !slices.Contains(env, "HOME="+string(home)) {
			continue
		}
		for _, member := range table.Tree(int(pid)) {
			// One without a command line has exited.
			if line, _ := (&process.Process{Pid: int32(member)}).Cmdline(); line != "" {
				found[member] = line
			}
		}
	}
	return found
}

// KillAll ends whatever still runs in a throwaway home.
func KillAll(home testkit.Home) {
	for pid := range Processes(home) {
		if p, err := os.FindProcess(pid); err == nil {
			_ = p.Kill()
		}
	}
}
