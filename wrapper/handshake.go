package wrapper

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// handshake is how the client opened the session, kept so that each start can repeat it.
type handshake struct {
	probe       jsonrpc.Message // server/discover, once answered
	modern      bool            // the answer to the probe was a result
	initialize  jsonrpc.Message // once it has succeeded
	initialized bool
	result      string // the result that the client was given

	client catalog.Client // who the client is now
	prober catalog.Client // who it was in its first request of the new protocol
	meta   string         // the params that say so, for the session's own requests
}

// refusal is a server's error for the probe, or its silence.
type refusal struct {
	probe jsonrpc.Message
	error string
}

func isHandshake(method string) bool {
	return method == jsonrpc.Discover || method == jsonrpc.Initialize
}

func (h *handshake) legacy() bool { return h.initialize.Kind == jsonrpc.Request }

// identify returns who a request comes from. In the older protocol only the handshake says.
func (h *handshake) identify(m jsonrpc.Message) catalog.Client {
	if h.legacy() && !isHandshake(m.Method) {
		return h.client
	}
	return Identify(m)
}

// Identify returns who a request says its client is.
func Identify(m jsonrpc.Message) catalog.Client {
	name, version, capabilities := jsonrpc.MetaClient+".name", jsonrpc.MetaVersion, jsonrpc.MetaCapabilities
	if m.Method == jsonrpc.Initialize {
		name, version, capabilities = "clientInfo.name", "protocolVersion", "capabilities"
	}
	return catalog.Client{
		Name:         strings.Clone(m.Param(name).Str),
		Version:      strings.Clone(m.Param(version).Str),
		Capabilities: strings.Clone(m.Param(capabilities).Raw),
	}
}

// introduce adopts the client that a request names.
func (h *handshake) introduce(m jsonrpc.Message) {
	client := h.identify(m)
	if client.Version == "" || m.Method != jsonrpc.Initialize && (h.legacy() || client == h.client) {
		return
	}
	h.client, h.meta = client, ""
	if m.Method == jsonrpc.Initialize {
		return
	}
	if h.prober.Version == "" {
		h.prober = client
	}
	var members []string
	for key, value := range m.Param("_meta").ForEach {
		switch strings.TrimPrefix(key.Str, "io.modelcontextprotocol/") {
		case "protocolVersion", "clientInfo", "clientCapabilities":
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	h.meta = `"_meta":{` + strings.Join(members, ",") + `}`
}

// note keeps a handshake request that was answered with result, or refused if that is empty.
func (h *handshake) note(m jsonrpc.Message, result string) {
	switch {
	case m.Method == jsonrpc.Initialize && result != "":
		h.introduce(m)
		h.initialize, h.result = m.Clone(), result
	case m.Method == jsonrpc.Discover && !h.legacy():
		h.introduce(m)
		h.probe, h.modern, h.result = m.Clone(), result != "", result
	}
}

// refuseProbe answers server/discover for a server that must not be sent it.
func (s *Session) refuseProbe(r *request, m jsonrpc.Message) bool {
	if s.mayProbe(m) {
		return false
	}
	s.refuse(r, m)
	return true
}

func (s *Session) mayProbe(probe jsonrpc.Message) bool {
	pinnedOld := s.cfg.ProtocolVersion != "" && s.cfg.ProtocolVersion < jsonrpc.FirstModern
	// No revision has both the probe and the HTTP+SSE transport.
	return !pinnedOld && !s.cfg.SSE && s.probeKilled == nil && !s.recordingFor(s.hello.identify(probe)).Old
}

func (s *Session) refuse(r *request, m jsonrpc.Message) {
	s.hello.note(m, "")
	message := "Method not found"
	if s.probeKilled != nil {
		// The server may simply be broken, and a client that does not fall back learns no more than this.
		message += " (lazymcp: " + s.cfg.Name + ": " + s.probeKilled.Error() + ")"
	}
	s.answer(r, jsonrpc.NewError(r.id, jsonrpc.CodeMethodNotFound, message))
}

// passHandshake puts the client's server/discover or initialize to a running server.
func (s *Session) passHandshake(l *link, r *request, m jsonrpc.Message) {
	r.discovery, r.msg = true, m
	s.greet(l, m, func(reply jsonrpc.Message) {
		if !s.isOpen(r) {
			return
		}
		s.hello.note(m, reply.Result)
		s.answer(r, reply.WithID(r.id))
	})
}

// greet sends a handshake request, and records what comes back.
func (s *Session) greet(l *link, m jsonrpc.Message, done func(jsonrpc.Message)) {
	probe := m.Method == jsonrpc.Discover
	if probe && !l.answered {
		l.probed, l.refusal = true, &refusal{probe: m}
	}
	l.ask(m, func(reply jsonrpc.Message) {
		switch {
		case reply.Error == "":
			if probe {
				l.refusal, l.discovered = nil, cmp.Or(l.discovered, time.Now())
			} else {
				s.confirmOld(l)
			}
			s.record(l, s.hello.identify(m), m.Method, catalog.Answer{Pages: []string{reply.Result}})
			l.kept = l.kept || pushes(reply.Result)
		case IsTransportError(reply):
			l.probed = false
			if probe {
				l.refusal = nil
			}
		case probe && l.refusal != nil:
			l.refusal.error = reply.Error
			if isLasting(reply.Error) || l.answered {
				s.confirmOld(l)
			}
		}
		if !l.over {
			done(reply)
		}
	})
}

// confirmOld records that the server does not speak the new protocol. Until initialize
// succeeds, silence or death may as well be a slow or broken start.
func (s *Session) confirmOld(l *link) {
	refused := l.refusal
	if refused == nil && s.probeKilled != nil && s.hello.probe.Kind == jsonrpc.Request {
		refused = &refusal{probe: s.hello.probe}
	}
	if refused == nil {
		return
	}
	client := s.hello.identify(refused.probe)
	if refused.error != "" {
		l.refusal = nil
		s.record(l, client, jsonrpc.Discover, catalog.Answer{Error: refused.error})
		return
	}
	if rec := s.recordingFor(client); !rec.Old {
		s.cfg.Log.Printf("marked old: it does not answer server/discover")
		rec.Old = true
		delete(rec.Answers, jsonrpc.Discover)
		s.save(client, rec)
	}
	for _, r := range s.requestsOn(l) {
		if r.method == jsonrpc.Discover {
			s.refuse(r, r.msg)
		}
	}
}

// isLasting reports whether an error is about the request, and so will be the same next time.
func isLasting(rpcError string) bool {
	switch gjson.Get(rpcError, "code").Int() {
	case jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams, jsonrpc.CodeInvalidRequest, jsonrpc.CodeUnsupportedVersion:
		return true
	}
	return false
}

// pushes reports whether a handshake says that the server sends messages of its own accord.
func pushes(result string) bool {
	return gjson.Get(result, "capabilities.experimental.claude/channel").Exists() ||
		gjson.Get(result, "capabilities.extensions.claude/channel").Exists()
}

// repeatHandshake tells a new server what the client told the last one, or the catalog.
func (s *Session) repeatHandshake(l *link) error {
	h := &s.hello
	var failure error
	repeat := func(m jsonrpc.Message) {
		answered := false
		s.greet(l, m, func(reply jsonrpc.Message) {
			if answered = true; IsTransportError(reply) {
				failure = errors.New(strings.TrimPrefix(gjson.Get(reply.Error, "message").Str, s.cfg.ErrorPrefix()))
			} else if reply.Error != "" {
				failure = errors.New("the server now refuses the " + m.Method + " that this session was opened with (" +
					gjson.Get(reply.Error, "message").Str + "); reconnect the client")
				s.discard(h.identify(m))
			} else if was, now := gjson.Get(h.result, "protocolVersion").Str, gjson.Get(reply.Result, "protocolVersion").Str; was != "" && now != "" && was != now {
				s.cfg.Log.Printf("it now speaks protocol %s, and the client was told %s", now, was)
			}
		})
		s.await(l, forever, func() bool { return answered })
	}
	switch {
	case h.modern:
		repeat(h.probe)
	case h.probe.Kind == jsonrpc.Request && s.mayProbe(h.probe):
		// The refusal is only renewed, so nothing waits for it.
		s.greet(l, h.probe, func(jsonrpc.Message) {})
	}
	if h.legacy() && failure == nil && !l.over {
		repeat(h.initialize)
		if h.initialized && failure == nil {
			l.initialize(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
		}
	}
	return failure
}
