package socket

import (
	"errors"
	"net"
	"os"
)

// Conn is a connection. Making one takes write access to the socket, which inherits its
// access list from its folder.
type Conn struct{ *net.UnixConn }

// Dial connects to a socket.
func Dial(path string) (*Conn, error) {
	c, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, ErrNobody // Windows has several errors for that
	}
	return &Conn{c}, nil
}

// OfferPipes does nothing, because a socket cannot carry handles here.
func (*Conn) OfferPipes() error { return nil }

// TakePipes is the other side of OfferPipes.
func (*Conn) TakePipes() error { return nil }

// ReadDirectly does nothing without pipes.
func (*Conn) ReadDirectly() error { return nil }

// Listener accepts connections.
type Listener struct{ *net.UnixListener }

// Listen makes a socket.
func Listen(path string) (*Listener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	return &Listener{l}, err
}

// Accept returns the next connection, or os.ErrClosed.
func (l *Listener) Accept() (*Conn, error) {
	c, err := l.AcceptUnix()
	if errors.Is(err, net.ErrClosed) {
		err = os.ErrClosed
	}
	return &Conn{c}, err
}
