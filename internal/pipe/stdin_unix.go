//go:build unix

package pipe

import (
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// OneProcessor is for a process whose streams all wait on the poller. With a second
// processor, Go wakes a thread to look for work after every message.
func OneProcessor() { runtime.GOMAXPROCS(1) }

// Environment gives a program of ours one processor from its start, which saves it starting threads.
var Environment = []string{"GOMAXPROCS=1"}

// unblocked says that Stdin has changed a setting which every holder of the stream shares.
var unblocked atomic.Bool

// Stdin returns this process's stdin. If that is a client's own pipe or socket, it is put
// on the poller, and the process on one processor.
func Stdin() io.Reader {
	flags, err := unix.FcntlInt(0, unix.F_GETFL, 0)
	if err != nil || !isOwnStream() {
		return NewDirect(os.Stdin)
	}
	// The poller takes a descriptor once, and may have os.Stdin already.
	twin, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return NewDirect(os.Stdin)
	}
	unblocked.Store(flags&unix.O_NONBLOCK == 0)
	OneProcessor()
	return Adopt(twin)
}

// RestoreStdin leaves stdin as it was found, for a program that reads it next.
func RestoreStdin() {
	if unblocked.Swap(false) {
		_ = syscall.SetNonblock(syscall.Stdin, false)
	}
}

// isOwnStream reports whether stdin can stop blocking without harm. That setting would also
// reach a terminal's other users, and an output that is the same socket.
func isOwnStream() bool {
	var in, out syscall.Stat_t
	if syscall.Fstat(syscall.Stdin, &in) != nil {
		return false
	}
	switch in.Mode & syscall.S_IFMT {
	case syscall.S_IFIFO:
		return runtime.GOOS != "darwin" || in.Nlink == 0 // its poller misses the end of a named pipe
	case syscall.S_IFSOCK:
		for _, fd := range [...]int{syscall.Stdout, syscall.Stderr} {
			if syscall.Fstat(fd, &out) == nil && out.Mode == in.Mode && out.Ino == in.Ino {
				return false
			}
		}
		return true
	}
	return false
}
