package wrapper

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// question is a request from a server to the client.
type question struct {
	link   *link
	id     string // the server's own
	method string
}

// inbox takes what one server writes.
type inbox struct {
	s *Session
	l *link
}

// Write blocks while the client is not reading, which holds the server back as a pipe would.
func (in inbox) Write(p []byte) (int, error) {
	s := in.s
	s.out.Cork()
	s.mu.Lock()
	_, _ = jsonrpc.Handler(in.receive).Write(p)
	if !in.l.ready {
		in.l.signal()
	} else if in.l == s.link && len(s.held) > 0 {
		s.release()
	}
	s.publishSoon()
	s.mu.Unlock()
	// A client that is gone shows as the end of its input.
	_ = s.out.Flush()
	return len(p), nil
}

func (in inbox) receive(m jsonrpc.Message) {
	s, l := in.s, in.l
	if l.over {
		return
	}
	switch m.Kind {
	case jsonrpc.Response:
		s.response(l, m)
	case jsonrpc.Request:
		s.question(l, m)
	case jsonrpc.Notification:
		s.notification(l, m)
	case jsonrpc.Invalid, jsonrpc.Batch:
		s.stray(m.Line)
	}
}

// stray passes on a line of the server's stdout that is no message.
func (s *Session) stray(line string) {
	if s.cfg.Stray != nil {
		s.cfg.Stray(line)
	}
}

func (s *Session) response(l *link, m jsonrpc.Message) {
	if m.Error == "" {
		l.answered = true
	}
	if done := l.own[m.ID]; done != nil {
		delete(l.own, m.ID)
		done(m.Clone())
		return
	}
	if r := s.findRequest(l, m.ID); r != nil {
		if s.observe(l, r, m); l.refused != nil && IsList(r.method) {
			s.fail(r, l.refused)
		}
		s.answer(r, m.Line)
		return
	}
	if s.endListen(l, m.ID) || m.ID == "" || m.ID == "null" {
		s.out.Lend(m.Line)
	}
	// Anything else answers a request that was cancelled or has timed out.
}

// observe notes what an answer changes about the session.
func (s *Session) observe(l *link, r *request, m jsonrpc.Message) {
	if r.real {
		s.failures = failures{}
	}
	if m.Error != "" {
		// The text may quote the call's arguments, which status must not keep.
		s.countError(r, r.method+" failed with code "+gjson.Get(m.Error, "code").Raw)
	}
	if r.mayLinger || len(l.lingering) > 0 {
		l.noteLingering(r, m)
	}
	if r.msg.Kind == jsonrpc.Invalid || m.Error != "" {
		return
	}
	switch r.method {
	case jsonrpc.SetLevel:
		s.level, l.level = r.msg.Params, r.msg.Params
	case jsonrpc.Subscribe:
		uri := r.msg.Param("uri").Str
		s.subscriptions[uri], l.subscribed[uri] = r.msg.Params, true
	case jsonrpc.Unsubscribe:
		delete(s.subscriptions, r.msg.Param("uri").Str)
	default:
		if IsList(r.method) {
			s.notePage(l, r.msg, m.Result)
		}
	}
}

// question passes a server's request to the client.
func (s *Session) question(l *link, m jsonrpc.Message) {
	if m.Method == jsonrpc.ListRoots {
		s.noteHabit(l, m.Method)
	}
	q := question{link: l, id: strings.Clone(m.ID), method: m.Method}
	id, line := q.id, m.Line
	// Each process numbers its own questions, and the client may yet answer an earlier one's.
	if _, taken := s.questions[id]; taken {
		s.requests++
		id = `"lazymcp-` + strconv.Itoa(s.requests) + `"`
		line = m.WithID(id)
	}
	s.questions[id] = q
	s.out.Lend(line)
}

// answerQuestion passes the client's response to the server that asked.
func (s *Session) answerQuestion(m jsonrpc.Message) {
	id := m.ID
	q, ok := s.questions[id]
	if !ok {
		// The client has re-encoded the id, or answers something that nobody asked.
		for id, q = range s.questions {
			if ok = jsonrpc.SameID(id, m.ID); ok {
				break
			}
		}
	}
	if !ok {
		return
	}
	delete(s.questions, id)
	if q.link.over {
		return
	}
	if id == q.id {
		q.link.out.Put(m.Line)
	} else {
		q.link.out.Put(m.WithID(q.id))
	}
	if q.method != jsonrpc.Ping {
		s.active = time.Now()
		q.link.stirred = s.active
	}
	q.link.signal()
}

// asking reports whether a server waits for the client.
func (s *Session) asking(l *link) bool {
	for _, q := range s.questions {
		if q.link == l && q.method != jsonrpc.Ping {
			return true
		}
	}
	return false
}

func (s *Session) notification(l *link, m jsonrpc.Message) {
	line := m.Line
	switch m.Method {
	case NoticeUsed:
		l.used = true
		return
	case NoticePrivate:
		s.goPrivate(l, strings.Clone(m.Param("reason").Str))
		return
	case NoticeForgotten:
		s.renew(l, errors.New(strings.Clone(m.Param("reason").Str)), jsonrpc.Parse(m.Param("request").Raw+"\n"))
		return
	case NoticeEnded:
		cause := errors.New(strings.Clone(m.Param("reason").Str))
		if m.Param("retry").Bool() {
			cause = TryAgain(cause)
		}
		s.lose(l, cause)
		return
	case jsonrpc.ToolsChanged, jsonrpc.PromptsChanged, jsonrpc.ResourcesChanged:
		if !s.listChanged(l, m.Method) {
			return
		}
	case jsonrpc.Acknowledged:
		if !s.firstAcknowledgement(m) {
			return
		}
	case jsonrpc.Cancelled:
		if line = s.withdraw(l, m); line == "" {
			return
		}
	case "notifications/tasks/status", "notifications/tasks":
		l.noteTask(gjson.Parse(m.Params), m.Method == "notifications/tasks")
	}
	s.out.Lend(line)
}

// withdraw handles a server's cancellation of its own question, or of a listen stream.
// It returns the line for the client.
func (s *Session) withdraw(l *link, m jsonrpc.Message) string {
	id := m.Param("requestId").Raw
	for seen, q := range s.questions {
		if q.link == l && q.id == id {
			delete(s.questions, seen)
			s.active = time.Now()
			return jsonrpc.Replace(m.Line, "params.requestId", seen)
		}
	}
	if stream := s.listens[id]; stream != nil && stream.link == l && !stream.own {
		stream.ending = true
		return m.Line
	}
	return ""
}
