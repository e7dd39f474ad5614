//go:build unix

package pipe

import (
	"io"
	"os"
	"runtime"
	"syscall"
)

// OneProcessor is for a process whose streams all wait on the poller. With a second
// processor, Go wakes a thread to look for work after every message.
func OneProcessor() { runtime.GOMAXPROCS(1) }

// Environment gives a program of ours one processor from its start, which saves it starting threads.
var Environment = []string{"GOMAXPROCS=1"}

// Stdin returns this process's stdin. If that is a client's own pipe or socket, it is put
// on the poller, and the process on one processor.
func Stdin() io.Reader {
	if !isOwnStream() {
		return NewDirect(os.Stdin)
	}
	OneProcessor()
	return Adopt(syscall.Stdin)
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
