//go:build unix

package pipe

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const usualSize = 64 << 10

// End is our end of a pipe or socket, on the poller.
type End struct {
	file  *os.File
	raw   syscall.RawConn
	grown atomic.Bool
}

// Adopt takes over a descriptor.
func Adopt(fd int) *End {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK)
	e := &End{file: os.NewFile(uintptr(fd), "pipe")}
	e.raw, _ = e.file.SyscallConn() // it fails only for a nil file
	return e
}

func (e *End) Read(p []byte) (int, error) {
	n, err := e.file.Read(p)
	e.growFor(n)
	return n, err
}

func (e *End) Write(p []byte) (int, error) {
	e.growFor(len(p))
	return e.file.Write(p)
}

// growFor enlarges the pipe once it has carried a large message. Large pipes count against
// a quota that the user's other programs share, so they are not made in advance.
func (e *End) growFor(size int) {
	if size >= usualSize && !e.grown.Swap(true) {
		_ = e.raw.Control(grow)
	}
}

// TryRead reads what there is without waiting, even after the deadline.
func (e *End) TryRead(p []byte) int { return e.try(unix.Read, p) }

// TryWrite writes as much as fits without waiting. Write will meet any error again.
func (e *End) TryWrite(p []byte) int { return e.try(unix.Write, p) }

func (e *End) try(call func(int, []byte) (int, error), p []byte) (n int) {
	_ = e.raw.Control(func(fd uintptr) { n, _ = call(int(fd), p) })
	return max(n, 0)
}

// Await repeats a call for as long as it finds nothing to read.
func (e *End) Await(call func(fd int) error) (err error) {
	if ended := e.raw.Read(func(fd uintptr) bool {
		err = call(int(fd))
		return err != unix.EAGAIN && err != unix.EINTR //nolint:errorlint // straight from the system
	}); ended != nil {
		return ended
	}
	return err
}

// Direct trades the end for one that blocks.
func (e *End) Direct() (d *Direct, err error) {
	_ = e.raw.Control(func(fd uintptr) {
		var twin int
		if twin, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
			_, err = unix.FcntlInt(fd, unix.F_SETFL, 0)
			d = NewDirect(os.NewFile(uintptr(twin), "pipe"))
		}
	})
	return d, errors.Join(err, e.Close())
}

// SetDeadline ends the reads and writes that wait past a time. The zero time is none.
func (e *End) SetDeadline(t time.Time) error { return e.file.SetDeadline(t) }

// Close also ends the reads and writes that are waiting.
func (e *End) Close() error { return e.file.Close() }

// Pair is the descriptors of a new pipe, which no child inherits unless it is given them.
type Pair struct{ R, W int }

// Open fills in all the pairs, or none.
func Open(pairs ...*Pair) error {
	for i, p := range pairs {
		var fds [2]int
		if err := open(fds[:]); err != nil {
			for _, opened := range pairs[:i] {
				Close(opened.R, opened.W)
			}
			return os.NewSyscallError("pipe", err)
		}
		*p = Pair{fds[0], fds[1]}
	}
	return nil
}

// Close closes descriptors.
func Close(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
