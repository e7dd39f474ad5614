package wrapper

import (
	"io"
	"time"
)

// Upstream is one started server: a child process, an HTTP server, or a seat at
// a shared process. Messages pass as lines, and every Write holds whole lines.
type Upstream interface {
	// Write sends messages to the server. It is never called concurrently, may block
	// while the server is not reading, and must not keep p.
	io.Writer
	// Relay writes the server's messages to client, one Write at a time, until the
	// server is gone, and returns why. It is called once.
	Relay(client io.Writer) error
	// Stop ends the server, giving each stage up to grace, and returns when it is gone.
	// It unblocks Write and Relay, and may be called again, with less grace to hurry it.
	Stop(grace time.Duration)
	// PID is the server's process, or 0 when there is none on this machine.
	PID() int
}
