//go:build unix

package daemon

import (
	"sync"
	"syscall"
)

var umask sync.Mutex

// withUmask runs f under a mask, which a child process inherits, and tells it the usual one.
// Our own files are made with private modes, whatever the mask.
func withUmask(mask int, f func(usual int)) {
	umask.Lock()
	defer umask.Unlock()
	usual := syscall.Umask(mask)
	defer syscall.Umask(usual)
	f(usual)
}
