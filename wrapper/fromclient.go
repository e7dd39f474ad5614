package wrapper

import (
	"slices"
	"strings"

	"lazymcp/wrapper/jsonrpc"
)

// held is a message that waits for the server to start. A notification has no request.
type held struct {
	msg     jsonrpc.Message
	request *request
}

func (s *Session) fromClient(m jsonrpc.Message) {
	if answers := jsonrpc.Unbatch(m, s.receive); answers != "" {
		s.out.Put(answers)
	}
}

func (s *Session) receive(m jsonrpc.Message, b *jsonrpc.Gathering) {
	switch m.Kind {
	case jsonrpc.Request:
		if s.open[m.ID] != nil {
			s.out.Put(m.Duplicate())
			return
		}
		s.route(s.newRequest(m, b), m)
	case jsonrpc.Notification:
		s.notify(m)
	case jsonrpc.Response:
		s.answerQuestion(m)
	case jsonrpc.Invalid, jsonrpc.Batch:
		s.out.Put(m.Rejection())
	}
}

// route answers a request here, sends it to the server, or holds it until there is one.
func (s *Session) route(r *request, m jsonrpc.Message) {
	if s.cfg.Overlay != nil && s.overlay(r, m) || s.answerHere(r, m) {
		return
	}
	if s.unreported != nil && reliesOnState(m.Method) {
		s.fail(r, s.unreported)
		s.unreported = nil
		return
	}
	if l := s.link; l != nil && l.ready && len(s.held) == 0 && !s.waitsForDiscovery(l, m) {
		s.deliver(l, r, m)
		return
	}
	s.hold(m, r)
}

// waitsForDiscovery keeps a first real request behind the discovery that a client sent
// just before it without waiting, since the answers could not be recorded otherwise.
func (s *Session) waitsForDiscovery(l *link, m jsonrpc.Message) bool {
	if l.used || l.impatient || isHandshake(m.Method) || !slices.ContainsFunc(s.requestsOn(l), func(r *request) bool {
		return r.method == jsonrpc.Initialize || r.discovery && !IsList(m.Method)
	}) {
		return false
	}
	if l.patience == nil {
		l.patience = s.after(sideWait, func() {
			if l.patience, l.impatient = nil, l.answered; l == s.link {
				s.release()
			}
		})
	}
	return true
}

// answerHere answers the requests that need no server, and reports whether it did.
func (s *Session) answerHere(r *request, m jsonrpc.Message) bool {
	asleep := s.link == nil
	switch m.Method {
	case jsonrpc.Ping:
		// Pings must neither wake a server nor keep it awake.
		s.succeed(r, "{}")
		return true
	case jsonrpc.SetLevel:
		return asleep && s.acceptLevel(r, m)
	case jsonrpc.Listen:
		return asleep && s.acknowledge(r, m)
	case jsonrpc.Discover:
		return s.refuseProbe(r, m) || asleep && s.replay(r, m)
	case jsonrpc.Initialize:
		return asleep && s.replay(r, m)
	}
	return IsList(m.Method) && (s.replayPage(r, m) || asleep && s.replay(r, m))
}

func (s *Session) acceptLevel(r *request, m jsonrpc.Message) bool {
	if jsonrpc.Severity(m.Param("level").Str) < 0 {
		return false // only the server knows how it refuses this
	}
	s.level = strings.Clone(m.Params)
	s.succeed(r, "{}")
	return true
}

// hold keeps a message for the server, and wakes it if it is asleep.
func (s *Session) hold(m jsonrpc.Message, r *request) {
	m = m.Clone()
	s.held = append(s.held, held{m, r})
	if s.link != nil {
		return
	}
	if r != nil && s.hello.client.Version == "" && m.Method != jsonrpc.Initialize {
		s.hello.introduce(m)
	}
	if err := s.mayWake(); err != nil {
		s.failHeld(err)
		return
	}
	s.link = s.wake(s.whyWake(m))
}

// release routes what was held, in order.
func (s *Session) release() {
	waiting := s.held
	s.held = nil
	for _, h := range waiting {
		if h.request == nil {
			s.notify(h.msg)
		} else if s.isOpen(h.request) {
			s.route(h.request, h.msg)
		}
	}
}

func (s *Session) failHeld(cause error) {
	waiting := s.held
	s.held = nil
	for _, h := range waiting {
		if h.request != nil {
			s.failUnsent(h.request, h.msg, cause)
		} else if h.msg.Method == jsonrpc.Initialized {
			s.hello.initialized = true
		}
	}
}

// failUnsent fails a request that had no effect on any server.
func (s *Session) failUnsent(r *request, m jsonrpc.Message, cause error) {
	if s.cfg.Overlay != nil && m.Method == jsonrpc.Initialize {
		// The front end opens the session all the same, and Restart needs the handshake.
		s.hello.note(m, "{}")
	}
	r.unsent = true
	s.fail(r, cause)
}

// deliver sends a request to a server that is ready for it.
func (s *Session) deliver(l *link, r *request, m jsonrpc.Message) {
	r.link = l
	switch {
	case l.refused != nil && (reliesOnState(m.Method) || m.Method == jsonrpc.ListTools):
		s.fail(r, l.refused)
		return
	case m.Method == jsonrpc.CallTool:
		if err := s.checkDrift(l, r, m); err != nil {
			s.fail(r, err)
			return
		}
		s.use(l, r, m)
	case isHandshake(m.Method):
		s.passHandshake(l, r, m.Clone())
		return
	case m.Method == jsonrpc.Listen:
		s.passListen(l, r, m.Clone())
		return
	case IsList(m.Method) && !l.used && s.isPlain(m):
		s.passList(l, r, m.Clone())
		return
	case IsList(m.Method), m.Method == jsonrpc.SetLevel:
		r.msg = m.Clone()
	case m.Method == jsonrpc.Subscribe, m.Method == jsonrpc.Unsubscribe, strings.HasPrefix(m.Method, "tasks/"):
		r.msg = m.Clone()
		s.use(l, r, m)
	default:
		s.use(l, r, m)
	}
	if s.cfg.CallTimeout > 0 {
		s.limitCall(r)
	}
	l.out.Put(m.Line)
}

// use notes a real request: from here on the server may hold state.
func (s *Session) use(l *link, r *request, m jsonrpc.Message) {
	r.real = true
	r.mayLinger = !s.hello.legacy() || strings.Contains(m.Params, `"task"`)
	if len(l.lingering) > 0 {
		l.resolveInput(m)
	}
	s.markCalled(l)
}

func (s *Session) notify(m jsonrpc.Message) {
	l := s.link
	switch {
	case m.Method == jsonrpc.Cancelled:
		s.cancel(m)
	case m.Method == jsonrpc.Initialized && l == nil:
		s.hello.initialized = true
	case l == nil && (m.Method == jsonrpc.RootsChanged || m.Method == jsonrpc.Progress):
		// A server that starts later asks for the roots, and has no question to make progress on.
	case m.Method == jsonrpc.Progress:
		l.out.Put(m.Line) // on a question, which a starting server may have asked
	case l == nil || !l.ready || len(s.held) > 0:
		s.hold(m, nil)
	case m.Method == jsonrpc.Initialized:
		s.hello.initialized = true
		l.initialize(m.Line)
	case m.Method == jsonrpc.RootsChanged:
		l.out.Put(m.Line)
	default:
		s.markCalled(l)
		l.out.Put(m.Line)
	}
}

// cancel closes a request. One that is still held is never sent, so the server hears nothing.
func (s *Session) cancel(m jsonrpc.Message) {
	id := m.Param("requestId").Raw
	if r := s.open[id]; r != nil {
		if r.link != nil && !r.discovery {
			r.link.out.Put(m.Line)
		}
		s.forget(r)
	} else if stream := s.listens[id]; stream != nil {
		if stream.link != nil && !stream.link.over {
			stream.link.out.Put(m.Line)
		}
		delete(s.listens, id)
	}
}
