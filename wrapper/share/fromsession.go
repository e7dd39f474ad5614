package share

import (
	"slices"
	"strconv"
	"strings"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

func (s *seat) receive(msg jsonrpc.Message) {
	m := s.server
	switch {
	case s.gone:
	case msg.Kind == jsonrpc.Request:
		s.request(msg)
	case msg.Kind == jsonrpc.Response:
		if m.questions[msg.ID] == s {
			delete(m.questions, msg.ID)
			m.out.Lend(msg.Line)
		}
	case msg.Method == jsonrpc.Initialized:
		s.finishHandshake(msg)
	case msg.Method == jsonrpc.Cancelled:
		s.cancel(msg)
	case msg.Method == jsonrpc.RootsChanged, msg.Method == jsonrpc.Progress:
		m.out.Lend(msg.Line)
	case msg.Kind == jsonrpc.Notification:
		m.noteCaller(s)
		m.out.Lend(msg.Line)
	}
}

func (s *seat) request(msg jsonrpc.Message) {
	switch {
	case msg.Method == jsonrpc.Discover:
		s.discover(msg)
	case msg.Method == jsonrpc.Initialize:
		s.initialize(msg)
	case msg.Method == jsonrpc.Listen && s.server.probe.reply.Result != "" && wrapper.ListensOnlyToLists(msg):
		s.listenToLists(msg)
	case len(s.calls) < maxOpen && len(s.waiting) == 0:
		s.forward(msg)
	case s.waitingBytes+len(msg.Line) > maxWaiting:
		s.refuse(msg.ID, jsonrpc.CodeInternal, "the request was not sent: this session has too many waiting for the shared server")
	default:
		s.waiting, s.waitingBytes = append(s.waiting, msg.Clone()), s.waitingBytes+len(msg.Line)
	}
}

// admitWaiting forwards the requests that there is room for again.
func (s *seat) admitWaiting() {
	for len(s.waiting) > 0 && len(s.calls) < maxOpen {
		msg := s.waiting[0]
		s.waiting[0] = jsonrpc.Message{}
		s.waiting, s.waitingBytes = s.waiting[1:], s.waitingBytes-len(msg.Line)
		s.forward(msg)
	}
}

// forward sends a request under a fresh id, which is also its progress token.
func (s *seat) forward(msg jsonrpc.Message) {
	m := s.server
	c := &call{seat: s, id: strings.Clone(msg.ID), real: !wrapper.IsList(msg.Method)}
	if msg.Method != jsonrpc.CallTool {
		if msg = s.adapt(c, msg); msg.Kind != jsonrpc.Request {
			return
		}
	}
	if c.real {
		m.noteCaller(s)
		c.mayLinger = !m.initialized || strings.Contains(msg.Params, `"task"`)
	}
	number, id := m.newID()
	m.calls[number], s.calls[c.id] = c, number
	if token := msg.Param(jsonrpc.MetaProgressToken); token.Exists() {
		c.token = strings.Clone(token.Raw)
		m.out.Lend(jsonrpc.Replace(msg.WithID(id), "params."+jsonrpc.MetaProgressToken, id))
		return
	}
	before, after := msg.AroundID()
	m.out.Put(before, id, after)
}

// adapt handles the requests that would touch another session's settings or work. It
// returns the request to send, or nothing if it has answered it.
func (s *seat) adapt(c *call, msg jsonrpc.Message) jsonrpc.Message {
	m := s.server
	switch msg.Method {
	case jsonrpc.SetLevel:
		c.real = false
		if level := jsonrpc.Severity(msg.Param("level").Str); level >= 0 {
			s.level = level
			m.level = m.lowestLevel()
			return jsonrpc.Parse(jsonrpc.Replace(msg.Line, "params.level", m.level))
		}
	case jsonrpc.Subscribe:
		c.msg = msg.Clone()
		s.subscriptions[c.msg.Param("uri").Str] = true
	case jsonrpc.Unsubscribe:
		uri := msg.Param("uri").Str
		if delete(s.subscriptions, uri); m.subscribed(uri) {
			s.send(jsonrpc.NewResult(msg.ID, "{}"))
			return jsonrpc.Message{}
		}
	case jsonrpc.Listen:
		m.noteCaller(s)
		c.real, c.stream = false, true // a stream asks no questions
	case jsonrpc.ListTasks:
		c.msg = msg.Clone()
	default:
		if id := msg.Param("taskId"); id.Exists() && strings.HasPrefix(msg.Method, "tasks/") {
			if task := m.tasks[id.Str]; task == nil || task.seat != s {
				s.refuse(msg.ID, jsonrpc.CodeInvalidParams, "task not found")
				return jsonrpc.Message{}
			}
			c.msg = msg.Clone()
		}
	}
	return msg
}

// lowestLevel is what the server has to log, as JSON, for every session to get what it wants.
func (m *server) lowestLevel() string {
	lowest := len(jsonrpc.Levels) - 1
	for _, s := range m.seats {
		lowest = min(lowest, s.level)
	}
	return jsonrpc.Quote(jsonrpc.Levels[lowest])
}

// renewLevel is for when sessions come and go, so that one's level does not silence another.
func (m *server) renewLevel() {
	if lowest := m.lowestLevel(); m.level != "" && m.level != lowest {
		_, id := m.newID()
		m.level = lowest
		m.out.Put(jsonrpc.NewRequest(id, jsonrpc.SetLevel, `{"level":`+lowest+`}`))
	}
}

// cancel translates a cancellation. One for an id that is not open is dropped: on the
// server that id may be another session's.
func (s *seat) cancel(msg jsonrpc.Message) {
	id := msg.Param("requestId").Raw
	delete(s.listens, id)
	if number, open := s.calls[id]; open {
		s.abandon(number)
		s.server.out.Put(jsonrpc.Replace(msg.Line, "params.requestId", strconv.Itoa(number)))
		s.admitWaiting()
	} else if i := slices.IndexFunc(s.waiting, func(w jsonrpc.Message) bool { return w.ID == id }); i >= 0 {
		s.waitingBytes -= len(s.waiting[i].Line)
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
}
