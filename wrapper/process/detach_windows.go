package process

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detach starts a program that outlives this one: with no console, none of our handles but
// stdout, which may be nil, and outside the client's job, which would end it with the
// client. If the job forbids that, it fails. args does not include the program's name.
func Detach(path string, args, env []string, dir string, stdout *os.File) error {
	p, err := startDetached(append([]string{path}, args...), env, dir, nil, stdout, windows.CREATE_BREAKAWAY_FROM_JOB)
	if err != nil {
		return fmt.Errorf("cannot start %s outside the client's job: %w", path, err)
	}
	return p.Release()
}

func startDetached(argv, env []string, dir string, stdin, stdout *os.File, flags uint32) (*os.Process, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = null.Close() }()
	return os.StartProcess(argv[0], argv, &os.ProcAttr{
		Dir:   dir,
		Env:   append([]string{}, env...), // nil would mean ours
		Files: []*os.File{cmp.Or(stdin, null), cmp.Or(stdout, null), null},
		Sys:   &syscall.SysProcAttr{CreationFlags: flags | windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP},
	})
}

// startWatcher starts the reaper for a container, the one thing that the job does not hold.
func startWatcher(k *container) (dismiss func()) {
	argv := reaperCommand(k)
	if k == nil || argv == nil {
		return func() {}
	}
	r, lifeline, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer func() { _ = r.Close() }()
	// Inside the client's job it still helps when only we are killed.
	for _, flags := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		if p, err := startDetached(argv, k.engine.environ(), k.engine.Dir, r, nil, flags); err == nil {
			return func() {
				_ = p.Kill()
				_, _ = p.Wait()
				_ = lifeline.Close()
			}
		}
	}
	return func() { _ = lifeline.Close() }
}

// reapTree waits for the owner's end, at which Windows empties the job.
func reapTree() { _, _ = io.Copy(io.Discard, os.Stdin) }

// Alive reports whether a process is running.
func Alive(pid int) bool {
	h, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(h)
	event, _ := windows.WaitForSingleObject(h, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

// ParentGone returns a channel that is closed when our parent exits. Stdin may never end
// then, because the parent's other children can have inherited the pipe.
func ParentGone() <-chan struct{} {
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(os.Getppid()))
	if err != nil {
		return nil
	}
	// A process younger than we are has merely been given the parent's id.
	if created(parent) > created(windows.CurrentProcess()) {
		closeHandle(parent)
		return nil
	}
	gone := make(chan struct{})
	go func() {
		defer closeHandle(parent)
		if _, err := windows.WaitForSingleObject(parent, windows.INFINITE); err == nil {
			close(gone)
		}
	}()
	return gone
}

func created(process windows.Handle) int64 {
	var creation, unused windows.Filetime
	_ = windows.GetProcessTimes(process, &creation, &unused, &unused, &unused)
	return creation.Nanoseconds()
}
