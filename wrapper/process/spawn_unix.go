//go:build unix

package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"lazymcp/internal/pipe"
)

const (
	shell = "/bin/sh"
	// closedFile, among a new process's files, closes that descriptor.
	closedFile = ^uintptr(0)
)

// child is the part of a Process that differs between systems.
type child struct {
	pid            int
	stdin          *pipe.End
	stdout, stderr *outlet
	streams        [2]int // the descriptors of stdin and stdout
	watcher        *watcher
	tree           *tree
}

func (ch *child) spawn(path string, c Command, k *container) error {
	var in, out, errs pipe.Pair
	if err := pipe.Open(&in, &out, &errs); err != nil {
		return err
	}
	defer pipe.Close(in.R, out.W, errs.W)
	// The watcher comes first and the server is born into its group, so that there is no
	// moment at which our death would leave the server behind.
	var err error
	if ch.watcher, err = startWatcher(in.W, k); err == nil {
		if ch.pid, err = forkServer(path, c, ch.watcher.pid, in.R, out.W, errs.W); err != nil {
			ch.watcher.dismiss()
		}
	}
	if err != nil {
		pipe.Close(in.W, out.R, errs.R)
		return err
	}
	ch.streams = [2]int{in.W, out.R}
	ch.stdin = pipe.Adopt(in.W)
	ch.stdout = &outlet{end: pipe.Adopt(out.R)}
	ch.stderr = &outlet{end: pipe.Adopt(errs.R)}
	ch.tree = &tree{group: ch.watcher.pid, outputs: []int{out.R, errs.R}, report: ch.watcher.tell}
	return nil
}

func forkServer(path string, c Command, group, stdin, stdout, stderr int) (int, error) {
	attr := &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   c.environ(),
		Files: []uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pgid: group},
	}
	pid, err := syscall.ForkExec(path, append([]string{c.Name}, c.Args...), attr)
	switch {
	case errors.Is(err, unix.ENOEXEC): // a script with no #! line, which execvp gives to the shell
		return syscall.ForkExec(shell, append([]string{shell, path}, c.Args...), attr)
	case errors.Is(err, unix.ENOENT):
		return 0, fmt.Errorf("the interpreter that %s names is missing (or its #! line ends in CRLF): %w", path, err)
	}
	return pid, err
}

func (ch *child) wait() string {
	ch.tree.adopt(ch.pid) // not in spawn, where it would wait for the program to be loaded
	status := reap(ch.pid)
	if status.Signaled() {
		return "signal: " + status.Signal().String()
	}
	return "exit status " + strconv.Itoa(status.ExitStatus())
}

// handedOver reports whether some process still has the other ends of both stdin and stdout.
func (ch *child) handedOver() bool {
	input := [1]unix.PollFd{{Fd: int32(ch.streams[0]), Events: unix.POLLOUT}}
	_, _ = unix.Poll(input[:], 0)
	return input[0].Revents&^unix.POLLOUT == 0 && hasWriter(ch.streams[1])
}

func reap(pid int) (status syscall.WaitStatus) {
	awaitExit(pid)
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return status
		}
	}
}

func (ch *child) closeStdin() {
	ch.watcher.tell(closeStdinWord)
	_ = ch.stdin.Close()
}

func (ch *child) release() {
	ch.tree.forget()
	ch.watcher.dismiss()
	ch.stdout.close()
	ch.stderr.close()
}

// Detach starts a program that outlives this one: in its own session, and with none of
// our descriptors but stdout, which may be nil. args does not include the program's name.
func Detach(path string, args, env []string, dir string, stdout *os.File) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }()
	// What the client left open for us is not marked close-on-exec, so it is closed by number.
	files := slices.Repeat([]uintptr{closedFile}, highestInherited()+1)
	files[0], files[1], files[2] = null.Fd(), cmp.Or(stdout, null).Fd(), null.Fd()
	pid, err := syscall.ForkExec(path, append([]string{path}, args...),
		&syscall.ProcAttr{Dir: dir, Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", path, err)
	}
	go reap(pid)
	return nil
}

func highestInherited() int {
	highest := unix.Stderr
	for _, fd := range numberedEntries("/dev/fd") {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			highest = max(highest, fd)
		}
	}
	return highest
}

// numberedEntries lists the names in a folder that are numbers.
func numberedEntries(dir string) (numbers []int) {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	names, _ := f.Readdirnames(0)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Alive reports whether a process is running. One that has ended but was not yet
// collected by its parent is not.
func Alive(pid int) bool {
	_, ok := inspect(pid)
	return pid > 0 && ok
}

// ParentGone is nil here, because the end of stdin tells the same.
func ParentGone() <-chan struct{} { return nil }
