package wrapper

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// link is the session's connection to one run of the server. The session's lock guards it.
type link struct {
	upstream  Upstream      // set, if at all, before connected is closed
	connected chan struct{} // the Connector has returned
	prepared  chan struct{} // it is ready, or never will be
	stopped   chan struct{} // the upstream is gone
	events    chan struct{} // something happened that the wake may be waiting for
	out       *jsonrpc.Outbox
	pinned    string // the protocol version to send in place of the client's

	own    map[string]func(jsonrpc.Message) // the session's own requests, by raw id
	nextID int

	// What the server has been told.
	probed     bool
	discovered time.Time // when it accepted the probe
	greeted    time.Time // when it was sent notifications/initialized
	level      string
	subscribed map[string]bool
	refusal    *refusal // of the probe, until initialize shows what it meant

	restart   bool  // it was started to replace another
	ready     bool  // it takes the client's requests
	answered  bool  // it has given a result
	used      bool  // it has had a real request, from any session
	called    bool  // it has had a real request from this one
	impatient bool  // real requests no longer wait for its lists
	kept      bool  // it has shown that it must not be stopped
	draining  bool  // it has been replaced, and only finishes what it has
	over      bool  // nothing more passes
	cause     error // why it is over

	habits  catalog.Habits // what it has done unprompted
	stirred time.Time      // when it last did so, or had a question answered

	patience  *time.Timer // makes it impatient
	facets    catalog.Facets
	baseline  map[catalog.Client]map[string]catalog.Answer // the catalogs before this run, under --strict
	lists     map[string][]string                          // its lists as last fetched
	unlisted  error                                        // why its tools could not be listed
	refused   error                                        // the drift, after a call, for which strict mode takes no more requests
	drift     map[string]drift                             // by tool
	lingering map[string]time.Time                         // tasks and input_required exchanges, and when each expires
}

func newLink(pinned string) *link {
	l := &link{
		pinned:     pinned,
		connected:  make(chan struct{}),
		prepared:   make(chan struct{}),
		stopped:    make(chan struct{}),
		events:     make(chan struct{}, 1),
		own:        map[string]func(jsonrpc.Message){},
		subscribed: map[string]bool{},
		baseline:   map[catalog.Client]map[string]catalog.Answer{},
		lists:      map[string][]string{},
		lingering:  map[string]time.Time{},
		// Plain 31-bit numbers suit every server, and no client counts this high.
		// The random part keeps nested wrappers apart.
		nextID: 1<<30 + rand.N(1<<29),
	}
	l.out = jsonrpc.NewOutbox(l)
	return l
}

// Write is the far end of the outbox.
func (l *link) Write(p []byte) (int, error) {
	<-l.connected
	if l.upstream == nil {
		return 0, io.ErrClosedPipe
	}
	if l.pinned != "" {
		p = pin(p, l.pinned)
	}
	return l.upstream.Write(p)
}

// TryWrite spares a message the outbox's goroutine, if the server has room for it now.
func (l *link) TryWrite(p []byte) int {
	select {
	case <-l.connected:
		if w, ok := l.upstream.(jsonrpc.TryWriter); ok && l.pinned == "" {
			return w.TryWrite(p)
		}
	default:
	}
	return 0
}

// notReady is the error for a server that has taken too long.
func (l *link) notReady(limit string) error {
	return l.withStderr(fmt.Errorf("%w within %s", errNotReady, limit))
}

// withStderr adds the last words of a server that is a child process.
func (l *link) withStderr(err error) error {
	select {
	case <-l.connected:
		if c, ok := l.upstream.(*child); ok {
			return c.withStderr(err)
		}
	default:
	}
	return err
}

func (l *link) signal() {
	select {
	case l.events <- struct{}{}:
	default:
	}
}

// ask sends a request in the session's own name. Unless the server ends first, done gets
// the response, under the session's lock.
func (l *link) ask(m jsonrpc.Message, done func(jsonrpc.Message)) {
	l.nextID++
	id := strconv.Itoa(l.nextID)
	l.own[id] = done
	before, after := m.AroundID()
	l.out.Put(before, id, after)
}

// initialize completes the handshake of the older protocol, once.
func (l *link) initialize(line string) {
	if l.greeted.IsZero() {
		l.greeted = time.Now()
		l.out.Put(line)
	}
}

// since returns when the handshake was complete.
func (l *link) since() time.Time { return cmp.Or(l.greeted, l.discovered) }

// ownRequest returns a request for ask.
func ownRequest(method, params string) jsonrpc.Message {
	return jsonrpc.Parse(jsonrpc.NewRequest("0", method, params))
}
