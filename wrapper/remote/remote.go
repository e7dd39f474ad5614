// Package remote makes an HTTP server an upstream of the engine. It speaks Streamable HTTP
// in every revision, and the HTTP+SSE transport of 2024-11-05.
//
// It links net/http, so lazymcp-run must never import it.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// Hooks are for a front end that serves HTTP itself, and so must know what lines cannot say.
type Hooks struct {
	// Relate encloses what a server sends on a request's own stream between two NoticeRelated.
	Relate bool
	// Refused, if set, is told of each refusal before the error that it causes.
	Refused func(*StatusError)
}

// NoticeRelated gives, as "requestId", the request that the messages after it belong to.
// Without params it says that they belong to none.
const NoticeRelated = "lazymcp/related"

// Connector returns one session's way to a prepared remote server. It sends nothing until it is called.
func Connector(cfg wrapper.Config) wrapper.Connector { return Hooks{}.Connector(cfg) }

// Connector is the function of that name, with the hooks.
func (hooks Hooks) Connector(cfg wrapper.Config) wrapper.Connector {
	lost := new(atomic.Bool)
	return func(wrapper.Start) (wrapper.Upstream, error) {
		if err := Check(cfg.Spec); err != nil {
			return nil, err
		}
		c := newConnection(cfg, hooks, lost)
		if cfg.SSE {
			return openSSE(c), nil
		}
		return newStreamable(c), nil
	}
}

// Check returns what is wrong with a server's URL or headers, without showing either.
func Check(spec wrapper.Spec) error {
	if _, err := ParseURL(spec.URL); err != nil {
		return err
	}
	for name, value := range spec.Headers {
		if !isToken(name) {
			return errors.New("a header's name is empty, or has a character other than letters, digits and !#$%&'*+-.^_`|~")
		}
		if strings.ContainsFunc(value, isControl) {
			return fmt.Errorf("the value of the header %s has a line break or another control character", name)
		}
	}
	return nil
}

// ParseURL reads a server's URL. Its error does not repeat the URL, which may hold a key.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the server's URL is not valid; it should look like https://example.com/mcp")
	}
	return u, nil
}

// client is shared by all sessions, so that they reuse each other's connections.
var client = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone() // which honours the proxy variables
	transport.DialContext = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	transport.MaxIdleConnsPerHost = 64
	// A connection that died while the machine slept would otherwise swallow calls.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Headers, the session id and a call's arguments are all meant for one origin.
		if !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer")
		return nil
	}}
})

func sameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && host(a) == host(b)
}

// connection is what the two transports have in common.
type connection struct {
	cfg   wrapper.Config
	hooks Hooks
	url   *url.URL

	ctx  context.Context // ends with the upstream
	stop context.CancelCauseFunc

	relaying chan struct{} // closed once session is set
	emitting sync.Mutex
	session  io.Writer

	served atomic.Bool  // it has given a tool's result
	lost   *atomic.Bool // an earlier connection of this client session lost its state, and no result has said so
}

var errStopped = errors.New("the connection was closed")

func newConnection(cfg wrapper.Config, hooks Hooks, lost *atomic.Bool) *connection {
	c := &connection{cfg: cfg, hooks: hooks, lost: lost, relaying: make(chan struct{})}
	c.url, _ = ParseURL(cfg.URL) // checked by the caller
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	return c
}

func (c *connection) PID() int { return 0 }

func (c *connection) Relay(session io.Writer) error {
	c.session = session
	close(c.relaying)
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// emit passes whole lines to the session. It blocks while the client is not reading.
func (c *connection) emit(lines string) {
	if !wait(c.ctx, c.relaying) {
		return
	}
	c.emitting.Lock()
	defer c.emitting.Unlock()
	if c.ctx.Err() == nil {
		WriteLines(c.session, lines)
	}
}

// request returns a request with the entry's own headers. A body is one message.
func (c *connection) request(ctx context.Context, method string, to *url.URL, body string) *http.Request {
	r, _ := http.NewRequestWithContext(ctx, method, "", strings.NewReader(strings.TrimSpace(body))) // nothing here can be invalid
	r.URL = to
	r.Header.Set("User-Agent", "lazymcp")
	for name, value := range c.cfg.Headers {
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	r.Header.Set("Accept", TypeEvents)
	if body != "" {
		r.Header.Set("Accept", TypeJSON+", "+TypeEvents)
		r.Header.Set("Content-Type", TypeJSON)
	}
	return r
}

// orderWait bounds how long a message waits for the server to take the one before it.
const orderWait = 2 * time.Second

// wait reports whether done was closed before ctx ended.
func wait(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// waitUpTo is wait with a limit. A nil channel makes it a sleep.
func waitUpTo(ctx context.Context, limit time.Duration, done <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	wait(ctx, done)
}

// inOrder runs f, and waits for it so that the next message does not overtake what it sends.
func (c *connection) inOrder(f func()) {
	done := make(chan struct{})
	go func() { defer close(done); f() }()
	waitUpTo(c.ctx, orderWait, done)
}

// relay passes on an event that belongs to no request of ours.
func (c *connection) relay(event, line string) {
	if !isMessage(event) {
		return
	}
	WriteLines(jsonrpc.Handler(func(m jsonrpc.Message) {
		if m.Kind != jsonrpc.Invalid && !isNotice(m.Method) {
			c.emit(c.reportLoss(m))
		}
	}), line)
}

// isNotice reports whether a server's message would pass for one of ours.
func isNotice(method string) bool { return strings.HasPrefix(method, "lazymcp/") }

// discard reads a short body to its end, which lets its connection be used again.
func discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody)
	_ = response.Body.Close()
}

// ReadMessage reads a body that is one JSON text, and returns it as a line. A size below zero is unknown.
func ReadMessage(body io.Reader, size int64) (string, error) {
	if size > jsonrpc.MaxMessage {
		return "", jsonrpc.ErrTooLarge
	}
	buf := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(body, jsonrpc.MaxMessage+1)); err != nil {
		return "", err
	}
	if buf.Len() > jsonrpc.MaxMessage {
		return "", jsonrpc.ErrTooLarge
	}
	return view(append(jsonrpc.OneLine(bytes.TrimSpace(bytes.TrimPrefix(buf.Bytes(), []byte(byteOrderMark)))), '\n')), nil
}

// view returns bytes that will not change again as a string, without copying a large message.
func view(p []byte) string { return unsafe.String(unsafe.SliceData(p), len(p)) }

// worthReclaiming is the size of a message whose memory is given back to the system afterwards.
const worthReclaiming = 64 << 10

// WriteLines is io.WriteString without the copy, for a session or handler: they never change what they are given.
func WriteLines(w io.Writer, lines string) {
	_, _ = w.Write(unsafe.Slice(unsafe.StringData(lines), len(lines))) // a session that has closed says so by other means
	if len(lines) > worthReclaiming {
		jsonrpc.Reclaim()
	}
}
