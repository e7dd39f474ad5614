package jsonrpc

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"lazymcp/internal/pipe"
)

// Outbox queues lines for a writer that may block, so that they can be sent in order
// while a lock is held. Queued lines are written in the background, unless a caller
// has corked the outbox to write them itself, which spares the hot path a thread switch.
type Outbox struct {
	w io.Writer

	mu       sync.Mutex
	queue    []byte
	loans    []loan
	corks    int
	draining bool
	err      error

	writing sync.Mutex
	spare   []byte
}

// loan is a large line that goes out, uncopied, after queue[:at].
type loan struct {
	at   int
	line string
}

// lendSize is where a write of its own becomes cheaper for a line than a copy.
const lendSize = 8 << 10

// TryWriter is a writer that can take as much as fits without blocking.
type TryWriter interface {
	TryWrite(p []byte) int
}

// NewOutbox returns an outbox for w.
func NewOutbox(w io.Writer) *Outbox { return &Outbox{w: w} }

// Put queues one line, given in parts. It never blocks.
func (o *Outbox) Put(parts ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, part := range parts {
		o.queue = append(o.queue, part...)
	}
	o.push()
}

// Lend is Put without the copy of a large line, whose memory must not change before
// the next Flush returns.
func (o *Outbox) Lend(line string) {
	if len(line) < lendSize {
		o.Put(line)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.loans = append(o.loans, loan{len(o.queue), line})
	o.push()
}

// LendResult queues a response whose result must not change before the next Flush returns.
// A file takes a line in pieces, so a large result, such as a recorded list, is not copied.
func (o *Outbox) LendResult(id, result string) {
	if _, isFile := o.w.(*os.File); !isFile || len(result) < lendSize {
		o.Lend(NewResult(id, result))
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, strings.TrimSuffix(NewResult(id, ""), resultEnd)...)
	o.loans = append(o.loans, loan{len(o.queue), result})
	o.queue = append(o.queue, resultEnd...)
	o.push()
}

const resultEnd = "}\n"

// Backlog returns the number of bytes that wait to be written.
func (o *Outbox) Backlog() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := len(o.queue)
	for _, l := range o.loans {
		size += len(l.line)
	}
	return size
}

// Cork holds lines back until the matching Flush or Release.
func (o *Outbox) Cork() {
	o.mu.Lock()
	o.corks++
	o.mu.Unlock()
}

// Release ends a Cork without waiting for the writer.
func (o *Outbox) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corks--
	o.push()
}

// Flush ends a Cork, and returns when everything queued has been written.
// After a write has failed, lines are dropped and Flush returns that error.
func (o *Outbox) Flush() error {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corks--
	o.writeQueue()
	return o.err
}

// Wait returns when everything queued has been written.
func (o *Outbox) Wait() error {
	o.Cork()
	return o.Flush()
}

// WaitUpTo is Wait for a reader that may have stopped reading, and must not keep us here.
func (o *Outbox) WaitUpTo(limit time.Duration) {
	written := make(chan struct{})
	go func() { _ = o.Wait(); close(written) }()
	select {
	case <-written:
	case <-time.After(limit):
	}
}

func (o *Outbox) empty() bool { return len(o.queue) == 0 && len(o.loans) == 0 }

// push sees to it that the queue will be written.
func (o *Outbox) push() {
	if o.corks > 0 || o.draining || o.empty() {
		return
	}
	if w, ok := o.w.(TryWriter); ok && len(o.loans) == 0 && o.writing.TryLock() {
		n := w.TryWrite(o.queue)
		o.writing.Unlock()
		if n == len(o.queue) {
			o.queue = reuse(o.queue)
			return
		}
		o.queue = o.queue[n:]
	}
	o.draining = true
	go o.drain()
}

func (o *Outbox) drain() {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.empty() {
		o.writeQueue()
	}
	o.draining = false
}

// writeQueue is called with both locks held, and lets go of mu while it writes.
func (o *Outbox) writeQueue() {
	if o.empty() {
		return
	}
	queue, loans, err := o.queue, o.loans, o.err
	o.queue, o.loans = o.spare, nil
	o.mu.Unlock()
	if err == nil && loans == nil {
		_, err = o.w.Write(queue)
	} else if err == nil {
		err = o.writePieces(queue, loans)
	}
	o.spare = reuse(queue)
	o.mu.Lock()
	o.err = err
}

func (o *Outbox) writePieces(queue []byte, loans []loan) error {
	pieces, from := make([][]byte, 0, 2*len(loans)+1), 0
	for _, l := range loans {
		pieces, from = append(pieces, queue[from:l.at], unsafe.Slice(unsafe.StringData(l.line), len(l.line))), l.at
	}
	pieces = append(pieces, queue[from:])
	taken := 0
	if f, isFile := o.w.(*os.File); isFile {
		taken = pipe.Gather(f, pieces)
	}
	for _, piece := range pieces {
		if taken < len(piece) {
			if _, err := o.w.Write(piece[taken:]); err != nil {
				return err
			}
		}
		taken = max(taken-len(piece), 0)
	}
	return nil
}
