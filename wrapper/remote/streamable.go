package remote

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// streamable is an upstream that speaks Streamable HTTP. Each request has a POST and a
// goroutine of its own. Its era is that of the messages: they name their version from
// 2026-07-28 on, and before that initialize opens a session.
type streamable struct {
	*connection
	tools toolParams

	// Only Write uses these.
	probe, greeting *call
	lastVersion     string // of a request in the new protocol

	mu        sync.Mutex
	calls     map[string]*call // by raw id
	opened    remoteSession
	gone      bool            // the server has forgotten it
	farewell  context.Context // ends when the session has been deleted, or nobody waits for that
	interrupt context.CancelFunc
}

// remoteSession is what initialize has agreed. A server need not give an id.
type remoteSession struct{ id, version string }

func newStreamable(c *connection) *streamable {
	return &streamable{connection: c, tools: toolParams{log: c.cfg.Log}, calls: map[string]*call{}}
}

func (u *streamable) current() remoteSession {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.opened
}

func (u *streamable) adopt(session remoteSession) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.opened = session
}

func (s remoteSession) label(r *http.Request) *http.Request {
	if s.id != "" {
		r.Header.Set(HeaderSession, s.id)
	}
	if s.version != "" {
		r.Header.Set(HeaderVersion, s.version)
	}
	return r
}

func (u *streamable) Write(p []byte) (int, error) {
	_, _ = jsonrpc.Handler(u.send).Write(p)
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return len(p), nil
}

func (u *streamable) send(m jsonrpc.Message) {
	m = m.Clone()
	if u.greeting != nil && m.Kind != jsonrpc.Response {
		wait(u.ctx, u.greeting.answered)
		u.greeting = nil
	}
	switch {
	case m.Kind == jsonrpc.Request:
		u.begin(m)
	case m.Method == jsonrpc.Cancelled:
		u.cancel(m)
	default:
		u.tell(m)
	}
}

// begin sends a request.
func (u *streamable) begin(m jsonrpc.Message) {
	session, version := u.current(), ""
	if m.Method == jsonrpc.Initialize {
		if session.version == "" {
			session.id = "" // that of an attempt which failed
		}
		// The engine takes a probe that is still open by then for one that is ignored.
		if u.probe != nil {
			waitUpTo(u.ctx, orderWait, u.probe.answered)
		}
	} else if session.version == "" {
		version = m.Param(jsonrpc.MetaVersion).Str
	}
	c := u.newCall(u.ctx, m, session, version)
	switch u.lastVersion = version; m.Method {
	case jsonrpc.Initialize:
		u.greeting = c
	case jsonrpc.Discover:
		u.probe = c
	}
	u.mu.Lock()
	u.calls[m.ID] = c
	u.mu.Unlock()
	go func() {
		c.run()
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.calls[m.ID] == c {
			delete(u.calls, m.ID)
		}
	}()
}

// cancel closes a request's stream. Before 2026-07-28 that means nothing, and the server is told.
func (u *streamable) cancel(m jsonrpc.Message) {
	u.mu.Lock()
	c := u.calls[m.Param("requestId").Raw]
	u.mu.Unlock()
	if c == nil {
		return
	}
	if c.version == "" {
		waitUpTo(c.ctx, orderWait, c.written)
		u.tell(m)
	}
	c.cancel()
}

// tell sends a notification or a response. Nobody waits for an answer, so a failure is only logged.
func (u *streamable) tell(m jsonrpc.Message) {
	session := u.current()
	r := session.label(u.request(u.ctx, http.MethodPost, u.url, m.Line))
	if version := cmp.Or(m.Param(jsonrpc.MetaVersion).Str, u.lastVersion); version != "" && m.Kind == jsonrpc.Notification {
		mirror(r.Header, m, version)
	}
	u.inOrder(func() {
		response, err := u.do(r)
		if err == nil {
			discard(response)
			return
		}
		if u.ctx.Err() == nil {
			u.cfg.Log.Printf("%s failed: %s", cmp.Or(m.Method, "a response"), brief(err))
		}
		if rejected, ok := errors.AsType[*StatusError](err); ok && u.isForgotten(session, rejected) {
			u.emit(u.forgotten(jsonrpc.Message{}, err))
		}
	})
}

// isForgotten reports whether a rejection means that the session is gone, and if so lets go of it.
func (u *streamable) isForgotten(session remoteSession, rejected *StatusError) bool {
	if session.id == "" {
		return false
	}
	switch rejected.Status {
	case http.StatusNotFound:
		// From 2026-07-28 this is also the status for an unknown method, and some servers use it in both eras.
		if gjson.Get(rejected.reply.Error, "code").Int() == jsonrpc.CodeMethodNotFound {
			return false
		}
	case http.StatusBadRequest:
		// Many servers say this for a dead session, and as many for a bad message in a healthy one.
		if !u.rejectsPing(session) {
			return false
		}
	default:
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.gone = true
	return true
}

func (u *streamable) rejectsPing(session remoteSession) bool {
	ctx, cancel := context.WithTimeout(u.ctx, orderWait)
	defer cancel()
	response, err := u.do(session.label(u.request(ctx, http.MethodPost, u.url, jsonrpc.NewRequest(ownID(), jsonrpc.Ping, ""))))
	if err == nil {
		discard(response)
	}
	rejected, ok := errors.AsType[*StatusError](err)
	return ok && (rejected.Status == http.StatusBadRequest || rejected.Status == http.StatusNotFound)
}

// Stop closes every stream, and gives the server up to grace to delete the session.
func (u *streamable) Stop(grace time.Duration) {
	u.stop(errStopped)
	u.mu.Lock()
	if u.farewell == nil {
		u.farewell, u.interrupt = context.WithCancel(context.Background())
		go u.deleteSession(u.opened, u.opened.id != "" && !u.gone)
	}
	u.mu.Unlock()
	waitUpTo(u.farewell, grace, nil)
	u.interrupt()
}

func (u *streamable) deleteSession(session remoteSession, exists bool) {
	defer u.interrupt()
	if exists {
		if response, err := u.do(session.label(u.request(u.farewell, http.MethodDelete, u.url, ""))); err == nil {
			discard(response)
		}
	}
}
