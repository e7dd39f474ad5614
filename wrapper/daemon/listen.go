package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"lazymcp/internal/socket"
)

// maxSocketPath is what macOS allows, a little less than the others.
const maxSocketPath = 103

func checkLength(socket string) error {
	if len(socket) > maxSocketPath {
		return fmt.Errorf("the socket path %s is longer than the limit of %d bytes", socket, maxSocketPath)
	}
	return nil
}

// listener owns a socket for as long as it holds the lock beside it.
type listener struct {
	*socket.Listener
	lock *os.File
}

// listen takes a socket. A resident daemon takes it over from an on-demand one.
func listen(socket string, resident bool) (*listener, error) {
	if err := checkLength(socket); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(startPatience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		lock, err := tryLock(socket + ".lock")
		if err != nil {
			return nil, err
		}
		if lock != nil {
			l, err := bind(socket)
			if err != nil {
				_ = lock.Close()
				return nil, err
			}
			return &listener{l, lock}, nil
		}
		// With no answer, the holder is just starting or just leaving.
		if info, err := Describe(socket); err == nil && (info.Resident || !resident) {
			return nil, fmt.Errorf("a daemon (pid %d) is already running at %s; end it with `lazymcp stop`", info.PID, socket)
		} else if err == nil {
			_, _ = ask(socket, request{Op: opYield})
		}
	}
	return nil, fmt.Errorf("a daemon that does not answer holds %s.lock", socket)
}

// bind replaces the socket that a killed daemon left, but nothing else.
func bind(path string) (*socket.Listener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode()&fs.ModeSocket == 0 {
			return nil, fmt.Errorf("%s exists and is not a socket", path)
		}
		if c, err := dial(path); !errors.Is(err, ErrNotRunning) {
			if err == nil {
				_ = c.Close()
			}
			return nil, fmt.Errorf("another program is listening at %s", path)
		}
		_ = os.Remove(path)
	}
	return socket.Listen(path)
}

// Close removes the socket, and only then lets another daemon make one.
func (l *listener) Close() error { return errors.Join(l.Listener.Close(), l.lock.Close()) }

// tryLock returns a file that holds a lock until it is closed, or nil if another process has it.
func tryLock(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if taken, err := lockFile(f); !taken {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}
