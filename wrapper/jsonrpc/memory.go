package jsonrpc

import (
	"runtime/debug"
	"sync"
	"time"
)

// largeSize is where a buffer becomes worth giving back.
const largeSize = 64 << 10

// reclaimDelay lets a run of large messages share one buffer.
const reclaimDelay = time.Second

var large struct {
	sync.Mutex
	buf   []byte
	timer *time.Timer
}

// grow returns a buffer that is larger than buf and starts with its bytes.
func grow(buf []byte, limit int) []byte {
	large.Lock()
	bigger := large.buf
	large.buf = nil
	large.Unlock()
	if len(bigger) <= len(buf) {
		bigger = make([]byte, min(4*len(buf), limit))
	}
	copy(bigger, buf)
	return bigger[:min(len(bigger), limit)]
}

// reuse empties a small buffer for its next use, and gives up a large one.
func reuse(buf []byte) []byte {
	if cap(buf) <= largeSize {
		return buf[:0]
	}
	large.Lock()
	if cap(buf) > len(large.buf) {
		large.buf = buf[:cap(buf)]
	}
	large.Unlock()
	Reclaim()
	return nil
}

// Reclaim returns unused memory to the system once things have been quiet for a moment.
// An idle Go process would otherwise keep it for minutes.
func Reclaim() {
	large.Lock()
	defer large.Unlock()
	if large.timer != nil {
		large.timer.Reset(reclaimDelay)
		return
	}
	large.timer = time.AfterFunc(reclaimDelay, func() {
		large.Lock()
		large.buf = nil
		large.Unlock()
		debug.FreeOSMemory()
	})
}
