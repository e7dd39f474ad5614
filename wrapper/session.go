package wrapper

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/usage"
)

// Session is one client session in front of one server. The client's messages are
// written to it, and it writes its own to the writer that it was made with.
//
// One lock guards all of its state. Nothing blocks while holding it: messages go into
// outboxes, and the goroutine that read them writes them out after unlocking.
type Session struct {
	cfg    Config
	out    *jsonrpc.Outbox
	opened time.Time
	woken  atomic.Bool // it has started a server

	mu     sync.Mutex
	closed bool

	link  *link   // the server that takes new requests; nil while asleep
	links []*link // all that have not stopped yet, the current one too
	held  []held  // what waits for the server to start

	open      map[string]*request // the client's unanswered requests, by raw id
	questions map[string]question // the servers' unanswered requests, by the id that the client saw
	requests  int                 // how many there have been
	drained   chan struct{}       // closed when open becomes empty, for Close

	hello         handshake
	level         string            // the params of logging/setLevel
	subscriptions map[string]string // the params of resources/subscribe, by URI
	listens       map[string]*listen

	catalogs map[catalog.Client]*recording
	given    map[string]*view   // the lists as the client knows them, by method
	warned   map[string]warning // by tool

	idle        *time.Timer
	active      time.Time
	failures    failures
	private     bool  // sharing has been ruled out
	unreported  error // a loss of state that no request has been told about
	probeKilled error // how the server ended after server/discover, if it did

	restarting sync.Mutex // one Restart at a time

	usage      usage.Session
	recordPath string
	publishing *time.Timer // set while the record is due to be written
	announced  bool        // it has been written since the first list
	onStdio    bool        // while it sleeps, its reader sees to the record
	published  sync.Mutex  // orders the writes of the record with its removal
}

// NewSession opens a session, asleep. Nothing is read or started before the first message.
func NewSession(cfg Config, client io.Writer) *Session {
	return &Session{
		cfg:           cfg,
		out:           jsonrpc.NewOutbox(client),
		opened:        time.Now(),
		open:          map[string]*request{},
		questions:     map[string]question{},
		subscriptions: map[string]string{},
		listens:       map[string]*listen{},
		catalogs:      map[catalog.Client]*recording{},
		given:         map[string]*view{},
		warned:        map[string]warning{},
	}
}

// Write takes whole lines from the client. It waits for the server only when that has left
// 64 MiB unread, so that pings, cancellations and the end of input are noticed meanwhile.
// While asleep it writes to the client before returning.
func (s *Session) Write(p []byte) (int, error) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return 0, io.ErrClosedPipe
	}
	// This goroutine writes out the likely direction itself; the other goes in the background.
	out := s.out
	if s.link != nil {
		out = s.link.out
	}
	out.Cork()
	jsonrpc.Each(p, s.fromClient)
	if s.link != nil || !s.onStdio {
		s.publishSoon()
	}
	s.mu.Unlock()
	if out == s.out {
		return len(p), out.Flush()
	}
	if out.Release(); out.Backlog() > jsonrpc.MaxMessage {
		_ = out.Wait() // a server that cannot be written to is on its way out, and Relay will say why
	}
	return len(p), nil
}

// Post takes messages from a front that serves other servers too. It never waits for the
// server and never writes to the client before returning, so it may be called under a lock.
func (s *Session) Post(lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	deaf := false
	if l := s.link; l != nil {
		deaf = l.out.Backlog() > jsonrpc.MaxMessage
		l.out.Cork()
		defer l.out.Release()
	}
	for _, line := range lines {
		if m := jsonrpc.Parse(line); deaf && m.Kind == jsonrpc.Request {
			s.out.Put(s.errorLine(m.ID, errors.New("the request was not sent: the server has yet to read 64 MiB of earlier ones")))
		} else {
			s.fromClient(m)
		}
	}
	s.publishSoon()
}

// Close ends the session and returns when its server is gone. Answers that are still owed
// get up to wait, and each stage of the stop up to grace. A second call can hurry the first.
func (s *Session) Close(wait, grace time.Duration) {
	s.mu.Lock()
	if len(s.open) > 0 && wait > 0 && s.drained == nil {
		drained := make(chan struct{})
		s.drained = drained
		s.mu.Unlock()
		within(wait, drained)
		s.mu.Lock()
	}
	s.closed = true
	s.saveDue()
	links := append([]*link(nil), s.links...)
	for _, l := range links {
		if !l.over {
			s.cfg.Log.Printf("stopping: the client session ended")
		}
		s.end(l, errors.New("the client session ended"))
	}
	s.mu.Unlock()

	s.unpublish()
	for _, l := range links {
		<-l.connected
		if l.upstream != nil {
			l.upstream.Stop(grace)
		}
	}
	s.out.WaitUpTo(max(wait, grace))
}

// within waits for a channel, but no longer than limit.
func within(limit time.Duration, done <-chan struct{}) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}

// after runs f under the lock, after a delay.
func (s *Session) after(delay time.Duration, f func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		f()
	})
}
