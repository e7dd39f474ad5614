package process

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"lazymcp/internal/pipe"
)

// awaitExit waits for a child on the poller, where the kernel allows, so that reap holds no thread.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	end := pipe.Adopt(fd)
	defer func() { _ = end.Close() }()
	_ = end.Await(func(fd int) error {
		if !pipe.Readable(fd, 0) {
			return unix.EAGAIN
		}
		return nil
	})
}

// listGroups maps every process to its group.
func listGroups() map[int]int {
	pids := numberedEntries("/proc")
	groups := make(map[int]int, len(pids))
	for _, pid := range pids {
		if group, err := unix.Getpgid(pid); err == nil && group != 0 { // the kernel's threads have none
			groups[pid] = group
		}
	}
	return groups
}

// listFamilies is listGroups for some processes and their descendants. It finds nobody on a
// kernel that does not list children.
func listFamilies(pids []int) map[int]int {
	groups := map[int]int{}
	var space [4096]byte
	for i := 0; i < len(pids); i++ {
		pid := pids[i]
		if _, seen := groups[pid]; seen {
			continue
		}
		for _, thread := range numberedEntries(procPath(pid, "task")) {
			children := readProc(pid, "task/"+strconv.Itoa(thread)+"/children", space[:])
			if group, err := unix.Getpgid(pid); err == nil && children != nil {
				groups[pid] = group
			}
			for child := range bytes.FieldsSeq(children) {
				n, _ := strconv.Atoi(string(child))
				pids = append(pids, n)
			}
		}
	}
	return groups
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc reads the start of a file in three system calls, where os.ReadFile takes ten.
func readProc(pid int, name string, into []byte) []byte {
	fd, err := unix.Open(procPath(pid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer pipe.Close(fd)
	n, _ := unix.Read(fd, into)
	return into[:max(n, 0)]
}

// inspect describes a process, unless it has ended.
func inspect(pid int) (f facts, ok bool) {
	// Places in /proc/PID/stat after the program's name, which may itself hold ") ".
	const state, parent, group, threads, started = 0, 1, 2, 17, 19
	// A survey reads this for every process on the machine, so it leaves no garbage.
	var space [1024]byte
	var fields [started + 1][]byte
	stat := readProc(pid, "stat", space[:])
	_, rest, _ := bytes.Cut(stat[max(bytes.LastIndexByte(stat, ')'), 0):], []byte(" "))
	for i := range fields {
		fields[i], rest, _ = bytes.Cut(rest, []byte(" "))
	}
	// A process whose first thread has ended shows as a zombie while its other threads run.
	if len(fields[started]) == 0 || string(fields[state]) == "X" || string(fields[state]) == "Z" && string(fields[threads]) == "1" {
		return f, false
	}
	f.parent, _ = strconv.Atoi(string(fields[parent]))
	f.group, _ = strconv.Atoi(string(fields[group]))
	f.started, _ = strconv.ParseUint(string(fields[started]), 10, 64)
	return f, true
}

func environOf(pid int) []string {
	block, _ := os.ReadFile(procPath(pid, "environ"))
	return splitEnviron(string(block))
}

// writersOf finds the processes whose stdout or stderr is a pipe that we read.
func writersOf(fd int) map[int]facts {
	ours, err := os.Readlink(procPath(os.Getpid(), "fd/"+strconv.Itoa(fd)))
	if err != nil {
		return nil
	}
	writers := map[int]facts{}
	for pid := range listGroups() {
		for _, name := range []string{"fd/1", "fd/2"} {
			if target, _ := os.Readlink(procPath(pid, name)); target == ours {
				if f, ok := inspect(pid); ok {
					writers[pid] = f
				}
			}
		}
	}
	return writers
}

// Resident sums proportional set sizes, so that shared pages count once.
func Resident(pids []int) (total uint64) {
	for _, pid := range pids {
		_, rest, _ := bytes.Cut(readProc(pid, "smaps_rollup", make([]byte, 512)), []byte("\nPss:"))
		number, _, _ := bytes.Cut(rest, []byte("kB"))
		kB, _ := strconv.ParseUint(string(bytes.TrimSpace(number)), 10, 64)
		total += kB << 10
	}
	return total
}
