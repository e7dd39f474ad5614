package share

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// inbox takes what the server writes. It never waits for a session.
type inbox struct{ *server }

func (in inbox) Write(p []byte) (int, error) {
	m := in.server
	m.mu.Lock()
	defer m.mu.Unlock()
	_, _ = jsonrpc.Handler(m.receive).Write(p)
	for _, s := range m.corked {
		s.corked = false
		s.out.Release()
	}
	clear(m.corked)
	m.corked = m.corked[:0]
	return len(p), nil
}

func (m *server) receive(msg jsonrpc.Message) {
	switch {
	case m.over:
	case msg.Kind == jsonrpc.Response:
		m.response(msg)
	case msg.Kind == jsonrpc.Request:
		m.question(msg)
	case msg.Kind == jsonrpc.Notification:
		m.notification(msg)
	default:
		m.stray(msg.Line)
	}
}

func (m *server) response(msg jsonrpc.Message) {
	number, err := strconv.Atoi(msg.ID)
	c := m.calls[number]
	switch {
	case err != nil || number <= 0:
	case number == m.probe.id:
		m.probe.answer(msg)
	case number == m.initialize.id:
		if m.initialize.answer(msg); msg.Error != "" {
			m.initialize = greeting{} // the next session may have better luck
		}
	case c == nil:
		delete(m.abandoned, number)
	default:
		s := c.seat
		msg = m.observe(c, number, msg)
		delete(m.calls, number)
		delete(s.calls, c.id)
		if !s.corked {
			s.corked, m.corked = true, append(m.corked, s)
			s.out.Cork()
		}
		before, after := msg.AroundID()
		s.send(before, c.id, after)
		s.admitWaiting()
	}
}

// observe notes what an answer changes, and returns it as its session should see it.
func (m *server) observe(c *call, number int, msg jsonrpc.Message) jsonrpc.Message {
	if c.real && m.linger > 0 {
		m.lastCall = time.Now()
	}
	switch {
	case c.msg.Method == jsonrpc.Subscribe && msg.Error != "":
		delete(c.seat.subscriptions, c.msg.Param("uri").Str)
	case c.msg.Method == jsonrpc.ListTasks:
		var own []string
		for _, task := range gjson.Get(msg.Result, "tasks").ForEach {
			if t := m.tasks[task.Get("taskId").Str]; t != nil && t.seat == c.seat {
				own = append(own, task.Raw)
			}
		}
		return jsonrpc.Parse(jsonrpc.Replace(msg.Line, "result.tasks", "["+strings.Join(own, ",")+"]"))
	case strings.HasPrefix(c.msg.Method, "tasks/"):
		status := gjson.Get(msg.Result, "status").Str
		if task := m.tasks[c.msg.Param("taskId").Str]; task != nil {
			task.finished = task.finished || c.msg.Method == jsonrpc.TaskResult || status == "completed" || status == "failed" || status == "cancelled"
		}
	case c.mayLinger:
		kind, task := wrapper.Outcome(msg.Result)
		if task.Exists() {
			c.number = number
			m.tasks[strings.Clone(task.Get("taskId").Str)] = c
		}
		if kind == "input_required" && strings.Contains(gjson.Get(msg.Result, "inputRequests.@values.#.method").Raw, jsonrpc.ListRoots) {
			m.askedForRoots(c.seat)
		}
	case c.stream:
		return jsonrpc.Parse(jsonrpc.Replace(msg.Line, "result."+jsonrpc.MetaSubscription, c.id))
	}
	return msg
}

func (m *server) question(msg jsonrpc.Message) {
	if msg.Method == jsonrpc.Ping {
		m.out.Put(jsonrpc.NewResult(msg.ID, "{}"))
		return
	}
	s := m.owner(msg)
	if msg.Method == jsonrpc.ListRoots && !m.askedForRoots(s) || s == nil {
		m.out.Put(jsonrpc.NewError(msg.ID, jsonrpc.CodeInternal,
			"lazymcp: this server is shared, and it is not certain which session the request is for"))
		return
	}
	m.questions[strings.Clone(msg.ID)] = s
	s.send(msg.Line)
}

func (m *server) notification(msg jsonrpc.Message) {
	stream := msg.Param(jsonrpc.MetaSubscription)
	if c := m.calls[int(stream.Int())]; c != nil {
		c.seat.send(jsonrpc.Replace(msg.Line, "params."+jsonrpc.MetaSubscription, c.id))
		return
	}
	if stream.Exists() && (int(stream.Int()) != m.stream || msg.Method == jsonrpc.Acknowledged) {
		return // the stream's session has closed it
	}
	switch msg.Method {
	case jsonrpc.ToolsChanged, jsonrpc.PromptsChanged, jsonrpc.ResourcesChanged:
		m.announce(msg)
	case jsonrpc.Progress:
		if c := m.progressing(int(msg.Param("progressToken").Int())); c != nil && c.token != "" {
			c.seat.send(jsonrpc.Replace(msg.Line, "params.progressToken", c.token))
		}
	case jsonrpc.Cancelled:
		m.withdraw(msg)
	case jsonrpc.ResourceUpdated:
		for _, s := range slices.Clone(m.seats) {
			if s.watches(msg.Param("uri").Str) {
				s.send(msg.Line)
			}
		}
	default:
		// A log line can say what a session is doing, so it goes by the rule for questions.
		s := m.owner(msg)
		if s == nil || msg.Method == jsonrpc.LogMessage && max(jsonrpc.Severity(msg.Param("level").Str), 0) < s.level {
			return
		}
		s.send(msg.Line)
	}
}

// progressing returns the call that a token belongs to. A task's token outlives its call.
func (m *server) progressing(token int) *call {
	if c := m.calls[token]; c != nil {
		return c
	}
	for _, c := range m.tasks {
		if c.number == token {
			return c
		}
	}
	return nil
}

// watches reports whether a session has subscribed to a resource, or to one that contains it.
func (s *seat) watches(uri string) bool {
	for subscribed := range s.subscriptions {
		if wrapper.Covers(subscribed, uri) {
			return true
		}
	}
	return false
}

// withdraw passes on the server's cancellation of its own question, or of a session's stream.
func (m *server) withdraw(msg jsonrpc.Message) {
	id := msg.Param("requestId")
	if s := m.questions[id.Raw]; s != nil {
		delete(m.questions, id.Raw)
		s.send(msg.Line)
	} else if c := m.calls[int(id.Int())]; c != nil && !m.initialized {
		c.seat.send(jsonrpc.Replace(msg.Line, "params.requestId", c.id))
	}
}
