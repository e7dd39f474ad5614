//go:build unix

package pipe

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Gather writes several pieces in one call, which wakes the reader once, and returns how many
// bytes the file took. Write will meet any error again.
func Gather(f *os.File, pieces [][]byte) (n int) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.Writev(int(fd), pieces) })
	}
	return max(n, 0)
}

// Readable waits up to a limit for a read of a descriptor to have a result.
func Readable(fd int, limit time.Duration) bool {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	n, _ := unix.Poll(fds[:], int(limit.Milliseconds()))
	return n > 0
}

// Read reads a file that blocks, unless another of its holders has changed that meanwhile,
// as a Node launcher does by touching its own stdin.
func Read(f *os.File, p []byte) (int, error) {
	for {
		n, err := f.Read(p)
		if !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
		Readable(int(f.Fd()), time.Hour)
	}
}
