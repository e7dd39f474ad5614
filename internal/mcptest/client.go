// Package mcptest drives MCP programs over stdio in tests: a client that shows the bytes, a
// handle on the mock server, and the differential test.
package mcptest

import (
	"bytes"
	"cmp"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// Client speaks to one program. Params and ids are raw JSON.
type Client struct {
	Cmd *exec.Cmd
	// Name and Capabilities are what it says about itself.
	Name, Capabilities string
	// Modern says that requests carry the _meta of 2026-07-28. Open sets it.
	Modern bool

	tb      testing.TB
	stdin   io.WriteCloser
	exited  chan struct{}
	writing sync.Mutex

	mu      sync.Mutex
	arrived *sync.Cond
	inbox   []jsonrpc.Message
	answers map[string]string
	stderr  bytes.Buffer
	ended   bool
	lastID  int
}

// Start starts a program, which is closed after the test.
func Start(tb testing.TB, cmd *exec.Cmd) *Client {
	tb.Helper()
	c := &Client{Cmd: cmd, Name: "test", Capabilities: "{}", tb: tb, exited: make(chan struct{}), answers: map[string]string{}}
	c.arrived = sync.NewCond(&c.mu)
	cmd.Stderr, cmd.WaitDelay = stderr{c}, time.Second
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		c.stdin, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = jsonrpc.Copy(inbox{c}, stdout)
		_ = cmd.Wait()
		c.mu.Lock()
		c.ended = true
		c.arrived.Broadcast()
		c.mu.Unlock()
		close(c.exited)
	}()
	tb.Cleanup(func() {
		c.Close()
		if strings.Contains(c.Stderr(), "DATA RACE") || strings.Contains(c.Stderr(), "panic:") {
			tb.Error(c.Stderr())
		}
	})
	return c
}

type stderr struct{ *Client }

func (s stderr) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stderr.Write(p)
}

type inbox struct{ *Client }

func (in inbox) Write(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	jsonrpc.Each(p, func(m jsonrpc.Message) {
		if result, automatic := in.answers[m.Method]; automatic && m.Kind == jsonrpc.Request {
			go in.Send(jsonrpc.NewResult(m.ID, result))
		} else {
			in.inbox = append(in.inbox, m.Clone())
		}
	})
	in.arrived.Broadcast()
	return len(p), nil
}

// Answer makes the client answer every request for a method with a result.
func (c *Client) Answer(method, result string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[method] = result
}

// Send writes a line.
func (c *Client) Send(line string) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = io.WriteString(c.stdin, strings.TrimSuffix(line, "\n")+"\n")
}

// Begin sends a request, and returns its id. Members are those of its params, without braces.
func (c *Client) Begin(method, members string) string {
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.mu.Unlock()
	c.Send(jsonrpc.NewRequest(id, method, c.Params(members)))
	return id
}

// Params wraps members in braces, adding what the protocol needs to their _meta.
func (c *Client) Params(members string) string {
	if !c.Modern {
		return "{" + members + "}"
	}
	meta := `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":` +
		c.Capabilities + `,"io.modelcontextprotocol/clientInfo":{"name":"` + c.Name + `","version":"1"}`
	if strings.Contains(members, `"_meta":{`) {
		return "{" + strings.Replace(members, `"_meta":{`, meta+",", 1) + "}"
	}
	return "{" + strings.TrimPrefix(members+","+meta, ",") + "}}"
}

// Take waits for the first message that matches, and removes it from the inbox.
func (c *Client) Take(what string, matches func(jsonrpc.Message) bool) jsonrpc.Message {
	c.tb.Helper()
	late := false
	timer := time.AfterFunc(testkit.Patience, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		late = true
		c.arrived.Broadcast()
	})
	defer timer.Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if i := slices.IndexFunc(c.inbox, matches); i >= 0 {
			m := c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
			return m
		}
		if c.ended || late {
			c.tb.Fatalf("no %s came (program ended: %v)\ninbox: %.2000v\nstderr: %.4000s", what, c.ended, c.inbox, c.stderr.String())
		}
		c.arrived.Wait()
	}
}

// Reply waits for the response with an id.
func (c *Client) Reply(id string) jsonrpc.Message {
	c.tb.Helper()
	return c.Take("response to "+id, func(m jsonrpc.Message) bool { return m.Kind == jsonrpc.Response && m.ID == id })
}

// Next waits for a notification or request.
func (c *Client) Next(method string) jsonrpc.Message {
	c.tb.Helper()
	return c.Take(method, func(m jsonrpc.Message) bool { return m.Method == method })
}

// Unread returns the lines that have arrived and were not taken.
func (c *Client) Unread() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lines []string
	for _, m := range c.inbox {
		lines = append(lines, m.Line)
	}
	return lines
}

// Request sends a request and waits for its response.
func (c *Client) Request(method, members string) jsonrpc.Message {
	c.tb.Helper()
	return c.Reply(c.Begin(method, members))
}

// Result is Request for one that must succeed.
func (c *Client) Result(method, members string) string {
	c.tb.Helper()
	reply := c.Request(method, members)
	if reply.Error != "" {
		c.tb.Fatalf("%s failed: %s", method, reply.Error)
	}
	return reply.Result
}

// Args returns the members of a tools/call whose one argument is text.
func Args(tool, text string) string {
	return `"name":"` + tool + `","arguments":{"text":` + jsonrpc.Quote(text) + `}`
}

// Text returns the text of a tool's result, or the message of an error.
func Text(reply jsonrpc.Message) string {
	return cmp.Or(gjson.Get(reply.Error, "message").Str, gjson.Get(reply.Result, "content.0.text").Str)
}

// Call calls a tool that must succeed, and returns its text.
func (c *Client) Call(tool, text string) string {
	c.tb.Helper()
	return Text(jsonrpc.Message{Result: c.Result(jsonrpc.CallTool, Args(tool, text))})
}

// Refused calls a tool that must fail, with an error that says all of wants.
func (c *Client) Refused(tool, text string, wants ...string) {
	c.tb.Helper()
	WantError(c.tb, c.Request(jsonrpc.CallTool, Args(tool, text)), wants...)
}

// WantError checks that a response is an error that says all of wants.
func WantError(tb testing.TB, reply jsonrpc.Message, wants ...string) {
	tb.Helper()
	if reply.Error == "" || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(Text(reply), want) }) {
		tb.Fatalf("want an error with %q, got %.2000s", wants, reply.Line)
	}
}

// Open opens the session as today's clients do: it probes, and falls back to initialize.
// It returns the result of the handshake.
func (c *Client) Open() string {
	c.tb.Helper()
	c.Modern = true
	reply := c.Request(jsonrpc.Discover, "")
	if versions := gjson.Get(reply.Result, "supportedVersions"); reply.Error == "" && (!versions.Exists() || strings.Contains(versions.Raw, "2026-07-28")) {
		return reply.Result
	}
	return c.Initialize()
}

// Greeting returns the members of initialize.
func (c *Client) Greeting() string {
	return `"protocolVersion":"2025-11-25","capabilities":` + c.Capabilities + `,"clientInfo":{"name":"` + c.Name + `","version":"1"}`
}

// Initialize opens the session in the older protocol.
func (c *Client) Initialize() string {
	c.tb.Helper()
	c.Modern = false
	result := c.Result(jsonrpc.Initialize, c.Greeting())
	c.Send(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
	return result
}

// Tools lists the names of the tools, through all pages.
func (c *Client) Tools() []string {
	c.tb.Helper()
	var names []string
	for cursor := ""; ; {
		page := gjson.Parse(c.Result(jsonrpc.ListTools, cursor))
		for _, name := range page.Get("tools.#.name").Array() {
			names = append(names, name.Str)
		}
		if !page.Get("nextCursor").Exists() {
			return names
		}
		cursor = `"cursor":` + page.Get("nextCursor").Raw
	}
}

// Cancel cancels a request.
func (c *Client) Cancel(id string) {
	c.Send(jsonrpc.NewNotification(jsonrpc.Cancelled, `{"requestId":`+id+`}`))
}

// Stderr returns what the program has written there.
func (c *Client) Stderr() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stderr.String()
}

// Close ends the program's input, waits for it to exit, and returns its status.
func (c *Client) Close() int {
	_ = c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(testkit.Patience):
		c.tb.Error("the program did not exit at the end of its input")
		_ = c.Cmd.Process.Kill()
		<-c.exited
	}
	return c.Cmd.ProcessState.ExitCode()
}

// WantNothingMore closes the session, and checks that every message has been taken.
func (c *Client) WantNothingMore() {
	c.tb.Helper()
	c.Close()
	testkit.Equal(c.tb, strings.Join(c.Unread(), ""), "")
}

// WantTools lists the tools, and checks their names, which want separates with blanks.
func (c *Client) WantTools(want string) {
	c.tb.Helper()
	testkit.Equal(c.tb, strings.Join(c.Tools(), " "), want)
}
