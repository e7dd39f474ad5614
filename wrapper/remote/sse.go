package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

// endpointWait is how long an open stream may take to say where messages go.
const endpointWait = 10 * time.Second

// sse is an upstream that speaks the HTTP+SSE transport of 2024-11-05: one event stream
// carries all that the server says, and names the endpoint for the client's messages.
type sse struct {
	*connection
	endpoint *url.URL      // set before named is closed
	named    chan struct{} // the server has sent the endpoint
}

// openSSE returns at once, so that the engine can stop a server that never answers.
func openSSE(c *connection) *sse {
	u := &sse{connection: c, named: make(chan struct{})}
	go func() { u.stop(u.read()) }()
	return u
}

// read follows the stream, which is the session, and returns why it ended.
func (u *sse) read() error {
	response, err := u.get(u.ctx, remoteSession{}, "")
	switch rejected, ok := errors.AsType[*StatusError](err); {
	case errors.Is(err, errNoStream):
		return u.notSSE()
	case ok && rejected.isVerdict():
		return fmt.Errorf(`%w; check the URL, or try the protocol "streamable-http"`, err)
	case err != nil:
		return err
	}
	defer func() { _ = response.Body.Close() }()
	silent := time.AfterFunc(endpointWait, func() { u.stop(u.notSSE()) })
	defer silent.Stop()
	err = readEvents(response.Body, new(cursor), func(event, line string) {
		if event != "endpoint" || u.endpoint != nil {
			u.relay(event, line)
			return
		}
		endpoint, err := response.Request.URL.Parse(strings.TrimSpace(line))
		if err != nil || !sameOrigin(endpoint, u.url) {
			u.stop(fmt.Errorf("%s names an endpoint at another origin, where the entry's credentials must not go", u.peer()))
			return
		}
		silent.Stop()
		endpoint.User = u.url.User
		u.endpoint = endpoint
		close(u.named)
	})
	if u.endpoint == nil {
		return u.notSSE()
	}
	u.emit(u.forgotten(jsonrpc.Message{}, errors.New("its event stream ended")))
	return fmt.Errorf("the event stream from %s was dropped (%s)", u.peer(), u.cause(cmp.Or(err, io.EOF)))
}

func (u *sse) notSSE() error {
	return fmt.Errorf(`%s sent no endpoint event, so it does not speak the HTTP+SSE transport at this URL; try the protocol "streamable-http"`, u.peer())
}

func (u *sse) Write(p []byte) (int, error) {
	_, _ = jsonrpc.Handler(func(m jsonrpc.Message) {
		m = m.Clone()
		switch {
		case !wait(u.ctx, u.named):
		case m.Kind == jsonrpc.Request && m.Method != jsonrpc.Initialize:
			go u.post(m) // some servers answer the POST only when the call is done
		default:
			u.inOrder(func() { u.post(m) })
		}
	}).Write(p)
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return len(p), nil
}

func (u *sse) post(m jsonrpc.Message) {
	response, err := u.do(u.request(u.ctx, http.MethodPost, u.endpoint, m.Line))
	rejected, ok := errors.AsType[*StatusError](err)
	switch {
	case err == nil:
		discard(response)
	case u.ctx.Err() != nil:
	case ok && rejected.Status == http.StatusNotFound:
		u.emit(u.forgotten(m, err))
	case m.Kind == jsonrpc.Request:
		u.emit(u.failure(m, err))
	default:
		u.cfg.Log.Printf("%s failed: %s", cmp.Or(m.Method, "a response"), brief(err))
	}
}

// Stop closes the stream, which ends the session.
func (u *sse) Stop(time.Duration) { u.stop(errStopped) }
