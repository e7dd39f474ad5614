package pipe

import "golang.org/x/sys/unix"

func open(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

func grow(fd uintptr) {
	const size = 256 << 10 // more is no faster
	_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size)
}
