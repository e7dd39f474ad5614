package share

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

const (
	// maxBacklog is how far a session may fall behind in reading before it loses its seat.
	maxBacklog = 2 * jsonrpc.MaxMessage
	// maxOpen is how many of a session's requests the server has at once. More wait their
	// turn, up to maxWaiting bytes, so that a flood from one session cannot bury the others.
	maxOpen    = 256
	maxWaiting = 2 * jsonrpc.MaxMessage
	// abandonedFor is how long a server may still be at work on a cancelled call, which it need never answer.
	abandonedFor = 5 * time.Minute
)

// seat is one session's place at a shared process. It is a wrapper.Upstream.
type seat struct {
	server *server
	out    *jsonrpc.Outbox

	client   io.Writer     // set before attached is closed
	attached chan struct{} // Relay has been called
	left     chan struct{}

	gone, corked        bool
	probed, initialized bool
	calls               map[string]int // the server's id for each of the session's
	waiting             []jsonrpc.Message
	waitingBytes        int
	level               int // the index in jsonrpc.Levels of the lowest that it wants
	subscriptions       map[string]bool
	listens             map[string]jsonrpc.Message // for list changes only, by raw id
}

func newSeat(m *server) *seat {
	s := &seat{
		server: m, attached: make(chan struct{}), left: make(chan struct{}),
		calls: map[string]int{}, subscriptions: map[string]bool{}, listens: map[string]jsonrpc.Message{},
	}
	s.out = jsonrpc.NewOutbox(toSession{s})
	return s
}

func (s *seat) PID() int { return s.server.upstream.PID() }

func (s *seat) Write(p []byte) (int, error) {
	m := s.server
	m.out.Cork()
	m.mu.Lock()
	_, _ = jsonrpc.Handler(s.receive).Write(p)
	m.mu.Unlock()
	// A server that cannot be written to is on its way out, and the seat will be told why.
	_ = m.out.Flush()
	return len(p), nil
}

func (s *seat) Relay(client io.Writer) error {
	s.client = client
	close(s.attached)
	<-s.left
	if s.out.Backlog() <= maxBacklog {
		_ = s.out.Wait()
	}
	return errors.New("the session left the shared server")
}

func (s *seat) Stop(time.Duration) {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.leave()
}

// toSession is the far end of a seat's outbox.
type toSession struct{ *seat }

func (t toSession) Write(p []byte) (int, error) {
	<-t.attached
	return t.client.Write(p)
}

func (t toSession) TryWrite(p []byte) int {
	select {
	case <-t.attached:
		if w, ok := t.client.(jsonrpc.TryWriter); ok {
			return w.TryWrite(p)
		}
	default:
	}
	return 0
}

// send queues a line for the session. It never waits for one, so none can stall the others.
func (s *seat) send(parts ...string) {
	if s.gone {
		return
	}
	s.out.Put(parts...)
	if s.out.Backlog() > maxBacklog {
		s.leave()
	}
}

func (s *seat) notice(method, params string) { s.send(jsonrpc.NewNotification(method, params)) }

func (s *seat) refuse(id string, code int, message string) {
	s.send(jsonrpc.NewError(id, code, "lazymcp: "+message))
}

// dismiss takes the seat away, and tells the session why.
func (s *seat) dismiss(cause error, retry bool) {
	s.notice(wrapper.NoticeEnded, `{"reason":`+jsonrpc.Quote(cause.Error())+`,"retry":`+strconv.FormatBool(retry)+`}`)
	s.leave()
}

// leave undoes, on the server, whatever the session had open there.
func (s *seat) leave() {
	if s.gone {
		return
	}
	m := s.server
	s.gone, s.waiting = true, nil
	close(s.left)
	m.seats = slices.DeleteFunc(m.seats, func(other *seat) bool { return other == s })
	if m.stopIfEmpty(); m.over {
		return
	}
	for _, id := range s.calls {
		s.abandon(id)
		m.out.Put(jsonrpc.NewNotification(jsonrpc.Cancelled, `{"requestId":`+strconv.Itoa(id)+`,"reason":"the session ended"}`))
	}
	maps.DeleteFunc(m.tasks, func(_ string, c *call) bool {
		if c.seat == s && !c.finished {
			m.abandoned[c.number] = abandoned{s, time.Now()}
		}
		return c.seat == s
	})
	m.renewLevel()
	for uri := range s.subscriptions {
		if !m.subscribed(uri) {
			_, id := m.newID()
			m.out.Put(jsonrpc.NewRequest(id, jsonrpc.Unsubscribe, `{"uri":`+jsonrpc.Quote(uri)+`}`))
		}
	}
	maps.DeleteFunc(m.questions, func(id string, asked *seat) bool {
		if asked == s {
			m.out.Put(jsonrpc.NewError(id, jsonrpc.CodeInternal, "the client session ended"))
		}
		return asked == s
	})
}

// abandon closes a call that the session no longer wants answered.
func (s *seat) abandon(id int) {
	m := s.server
	c := m.calls[id]
	delete(m.calls, id)
	delete(s.calls, c.id)
	if c.real {
		m.abandoned[id] = abandoned{s, time.Now()}
	}
	if id%1024 == 0 {
		m.forgetAbandoned()
	}
}

// calling reports whether the session has a real request open.
func (s *seat) calling() bool {
	for _, id := range s.calls {
		if s.server.calls[id].real {
			return true
		}
	}
	return false
}

func (m *server) subscribed(uri string) bool {
	return slices.ContainsFunc(m.seats, func(s *seat) bool { return s.subscriptions[uri] })
}
