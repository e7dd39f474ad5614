// Package webtest puts the official SDK's server on loopback for tests, behind a front that
// records each request and can answer in its place.
package webtest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// Kind is a way to serve MCP over HTTP.
type Kind string

// The kinds of server.
const (
	Sessions     Kind = "sessions"      // Streamable HTTP before 2026-07-28
	SessionsJSON Kind = "sessions-json" // the same, answering in JSON
	Modern       Kind = "modern"        // from 2026-07-28 on, and the older revisions without sessions
	SSE          Kind = "sse"           // HTTP+SSE of 2024-11-05
)

// Request is one that the server has had.
type Request struct {
	*http.Request
	Message jsonrpc.Message
}

// What names a request by its message's method, or else by its HTTP method.
func (r Request) What() string {
	if r.Message.Method != "" {
		return r.Message.Method
	}
	return r.Method
}

// Handler answers in place of the SDK.
type Handler func(Reply, Request)

// Server is a remote server.
type Server struct {
	*httptest.Server
	MCP *mcp.Server
	// SDK is what answers a request that no Handler takes.
	SDK http.Handler

	tb       testing.TB
	mu       sync.Mutex
	requests []Request
	handlers map[string]Handler
	once     map[string][]Handler
}

// New starts a server of mcptest.SDKServer, which is closed after the test.
func New(tb testing.TB, kind Kind) *Server {
	s := Unstarted(tb, kind)
	s.Start()
	return s
}

// Unstarted is New for a test that starts the server itself.
func Unstarted(tb testing.TB, kind Kind) *Server {
	s := &Server{MCP: mcptest.SDKServer(), tb: tb, handlers: map[string]Handler{}, once: map[string][]Handler{}}
	get := func(*http.Request) *mcp.Server { return s.MCP }
	s.SDK = mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{
		Stateless: kind == Modern, JSONResponse: kind == SessionsJSON, MaxRequestBodyBytes: -1, DisableLocalhostProtection: true,
	})
	if kind == SSE {
		s.SDK = mcp.NewSSEHandler(get, nil)
	}
	s.Server = httptest.NewUnstartedServer(s)
	tb.Cleanup(func() {
		_ = s.Config.Close() // Close alone would wait for open streams
		s.Close()
	})
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, raw *http.Request) {
	body, _ := io.ReadAll(raw.Body)
	raw.Body = io.NopCloser(bytes.NewReader(body))
	r := Request{raw, jsonrpc.Parse(string(body) + "\n")}
	s.mu.Lock()
	s.requests = append(s.requests, Request{raw.Clone(raw.Context()), r.Message})
	handler := s.handlers[r.What()]
	if next := s.once[r.What()]; len(next) > 0 {
		handler, s.once[r.What()] = next[0], next[1:]
	} else if handler == nil {
		handler = s.handlers[""]
	}
	s.mu.Unlock()
	if handler == nil {
		s.SDK.ServeHTTP(w, raw)
	} else {
		handler(Reply{w}, r)
	}
}

// Handle sets the handler for a kind of request, or for all others if what is empty. Nil leaves it to the SDK.
func (s *Server) Handle(what string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[what] = h
}

// Once queues handlers that each take one request of a kind.
func (s *Server) Once(what string, handlers ...Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[what] = append(s.once[what], handlers...)
}

// Requests returns those of a kind so far, or all if what is empty.
func (s *Server) Requests(what string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return what != "" && r.What() != what })
}

// Await waits until there have been n requests of a kind, and returns the last of those.
func (s *Server) Await(what string, n int) Request {
	s.tb.Helper()
	testkit.Eventually(s.tb, "the server has had "+what, func() bool { return len(s.Requests(what)) >= n })
	return s.Requests(what)[n-1]
}

// Want checks how many requests of a kind there have been.
func (s *Server) Want(what string, n int) {
	s.tb.Helper()
	if got := len(s.Requests(what)); got != n {
		var all []string
		for _, r := range s.Requests("") {
			all = append(all, r.What())
		}
		s.tb.Fatalf("want %d of %q, got %d among %v", n, what, got, all)
	}
}

// Reply writes a Handler's answer.
type Reply struct{ http.ResponseWriter }

// Stream sends raw text of an event stream.
func (w Reply) Stream(text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w.ResponseWriter).Flush()
}

// Event returns a line as an event.
func Event(line string) string { return "data: " + line + "\n" }

// Said returns the response to a call, with a text as its result.
func Said(r Request, text string) string {
	return jsonrpc.NewResult(r.Message.ID, `{"content":[{"type":"text","text":`+jsonrpc.Quote(text)+`}]}`)
}

// Status is a handler that answers with a status, a body, and headers as pairs of name and value.
func Status(status int, body string, headers ...string) Handler {
	return func(w Reply, _ Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// HangUp is a handler that closes the connection.
func HangUp(Reply, Request) { panic(http.ErrAbortHandler) }

// FreePort returns a port on loopback that nothing listens on. It lies below the range
// that systems give to outgoing connections, so that it stays free.
func FreePort(tb testing.TB) int {
	for range 100 {
		port := 20000 + rand.N(12000)
		if l, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = l.Close()
			return port
		}
	}
	tb.Fatal("no port is free")
	return 0
}
