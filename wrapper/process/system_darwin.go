package process

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// awaitExit leaves the waiting to reap.
func awaitExit(int) {}

// listGroups maps every process to its group.
func listGroups() map[int]int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	groups := make(map[int]int, len(all))
	for i := range all {
		groups[int(all[i].Proc.P_pid)] = int(all[i].Eproc.Pgid)
	}
	return groups
}

// listFamilies finds nobody, because listGroups takes only one call here.
func listFamilies([]int) map[int]int { return nil }

// inspect describes a process, unless it has ended.
func inspect(pid int) (f facts, ok bool) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return f, false
	}
	return facts{parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), started: uint64(info.Proc.P_starttime.Nano())}, true
}

// environOf reads the argument count, the program's path, padding, the arguments, and then
// the environment, which an empty string ends.
func environOf(pid int) []string {
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(block) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(block[4:]), "\x00")
	rest = strings.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(block) {
		_, rest, _ = strings.Cut(rest, "\x00")
	}
	// A program that sets its title fills the rest of its arguments' space with zeros.
	return splitEnviron(strings.TrimLeft(rest, "\x00"))
}

// writersOf finds nobody, because macOS shows other processes' descriptors only to libproc.
func writersOf(int) map[int]facts { return nil }

// Resident sums resident set sizes.
func Resident(pids []int) (total uint64) {
	if len(pids) == 0 {
		return 0
	}
	args := []string{"-o", "rss="}
	for _, pid := range pids {
		args = append(args, "-p", strconv.Itoa(pid))
	}
	for size := range strings.FieldsSeq(string(output(Command{Name: "/bin/ps", Args: args}, 2*time.Second))) {
		kB, _ := strconv.ParseUint(size, 10, 64)
		total += kB << 10
	}
	return total
}
