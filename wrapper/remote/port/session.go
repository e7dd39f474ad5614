package port

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

// session joins HTTP requests to one session of the engine, and sorts what that says onto
// their streams. Before 2026-07-28 it has one client. From then on requests stand alone, so it
// serves all that have the same headers and client, and gives each an id of its own.
type session struct {
	lease
	route   *route
	caller  string
	opened  time.Time
	engine  *wrapper.Session
	refusal atomic.Pointer[remote.StatusError] // the server's latest
	ended   chan struct{}

	mu        sync.Mutex
	requests  map[string]*request // by the id that the engine knows
	lastID    int
	related   string  // the request that the engine's messages belong to just now
	own       *stream // for what belongs to no request; every GET takes from it
	listeners int
	stateful  bool
}

// request is one that awaits its answer.
type request struct {
	id      string // the caller's
	token   string // of its progress
	listens bool   // its result names it once more
	stream  *stream
}

func (s *server) newSession(c caller) *session {
	n := &session{
		route: c.route, caller: c.key, opened: time.Now(), ended: make(chan struct{}),
		requests: map[string]*request{}, own: newStream(true, maxUnheard),
	}
	spec := c.route.spec
	spec.URL, spec.Headers = c.url, c.headers
	cfg := wrapper.Prepare(spec, s.state, nil)
	cfg.Connect = remote.Hooks{Relate: true, Refused: n.refusal.Store}.Connector(cfg)
	n.engine = wrapper.NewSession(cfg, jsonrpc.Handler(n.sort))
	return n
}

// close is called once, by whoever took the session out of its table.
func (s *session) close(wait time.Duration) {
	s.engine.Close(wait, closeGrace)
	close(s.ended)
}

// send passes a message to the engine. Closing the session fails what was sent, and ends its stream.
func (s *session) send(line string) { remote.WriteLines(s.engine, line) }

// expect notes that a request of the older protocol is answered on a stream, unless its id is in use.
func (s *session) expect(m jsonrpc.Message, to *stream) bool {
	r := &request{id: m.ID, stream: to}
	if s.route.spec.SSE { // which does not say what a message belongs to
		r.token = m.Param(jsonrpc.MetaProgressToken).Raw
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests[m.ID] != nil {
		return false
	}
	s.stateful, s.requests[m.ID] = true, r
	return true
}

// expectAlone is expect for the new protocol. It returns the id to send the request under.
func (s *session) expectAlone(m jsonrpc.Message, to *stream) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id := strconv.Itoa(s.lastID)
	s.requests[id] = &request{id: m.ID, listens: m.Method == jsonrpc.Listen, stream: to}
	return id
}

// abandon forgets the requests of a stream, and reports whether any was unanswered.
func (s *session) abandon(of *stream) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.requests)
	maps.DeleteFunc(s.requests, func(_ string, r *request) bool { return r.stream == of })
	return len(s.requests) < before
}

// cancelled ends the wait for a request that will have no answer.
func (s *session) cancelled(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.requests[id]; r != nil {
		delete(s.requests, id)
		r.stream.settle("")
	}
}

func (s *session) countListener(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners += change
}

// sort puts a message from the engine on its stream. It never blocks.
func (s *session) sort(m jsonrpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.Method == remote.NoticeRelated:
		s.related = strings.Clone(m.Param("requestId").Raw)
	case m.Kind == jsonrpc.Response:
		s.answer(m)
	case s.stateful:
		s.streamFor(m).put(strings.Clone(m.Line))
	default:
		s.sortAlone(m)
	}
}

func (s *session) answer(m jsonrpc.Message) {
	id := m.ID
	if s.requests[id] == nil { // the server may have re-encoded it
		for other := range s.requests {
			if jsonrpc.SameID(other, m.ID) {
				id = other
			}
		}
	}
	r := s.requests[id]
	if r == nil {
		return
	}
	delete(s.requests, id)
	line := m.WithID(r.id)
	if r.listens {
		line = jsonrpc.Replace(line, "result."+jsonrpc.MetaSubscription, r.id)
	}
	r.stream.settle(line)
}

// streamFor chooses the stream for a question or notification in the older protocol.
func (s *session) streamFor(m jsonrpc.Message) *stream {
	if r := s.requests[s.related]; r != nil && r.stream.events {
		return r.stream
	}
	var open *stream
	for _, r := range s.requests {
		if !r.stream.events {
			continue
		}
		if m.Method == jsonrpc.Progress && r.token != "" && jsonrpc.SameID(r.token, m.Param("progressToken").Raw) {
			return r.stream
		}
		open = r.stream
	}
	// A client need not open a GET stream, and a call may well be waiting for this question.
	if s.listeners == 0 && open != nil {
		return open
	}
	return s.own
}

// sortAlone passes a notification of the new protocol to its request's caller, and to no other.
func (s *session) sortAlone(m jsonrpc.Message) {
	id := cmp.Or(m.Param(jsonrpc.MetaSubscription).Raw, s.related)
	r := s.requests[id]
	if r == nil || !r.stream.events {
		return
	}
	line := jsonrpc.Replace(m.Line, "params."+jsonrpc.MetaSubscription, r.id)
	if m.Method == jsonrpc.Cancelled {
		line = jsonrpc.Replace(line, "params.requestId", r.id)
	}
	r.stream.put(strings.Clone(line))
}
