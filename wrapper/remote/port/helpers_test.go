package port_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

const call = jsonrpc.CallTool

// world is a daemon that serves one remote server at a port.
type world struct {
	*webtest.Server
	t     *testing.T
	home  testkit.Home
	local string
}

func newWorld(t *testing.T, kind webtest.Kind) *world {
	t.Parallel()
	w := &world{Server: webtest.New(t, kind), t: t, home: testkit.NewHome(t)}
	members := `"headers": {"X-Owner": "the file's"}`
	if kind == webtest.SSE {
		members = `"protocol": "sse"`
	}
	w.local = webtest.Port(t, w.home, w.URL+"/mcp", members)
	return w
}

func lazymcp(t *testing.T, home testkit.Home, args ...string) (string, bool) {
	out, err := home.Command(testkit.Program(t, "cmd/lazymcp"), args...).CombinedOutput()
	return string(out), err == nil
}

// caller is an HTTP client that shows the bytes.
type caller struct {
	t       *testing.T
	url     string
	headers []string // pairs of name and value
	words   mcptest.Client
}

func newCaller(t *testing.T, url string, headers ...string) *caller {
	return &caller{t: t, url: url, headers: headers, words: mcptest.Client{Name: "test", Capabilities: "{}"}}
}

// answer is a response whose messages are read one by one.
type answer struct {
	*http.Response
	t      *testing.T
	lines  *bufio.Reader
	hangUp func()
}

func (c *caller) do(method, body string, headers ...string) *answer {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), testkit.Patience)
	c.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	for pair := range slices.Chunk(slices.Concat([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, c.headers, headers), 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r) //nolint:bodyclose // the context closes it
	if err != nil {
		c.t.Fatal(err)
	}
	return &answer{response, c.t, bufio.NewReader(response.Body), cancel}
}

// request sends a request with the id 1, as every other caller does.
func (c *caller) request(method, members string, headers ...string) *answer {
	c.t.Helper()
	line := jsonrpc.NewRequest("1", method, c.words.Params(members))
	if c.words.Modern {
		headers = append([]string{remote.HeaderVersion, "2026-07-28", remote.HeaderMethod, method, remote.HeaderName, jsonrpc.Parse(line).Param("name").Str}, headers...)
	}
	return c.do(http.MethodPost, line, headers...)
}

// open asks a client's opening questions, in the era that the server has.
func (c *caller) open() *caller {
	c.t.Helper()
	c.words.Modern = true
	if !strings.Contains(c.request(jsonrpc.Discover, "").next().Result, "2026-07-28") {
		c.words.Modern = false
		greeted := c.request(jsonrpc.Initialize, c.words.Greeting()).want(http.StatusOK)
		c.headers = append(c.headers, remote.HeaderSession, greeted.Header.Get(remote.HeaderSession))
		c.do(http.MethodPost, jsonrpc.NewNotification(jsonrpc.Initialized, "")).want(http.StatusAccepted)
	}
	testkit.Contains(c.t, c.request(jsonrpc.ListTools, "").next().Result, "echo")
	return c
}

func (c *caller) echo(headers ...string) *answer {
	c.t.Helper()
	return c.request(call, mcptest.Args("echo", "hello"), headers...)
}

func (c *caller) echoes() {
	c.t.Helper()
	testkit.Equal(c.t, mcptest.Text(c.echo().want(http.StatusOK).next()), "hello")
}

func (a *answer) want(status int) *answer {
	a.t.Helper()
	if a.StatusCode != status {
		body, _ := io.ReadAll(a.lines)
		a.t.Fatalf("got %s, want %d: %s", a.Status, status, body)
	}
	return a
}

// next returns the next message, or none at the end of the response.
func (a *answer) next() jsonrpc.Message {
	for {
		line, err := a.lines.ReadString('\n')
		if m := jsonrpc.Parse(strings.TrimPrefix(line, "data: ")); err != nil || m.Kind != jsonrpc.Invalid {
			return m
		}
	}
}

func eachKind(t *testing.T, test func(*testing.T, *world), kinds ...webtest.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, newWorld(t, kind)) })
	}
}

func root(port int) string { return fmt.Sprintf("http://127.0.0.1:%d/", port) }
