//go:build unix

package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

func lockFile(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// checkPeer makes sure that the other end is this user's, wherever the socket has been put.
func checkPeer(c *net.UnixConn) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var uid int
	if failed := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) }); failed != nil {
		return failed
	}
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end of the socket belongs to another user (uid %d)", uid)
	}
	return err
}

// TryWrite writes as much as fits in the socket's buffer.
func (c *conn) TryWrite(p []byte) (n int) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Write(int(fd), p) })
	}
	return max(n, 0)
}
