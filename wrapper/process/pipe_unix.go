//go:build unix

package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lazymcp/internal/pipe"
)

// largestPipe is the most that a pipe can hold.
const largestPipe = 1 << 20

// outlet is our end of the server's stdout or stderr.
type outlet struct {
	mu   sync.Mutex // held through a read, so that closing loses and reorders nothing
	end  *pipe.End
	rest *bytes.Buffer // what was unread at closing
}

func (o *outlet) Read(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rest == nil {
		n, err := o.end.Read(b)
		if err == nil {
			return n, nil
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, io.EOF
		}
		o.closeLocked()
	}
	return o.rest.Read(b)
}

// close ends a read that is waiting, by a deadline in the past. What is in the pipe can still be read.
func (o *outlet) close() {
	_ = o.end.SetDeadline(time.Unix(1, 0))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLocked()
}

func (o *outlet) closeLocked() {
	if o.rest != nil {
		return
	}
	// The bound is for a survivor that never stops writing.
	for o.rest = new(bytes.Buffer); o.rest.Len() < largestPipe; {
		o.rest.Grow(bytes.MinRead)
		space := o.rest.AvailableBuffer()
		n := o.end.TryRead(space[:cap(space)])
		if n == 0 {
			break
		}
		o.rest.Write(space[:n])
	}
	_ = o.end.Close()
}

// TryWrite writes as much to the server's stdin as fits without waiting.
func (p *Process) TryWrite(b []byte) int { return p.stdin.TryWrite(b) }

// hasWriter reports whether any process holds the writing end of a pipe.
func hasWriter(fd int) bool {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds[:], 0)
	return fds[0].Revents&unix.POLLHUP == 0
}
