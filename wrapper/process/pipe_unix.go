//go:build unix

package process

import (
	"bytes"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	usualPipeSize   = 64 << 10
	largePipeSize   = 256 << 10 // more is no faster
	largestPipeSize = 1 << 20
)

// pipe is our end of a pipe. It waits in the kernel, on the caller's thread, which is
// quicker than Go's poller. It also waits on a bell, since closing a descriptor does not
// wake a thread that is blocked on it.
type pipe struct {
	mu    sync.Mutex // held through every call, so that fd is never closed under one
	fd    int        // -1 once closed
	bell  int        // a pipe that turns readable when this one is to be closed
	grown bool
	rest  bytes.Buffer // what was unread at closing
}

func newPipe(fd, bell int) *pipe {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK)
	return &pipe{fd: fd, bell: bell}
}

// await blocks until the pipe is ready, and returns false if the bell has rung.
func (p *pipe) await(event int16) bool {
	fds := [2]unix.PollFd{{Fd: int32(p.fd), Events: event}, {Fd: int32(p.bell), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds[:], -1) // after an interruption, the caller finds nothing and waits again
	return fds[1].Revents == 0
}

// growFor enlarges the pipe once it has carried a large message. Large pipes count against
// a quota that the user's other programs share, so they are not made in advance.
func (p *pipe) growFor(size int) {
	if size >= usualPipeSize && !p.grown {
		p.grown = true
		growPipe(p.fd)
	}
}

func (p *pipe) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.fd >= 0 && len(b) > 0 {
		if !p.await(unix.POLLIN) {
			p.closeLocked()
			break
		}
		switch n, err := unix.Read(p.fd, b); {
		case n > 0:
			p.growFor(n)
			return n, nil
		case err != unix.EAGAIN && err != unix.EINTR:
			return 0, io.EOF
		}
	}
	return p.rest.Read(b)
}

func (p *pipe) Write(b []byte) (written int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fd < 0 {
		return 0, os.ErrClosed
	}
	p.growFor(len(b))
	for {
		n, err := unix.Write(p.fd, b[written:])
		if err != nil && err != unix.EAGAIN && err != unix.EINTR {
			return written, os.NewSyscallError("write", err)
		}
		if written += max(n, 0); written == len(b) {
			return written, nil
		}
		if !p.await(unix.POLLOUT) {
			return written, os.ErrClosed
		}
	}
}

// TryWrite writes as much to the server's stdin as fits without waiting.
func (p *Process) TryWrite(b []byte) int {
	if !p.stdin.mu.TryLock() {
		return 0
	}
	defer p.stdin.mu.Unlock()
	n, _ := unix.Write(p.stdin.fd, b) // Write will meet the same error
	return max(n, 0)
}

// close is for after the bell has rung. What is in the pipe can still be read.
func (p *pipe) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeLocked()
}

func (p *pipe) closeLocked() {
	if p.fd < 0 {
		return
	}
	// The bound is for a survivor that never stops writing.
	for p.rest.Len() < largestPipeSize {
		p.rest.Grow(bytes.MinRead)
		space := p.rest.AvailableBuffer()
		n, _ := unix.Read(p.fd, space[:cap(space)])
		if n <= 0 {
			break
		}
		p.rest.Write(space[:n])
	}
	closeAll(p.fd)
	p.fd = -1
}

// ends is a new pipe.
type ends struct{ r, w int }

// openPipes fills in all the pipes, or none.
func openPipes(pipes ...*ends) error {
	for i, p := range pipes {
		var fds [2]int
		if err := openPipe(fds[:]); err != nil {
			for _, opened := range pipes[:i] {
				closeAll(opened.r, opened.w)
			}
			return os.NewSyscallError("pipe", err)
		}
		*p = ends{fds[0], fds[1]}
	}
	return nil
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}

// hasWriter reports whether any process holds the writing end of a pipe.
func hasWriter(fd int) bool {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds[:], 0)
	return fds[0].Revents&unix.POLLHUP == 0
}
