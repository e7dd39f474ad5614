package port

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

// The kinds of key in a port's table.
const (
	byID     = "id "      // a session of the older protocol
	byClient = "client "  // the requests of the new protocol from one kind of client
	byProbe  = "refused " // one whose probe was refused, and whose client will go on to initialize
)

// opening is how long a client may take over its opening questions.
const opening = 5 * time.Second

// exchange is one HTTP request to a path that is served.
type exchange struct {
	*server
	caller caller
	w      *response
	r      *http.Request
}

func (s *server) ServeHTTP(raw http.ResponseWriter, r *http.Request) {
	w := &response{ResponseWriter: raw}
	w.Header().Set(headerPort, "1")
	if s.isForeign(r) {
		w.refuse(http.StatusForbidden, "", jsonrpc.CodeInvalidRequest, "the port refuses a foreign Host or Origin")
		return
	}
	c, served := s.identify(r)
	x := exchange{s, c, w, r}
	switch {
	case !served && r.URL.Path == "/register":
		// This is where Claude Code goes after a 401, and it shows only this answer.
		http.Error(w, "lazymcp: the server answered 401, and a local port offers no OAuth login; check the credentials in the entry's headers", http.StatusNotFound)
	case !served:
		w.refuse(http.StatusNotFound, "", jsonrpc.CodeInvalidRequest,
			"the port serves nothing at this path; a server whose URL may hold a key is served only with that whole URL as the path")
	case r.Method == http.MethodPost:
		x.post()
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodGet && x.sessionID() != "":
		x.inSession("", x.listen)
	case r.Method == http.MethodDelete && x.sessionID() != "":
		x.inSession("", func(s *session) {
			x.end(s)
			w.WriteHeader(http.StatusNoContent)
		})
	default:
		w.Header().Set("Allow", http.MethodPost)
		w.refuse(http.StatusMethodNotAllowed, "", jsonrpc.CodeInvalidRequest, "outside a session the port takes only POST")
	}
}

func (x exchange) sessionID() string { return x.r.Header.Get(remote.HeaderSession) }

func (x exchange) end(s *session) {
	closeAll(x.sessions.removeIf(func(other *session) bool { return other == s }), 0)
}

func (x exchange) post() {
	if remote.MediaType(x.r.Header) != remote.TypeJSON {
		x.w.refuse(http.StatusUnsupportedMediaType, "", jsonrpc.CodeInvalidRequest, "the Content-Type must be "+remote.TypeJSON)
		return
	}
	line, err := remote.ReadMessage(x.r.Body, x.r.ContentLength)
	if errors.Is(err, jsonrpc.ErrTooLarge) {
		x.w.refuse(http.StatusRequestEntityTooLarge, "", jsonrpc.CodeInvalidRequest, err.Error())
		return
	}
	switch m := jsonrpc.Parse(line); {
	case m.Kind == jsonrpc.Invalid:
		x.w.refuse(http.StatusBadRequest, "", jsonrpc.CodeParse, "the body is not a JSON-RPC 2.0 message")
	case m.Method == jsonrpc.Initialize && m.Kind == jsonrpc.Request:
		x.initialize(m)
	case x.sessionID() != "":
		x.inSession(m.ID, func(s *session) { x.relay(s, m) })
	default:
		x.standAlone(m)
	}
}

// inSession runs f with the session that the request names. To a caller with other headers it does not exist.
func (x exchange) inSession(id string, f func(*session)) {
	if version := x.r.Header.Get(remote.HeaderVersion); version != "" {
		if _, err := time.Parse(time.DateOnly, version); err != nil {
			x.w.refuse(http.StatusBadRequest, id, jsonrpc.CodeInvalidRequest, "the "+remote.HeaderVersion+" header names no version")
			return
		}
	}
	s, _ := x.sessions.acquire(byID+x.sessionID(), func(s *session) bool { return s.caller == x.caller.key }, nil)
	if s == nil {
		// With a JSON-RPC error in the body, some clients take this for an answer and keep the session.
		http.Error(x.w, "lazymcp: session not found; initialize again", http.StatusNotFound)
		return
	}
	defer x.sessions.release(s)
	f(s)
}

// withSession runs f with the session under a key, which is made afresh unless it fits.
func (x exchange) withSession(key string, m jsonrpc.Message, fits func(*session) bool, f func(*session)) {
	s, err := x.sessions.acquire(key, fits, func() *session { return x.newSession(x.caller) })
	if err != nil {
		x.w.refuse(http.StatusServiceUnavailable, m.ID, jsonrpc.CodeInternal, err.Error())
		return
	}
	defer x.sessions.release(s)
	f(s)
}

func (x exchange) newStream() *stream {
	return newStream(slices.ContainsFunc(x.r.Header.Values("Accept"), func(accept string) bool {
		return strings.Contains(accept, remote.TypeEvents)
	}), maxUnread)
}

func (x exchange) listen(s *session) {
	s.countListener(1)
	defer s.countListener(-1)
	x.w.write()
	x.w.follow(x.r, s, s.own, endless)
}

// initialize opens a session of the older protocol.
func (x exchange) initialize(m jsonrpc.Message) {
	id := rand.Text()
	// The engine records the refusal of a probe only when it has seen initialize succeed after it.
	x.sessions.move(byProbe+x.caller.key, byID+id, 0)
	x.withSession(byID+id, m, func(*session) bool { return true }, func(s *session) {
		to := x.newStream()
		s.expect(m, to)
		s.send(m.Line)
		x.w.Header().Set(remote.HeaderSession, id)
		answers, _ := x.w.follow(x.r, s, to, 1)
		if len(answers) == 0 || jsonrpc.Parse(answers[0]).Error != "" {
			x.w.Header().Del(remote.HeaderSession)
			defer x.end(s)
		}
		x.conclude(s, m, answers, http.StatusOK)
	})
}

// relay passes on a message, or a batch of them, in a session of the older protocol.
func (x exchange) relay(s *session, body jsonrpc.Message) {
	members := []jsonrpc.Message{body}
	if body.Kind == jsonrpc.Batch {
		members = body.Members()
	}
	to, owed := x.newStream(), 0
	// A caller that hangs up has not cancelled anything, so the engine is not told.
	defer s.abandon(to)
	for _, m := range members {
		if m.Kind == jsonrpc.Request || m.Kind == jsonrpc.Invalid {
			if owed++; m.Kind == jsonrpc.Invalid || !s.expect(m, to) {
				to.settle(jsonrpc.NewError(cmp.Or(m.ID, "null"), jsonrpc.CodeInvalidRequest, "lazymcp: this is no JSON-RPC 2.0 message, or a request with its id is still open"))
				continue
			}
		}
		if s.send(m.Line); m.Method == jsonrpc.Cancelled {
			s.cancelled(m.Param("requestId").Raw)
		}
	}
	if owed == 0 {
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	switch answers, done := x.w.follow(x.r, s, to, owed); {
	case done && len(answers) == 0:
		x.w.write() // all were cancelled
	case done && body.Kind == jsonrpc.Batch:
		x.w.finish(http.StatusOK, "["+strings.ReplaceAll(strings.Join(answers, ","), "\n", "")+"]\n")
	default:
		x.conclude(s, body, answers, http.StatusOK)
	}
}

// standAlone passes on a message of the new protocol.
func (x exchange) standAlone(m jsonrpc.Message) {
	client := wrapper.Identify(m)
	switch {
	case m.Method == jsonrpc.Cancelled:
		// Its id may be any caller's. Closing the stream is what cancels.
		x.w.WriteHeader(http.StatusAccepted)
		return
	case client.Version == "" && (m.Kind != jsonrpc.Notification || x.r.Header.Get(remote.HeaderVersion) < jsonrpc.FirstModern):
		x.w.refuse(http.StatusBadRequest, m.ID, jsonrpc.CodeInvalidParams, "the message has neither a session from initialize nor a protocol version in its _meta")
		return
	case m.Kind == jsonrpc.Request:
		if name := remote.Mismatch(x.r.Header, m, client.Version); name != "" {
			x.w.refuse(http.StatusBadRequest, m.ID, remote.CodeHeaderMismatch, "the "+name+" header is missing or does not match the body")
			return
		}
	}
	// A probe is a client starting, which gets the recording as any new session does.
	probe := m.Method == jsonrpc.Discover
	fits := func(s *session) bool {
		return s.route == x.caller.route && (!probe || s.users > 0 || time.Since(s.opened) < opening)
	}
	key := byClient + x.caller.key + x.salt.Key(client.Facts())
	x.withSession(key, m, fits, func(s *session) {
		if m.Kind != jsonrpc.Request {
			s.send(m.Line)
			x.w.WriteHeader(http.StatusAccepted)
			return
		}
		to := x.newStream()
		id := s.expectAlone(m, to)
		s.send(m.WithID(id))
		answers, _ := x.w.follow(x.r, s, to, 1)
		if s.abandon(to) {
			s.send(jsonrpc.NewNotification(jsonrpc.Cancelled, `{"requestId":`+id+`}`))
		}
		status := http.StatusOK
		if len(answers) > 0 {
			status = statusAlone(jsonrpc.Parse(answers[0]), probe)
		}
		if probe && status == http.StatusBadRequest {
			x.sessions.move(key, byProbe+x.caller.key, 1)
		}
		x.conclude(s, m, answers, status)
	})
}

// statusAlone returns the status that the new protocol gives an answer. A client falls back to initialize on 400.
func statusAlone(answer jsonrpc.Message, probe bool) int {
	switch code := gjson.Get(answer.Error, "code").Int(); {
	case answer.Error == "":
	case probe && wrapper.IsTransportError(answer):
		return http.StatusBadGateway
	case probe, code == remote.CodeRejected, jsonrpc.CodeUnsupportedVersion <= code && code <= remote.CodeHeaderMismatch:
		return http.StatusBadRequest
	case code == jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	}
	return http.StatusOK
}

// conclude sends a request's one answer. A server's refusal keeps its status, since that is what a client acts on.
func (x exchange) conclude(s *session, m jsonrpc.Message, answers []string, status int) {
	if len(answers) == 0 {
		x.w.refuse(http.StatusServiceUnavailable, m.ID, jsonrpc.CodeInternal, "the session was closed")
		return
	}
	if refusal := s.refusal.Load(); refusal != nil && refusal.Explains(jsonrpc.Parse(answers[0])) {
		status = refusal.Status
		for _, name := range [...]string{"Www-Authenticate", "Retry-After"} {
			x.w.Header()[name] = refusal.Header[name]
		}
	}
	x.w.finish(status, answers[0])
}
