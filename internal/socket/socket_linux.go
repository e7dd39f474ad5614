package socket

import "syscall"

func peerUID(fd int) (int, error) {
	cred, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Uid), nil
}

// TryWrite writes as much as fits without waiting.
func (c *Conn) TryWrite(p []byte) (n int) {
	_ = c.raw.Control(func(fd uintptr) { n, _ = syscall.SendmsgN(int(fd), p, nil, nil, syscall.MSG_DONTWAIT) })
	return max(n, 0)
}
