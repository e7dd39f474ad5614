package pipe

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// open holds off forks until the pipe is marked, as macOS has no pipe2.
func open(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(fds); err != nil {
		return err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return nil
}

// grow does nothing, because macOS sizes pipes by itself.
func grow(uintptr) {}
