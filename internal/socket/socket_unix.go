//go:build unix

package socket

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Conn is a connection to a process of the same user.
type Conn struct {
	*os.File
	raw syscall.RawConn
}

// open runs a call that makes a descriptor, and keeps that from every child process.
func open(call func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := call()
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	return fd, err
}

func newSocket() (int, error) { return syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0) }

// adopt checks who is at the other end, since a socket can be put anywhere.
func adopt(fd int) (*Conn, error) {
	uid, err := peerUID(fd)
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end of the socket belongs to another user (uid %d)", uid)
	}
	if err == nil {
		err = syscall.SetNonblock(fd, false) // on macOS it is inherited from the listener
	}
	if err != nil {
		_ = syscall.Close(fd)
		return nil, err
	}
	c := &Conn{File: os.NewFile(uintptr(fd), "socket")}
	c.raw, err = c.SyscallConn()
	return c, err
}

// Dial connects to a socket.
func Dial(path string) (*Conn, error) {
	fd, err := open(newSocket)
	if err != nil {
		return nil, err
	}
	// A listener that has stopped accepting must not hold the caller.
	if err = syscall.SetNonblock(fd, true); err == nil {
		err = syscall.Connect(fd, &syscall.SockaddrUnix{Name: path})
	}
	if err == nil {
		return adopt(fd)
	}
	_ = syscall.Close(fd)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR) {
		return nil, ErrNobody
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

// Read waits in poll, because a thread that waits in read is also woken whenever the
// other end takes what was written.
func (c *Conn) Read(p []byte) (int, error) {
	_ = c.raw.Control(awaitInput)
	return c.File.Read(p)
}

func awaitInput(fd uintptr) {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds[:], -1)
}

// CloseWrite ends the other side's input.
func (c *Conn) CloseWrite() error { return c.shutdown(syscall.SHUT_WR) }

// Close also ends the reads and writes that are waiting.
func (c *Conn) Close() error {
	_ = c.shutdown(syscall.SHUT_RDWR)
	return c.File.Close()
}

func (c *Conn) shutdown(how int) error {
	return c.raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), how) })
}

// Listener accepts connections.
type Listener struct {
	file   *os.File // on Go's poller, so that Close ends Accept
	remove func()
}

// Listen makes a socket that only the user can open.
func Listen(path string) (*Listener, error) {
	fd, err := open(newSocket)
	if err != nil {
		return nil, err
	}
	if err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err == nil {
		err = errors.Join(os.Chmod(path, 0o600), syscall.Listen(fd, 4096), syscall.SetNonblock(fd, true))
	}
	if err != nil {
		_ = syscall.Close(fd)
		return nil, fmt.Errorf("cannot listen at %s: %w", path, err)
	}
	return &Listener{os.NewFile(uintptr(fd), path), sync.OnceFunc(func() { _ = os.Remove(path) })}, nil
}

// Accept returns the next connection, or os.ErrClosed.
func (l *Listener) Accept() (*Conn, error) {
	var fd int
	raw, err := l.file.SyscallConn()
	if err != nil || raw.Read(func(listening uintptr) bool {
		fd, err = open(func() (int, error) {
			fd, _, err := syscall.Accept(int(listening))
			return fd, err
		})
		return !errors.Is(err, syscall.EAGAIN)
	}) != nil {
		return nil, os.ErrClosed
	}
	if err != nil {
		return nil, err
	}
	return adopt(fd)
}

// Close removes the socket, the first time only: the path may be another listener's by the second.
func (l *Listener) Close() error {
	l.remove()
	return l.file.Close()
}
