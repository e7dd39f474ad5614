package pipe

import (
	"os"
	"runtime"
	"time"
)

// Direct reads a file that blocks, on one goroutine.
type Direct struct {
	File *os.File

	eager   bool
	reads   int
	yielded time.Time
}

// NewDirect returns a Direct for a session that is waking, and gives the process enough
// processors. Each such reader holds one while it waits, and with none to spare Go keeps
// taking them back.
func NewDirect(file *os.File) *Direct {
	const enough = 3
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), enough))
	return &Direct{File: file, eager: true}
}

// Read meets the scheduler now and then. Go takes a goroutine that has not for 10 ms for a hog,
// and takes its processor away during every wait, at the cost of several thread switches.
func (d *Direct) Read(p []byte) (int, error) {
	const opening, every = 16, 4 * time.Millisecond
	d.reads++
	// A wake's messages start goroutines, which are quicker run here than on a thread that has to be woken.
	if d.reads <= opening && d.eager || d.reads > opening && time.Since(d.yielded) > every {
		runtime.Gosched()
		d.yielded = time.Now()
	}
	return Read(d.File, p)
}

// Close does not end a read that is waiting.
func (d *Direct) Close() error { return d.File.Close() }
