//go:build unix

package socket

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"lazymcp/internal/pipe"
)

// Conn is a connection to a process of the same user.
type Conn struct {
	in, out *pipe.End    // both the socket, until it has moved to pipes
	direct  *pipe.Direct // in place of in, which is then closed
}

// open runs a call that makes descriptors, and keeps those from every child process.
func open(call func() ([]int, error)) ([]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := call()
	if err != nil {
		return nil, err
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	return fds, nil
}

// newSocket makes one that does not block, so that a listener which has stopped accepting holds nobody.
func newSocket() (int, error) {
	fds, err := open(func() ([]int, error) {
		fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		return []int{fd}, err
	})
	if err != nil {
		return 0, err
	}
	_ = syscall.SetNonblock(fds[0], true)
	return fds[0], nil
}

// adopt checks who is at the other end, since a socket can be put anywhere.
func adopt(fd int) (*Conn, error) {
	uid, err := peerUID(fd)
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end of the socket belongs to another user (uid %d)", uid)
	}
	if err != nil {
		pipe.Close(fd)
		return nil, err
	}
	end := pipe.Adopt(fd)
	return &Conn{in: end, out: end}, nil
}

// Dial connects to a socket.
func Dial(path string) (*Conn, error) {
	fd, err := newSocket()
	if err != nil {
		return nil, err
	}
	if err = syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err == nil {
		return adopt(fd)
	}
	pipe.Close(fd)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR) {
		return nil, ErrNobody
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

func (c *Conn) Read(p []byte) (int, error) {
	if c.direct != nil {
		return c.direct.Read(p)
	}
	return c.in.Read(p)
}

func (c *Conn) Write(p []byte) (int, error) { return c.out.Write(p) }

// TryWrite writes as much as fits without waiting.
func (c *Conn) TryWrite(p []byte) int { return c.out.TryWrite(p) }

// SetDeadline ends the reads and writes that wait past a time. The zero time is none.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.in.SetDeadline(t), c.out.SetDeadline(t))
}

// Close also ends the writes that are waiting, and the reads unless they are direct.
func (c *Conn) Close() error {
	if c.direct != nil {
		_ = c.direct.Close()
	} else if c.in != c.out {
		_ = c.in.Close()
	}
	return c.out.Close()
}

// OfferPipes moves the connection to a pair of pipes, which the other side has to take next.
// A socket wakes its writer whenever the reader takes a message, and a pipe does not.
func (c *Conn) OfferPipes() error {
	var in, out pipe.Pair
	if err := pipe.Open(&in, &out); err != nil {
		return err
	}
	defer pipe.Close(out.R, in.W)
	if err := c.out.Await(func(fd int) error {
		return syscall.Sendmsg(fd, []byte{'\n'}, syscall.UnixRights(out.R, in.W), nil, 0)
	}); err != nil {
		pipe.Close(in.R, out.W)
		return err
	}
	c.moveTo(in.R, out.W)
	return nil
}

// TakePipes is the other side of OfferPipes.
func (c *Conn) TakePipes() error {
	var fds []int
	err := c.in.Await(func(fd int) (err error) {
		fds, err = open(func() ([]int, error) { return receiveDescriptors(fd) })
		return err
	})
	if err != nil {
		return err
	}
	if len(fds) != 2 {
		pipe.Close(fds...)
		return errors.New("it sent no pipes")
	}
	c.moveTo(fds[0], fds[1])
	return nil
}

// ReadDirectly is for after TakePipes. From then on a read knows no deadline, and after
// Close it ends when the other side has closed too.
func (c *Conn) ReadDirectly() (err error) {
	c.direct, err = c.in.Direct()
	return err
}

func receiveDescriptors(socket int) ([]int, error) {
	const size = 4 // of a descriptor
	control := make([]byte, syscall.CmsgSpace(2*size))
	_, n, _, _, err := syscall.Recvmsg(socket, make([]byte, 1), control, 0)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if len(messages) == 0 {
		return nil, err
	}
	return syscall.ParseUnixRights(&messages[0])
}

func (c *Conn) moveTo(in, out int) {
	_ = c.Close()
	c.in, c.out = pipe.Adopt(in), pipe.Adopt(out)
}

// Listener accepts connections.
type Listener struct {
	end    *pipe.End
	remove func()
}

// Listen makes a socket that only the user can open.
func Listen(path string) (*Listener, error) {
	fd, err := newSocket()
	if err != nil {
		return nil, err
	}
	if err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err == nil {
		err = errors.Join(os.Chmod(path, 0o600), syscall.Listen(fd, 4096))
	}
	if err != nil {
		pipe.Close(fd)
		return nil, fmt.Errorf("cannot listen at %s: %w", path, err)
	}
	return &Listener{pipe.Adopt(fd), sync.OnceFunc(func() { _ = os.Remove(path) })}, nil
}

// Accept returns the next connection, or os.ErrClosed.
func (l *Listener) Accept() (*Conn, error) {
	var fds []int
	err := l.end.Await(func(listening int) (err error) {
		fds, err = open(func() ([]int, error) {
			fd, _, err := syscall.Accept(listening)
			return []int{fd}, err
		})
		return err
	})
	if err == nil {
		return adopt(fds[0])
	}
	if _, fromSystem := errors.AsType[syscall.Errno](err); !fromSystem {
		err = os.ErrClosed
	}
	return nil, err
}

// Close removes the socket, the first time only: the path may be another listener's by the second.
func (l *Listener) Close() error {
	l.remove()
	return l.end.Close()
}
