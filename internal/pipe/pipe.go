// Package pipe waits for messages in the two ways that cost a relay the least.
//
// An End waits on Go's poller, in a process with one processor. A message is read, routed and
// written with no thread switch, and a stream needs no thread or allocation cache of its own.
// A Direct waits in the kernel, on a thread of its own, which takes fewer system calls. That is
// for a sleeping wrapper, for one that only stands between a client and the daemon, and for Windows.
package pipe

import (
	"os"
	"runtime"
	"time"
)

// Direct reads a file that blocks.
type Direct struct {
	file    *os.File
	reads   int
	yielded time.Time
}

// NewDirect returns a reader for one goroutine.
func NewDirect(file *os.File) *Direct { return &Direct{file: file} }

// Read meets the scheduler now and then. Go takes a goroutine that has not for 10 ms for a hog,
// and takes its processor away during every wait, at the cost of several thread switches.
func (d *Direct) Read(p []byte) (int, error) {
	const opening, every = 16, 4 * time.Millisecond
	if d.reads++; d.reads > opening && time.Since(d.yielded) > every {
		runtime.Gosched()
		d.yielded = time.Now()
	}
	return d.file.Read(p)
}

// Close does not end a read that is waiting.
func (d *Direct) Close() error { return d.file.Close() }
