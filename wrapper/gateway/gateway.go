// Package gateway puts many servers behind one entry of a client. It lists them from their
// catalog files, and is the client of one engine session for each server that gets called.
package gateway

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper/jsonrpc"
)

// Gateway is one client session in front of the servers of a config. It is a wrapper.Front.
//
// One lock guards it and its servers, and nothing blocks under it: lines for the client go
// into an outbox, and those for a server are posted to its session.
type Gateway struct {
	config  *Config
	state   state.Dir
	out     *jsonrpc.Outbox
	servers []*server
	byAlias map[string]*server

	mu      sync.Mutex
	closed  bool
	spoke   bool          // something has been sent to the client
	told    []*server     // those with unsent lines
	drained chan struct{} // closed when open becomes empty, for Close
	lastID  int           // numbers our requests to the servers and to the client

	clientName   string
	initialized  bool   // the client opened with initialize
	capabilities string // the client's, as it last gave them
	level        string // as set by logging/setLevel

	open       map[string]*request // the client's unanswered requests, by raw id
	questions  map[int]*question   // what the client has been asked
	parked     map[string]*call    // by the requestState that brings the client back
	streams    map[string]*stream  // by raw id
	subscribed map[string]*watch   // by public URI, from resources/subscribe
}

// request is one of the client's requests, from its arrival to its one answer.
type request struct {
	id, method string
	modern     bool // it is in 2026-07-28
	batch      *jsonrpc.Gathering
	call       *call // what a server is doing about it
}

// New opens a gateway that writes to client. It reads the catalogs, and starts nothing.
func New(config *Config, dir state.Dir, client io.Writer) (*Gateway, error) {
	g := newGateway(config, dir, client)
	var failures []error
	for _, e := range config.entries {
		r, err := e.read()
		if err == nil {
			err = g.add(e, r).checkNames()
		}
		failures = append(failures, err)
	}
	return g, errors.Join(failures...)
}

func newGateway(config *Config, dir state.Dir, client io.Writer) *Gateway {
	return &Gateway{
		config: config, state: dir, out: jsonrpc.NewOutbox(client), byAlias: map[string]*server{},
		open: map[string]*request{}, questions: map[int]*question{}, parked: map[string]*call{},
		streams: map[string]*stream{}, subscribed: map[string]*watch{},
	}
}

// Write takes whole lines from the client. It never waits for a server.
func (g *Gateway) Write(p []byte) (int, error) {
	g.mu.Lock()
	if g.closed {
		g.unlock()
		return 0, io.ErrClosedPipe
	}
	g.out.Cork()
	g.spoke = false
	jsonrpc.Each(p, g.fromClient)
	spoke := g.spoke
	g.unlock()
	if !spoke {
		// A flush would wait behind a server that floods the client.
		g.out.Release()
		return len(p), nil
	}
	return len(p), g.out.Flush()
}

func (g *Gateway) fromClient(m jsonrpc.Message) {
	if answers := jsonrpc.Unbatch(m, g.receive); answers != "" {
		g.send(answers)
	}
}

func (g *Gateway) receive(m jsonrpc.Message, b *jsonrpc.Gathering) {
	switch {
	case m.Kind == jsonrpc.Response:
		g.answered(m)
	case m.Kind == jsonrpc.Notification:
		g.notify(m)
	case m.Kind != jsonrpc.Request:
		g.send(m.Rejection())
	case g.open[m.ID] != nil:
		g.send(m.Duplicate())
	default:
		r := &request{id: strings.Clone(m.ID), method: strings.Clone(m.Method), batch: b}
		if b != nil {
			b.Expect()
		}
		g.open[r.id] = r
		g.route(r, m.Params)
	}
}

func (g *Gateway) notify(m jsonrpc.Message) {
	switch m.Method {
	case jsonrpc.Cancelled:
		id := m.Param("requestId").Raw
		if st := g.streams[id]; st != nil {
			g.closeStream(st)
		} else if r := g.open[id]; r != nil {
			if g.forget(r); r.call != nil {
				r.call.abandon(m.Param("reason").Str)
			}
		}
	case jsonrpc.Progress:
		g.questionProgress(m)
	case jsonrpc.RootsChanged:
		for _, s := range g.servers {
			if s.session != nil && !s.modern {
				s.tell(strings.Clone(m.Line))
			}
		}
	}
}

// send queues a line for the client. A large part is not copied: it is either our own, or
// being relayed by a goroutine that will flush.
func (g *Gateway) send(parts ...string) {
	g.spoke = true
	for _, part := range parts {
		g.out.Lend(part)
	}
}

// answer sends a request's "result" or "error", unless it has had one or was cancelled.
func (g *Gateway) answer(r *request, member string, body ...string) {
	if g.open[r.id] != r {
		return
	}
	start := `{"jsonrpc":"2.0","id":` + r.id + `,"` + member + `":`
	if r.batch == nil {
		g.send(start)
		g.send(body...)
		g.send("}\n")
	} else {
		r.batch.Add(start + strings.Join(body, "") + "}")
	}
	g.forget(r)
}

// succeed answers with a result of the gateway's own, given as its members.
func (g *Gateway) succeed(r *request, members ...string) {
	if r.modern {
		members = append([]string{jsonrpc.Envelope(r.method)}, members...)
	}
	g.answer(r, "result", "{", strings.Join(members, ","), "}")
}

func (g *Gateway) fail(r *request, code int, format string, args ...any) {
	g.answer(r, "error", ownError(code, format, args...))
}

const ownPrefix = "lazymcp: "

func ownError(code int, format string, args ...any) string {
	return fmt.Sprintf(`{"code":%d,"message":%s}`, code, jsonrpc.Quote(ownPrefix+fmt.Sprintf(format, args...)))
}

// forget closes a request.
func (g *Gateway) forget(r *request) {
	delete(g.open, r.id)
	if r.batch != nil {
		g.send(r.batch.Settle())
	}
	if len(g.open) == 0 && g.drained != nil {
		close(g.drained)
		g.drained = nil
	}
}

func (g *Gateway) nextID() int {
	g.lastID++
	return g.lastID
}

// unlock posts what the servers were told meanwhile, so that each gets it in one write.
func (g *Gateway) unlock() {
	for _, s := range g.told {
		s.session.Post(s.unsent...)
		clear(s.unsent)
		s.unsent = s.unsent[:0]
	}
	g.told = g.told[:0]
	g.mu.Unlock()
}

func (g *Gateway) locked(f func()) {
	g.mu.Lock()
	defer g.unlock()
	f()
}

// after runs f under the lock, after a delay.
func (g *Gateway) after(delay time.Duration, f func()) *time.Timer {
	return time.AfterFunc(delay, func() { g.locked(f) })
}

// Close returns when every server is gone. Answers that are still owed get up to wait, and
// each stage of a stop up to grace.
func (g *Gateway) Close(wait, grace time.Duration) {
	g.mu.Lock()
	if len(g.open) > 0 && wait > 0 && g.drained == nil {
		drained := make(chan struct{})
		g.drained = drained
		g.unlock()
		select {
		case <-drained:
		case <-time.After(wait):
		}
		g.mu.Lock()
	}
	g.closed = true
	var stopping sync.WaitGroup
	for _, s := range g.servers {
		if session := s.session; session != nil {
			stopping.Go(func() { session.Close(0, grace) })
		}
	}
	g.unlock()
	stopping.Wait()
	g.out.WaitUpTo(max(wait, grace))
}
