package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
)

const (
	olderVersion = "2025-11-25"
	newerVersion = "2026-07-28"
	// The name keeps these sessions' catalogs apart from those of real clients.
	clientInfo = `{"name":"lazymcp-verify","version":"1"}`

	// probeWait is how long a client waits for an older server that ignores the probe.
	probeWait = 3 * time.Second
	// settling is how long a server gets to change its lists after it has given them.
	settling = 100 * time.Millisecond
	grace    = 2 * time.Second
	maxPages = 1000
)

var errRefused = errors.New("it refuses the handshake")

// opening is how a session begins. With both steps, the answer to the probe does not count.
type opening struct {
	probe      bool
	wait       time.Duration // for the probe
	initialize bool
}

// transcript is what a server said in one session.
type transcript struct {
	answers map[string]string // JSON, by method
	version string
	tools   int
	took    time.Duration
}

// client is one session. Only its owner's goroutine uses it.
type client struct {
	process *process.Process
	inbox   <-chan jsonrpc.Message
	dir     string
	timeout time.Duration
	newer   bool
	changed bool // the server has announced a change to its lists
	lastID  int
}

func (v *verifier) session(ctx context.Context, command process.Command, how opening, call bool) (t transcript, err error) {
	if err := ctx.Err(); err != nil {
		return t, err
	}
	p, err := process.Start(command)
	if err != nil {
		return t, err
	}
	inbox := make(chan jsonrpc.Message)
	go func() {
		defer close(inbox)
		_ = jsonrpc.Copy(jsonrpc.Handler(func(m jsonrpc.Message) { inbox <- m.Clone() }), p)
	}()
	defer func() {
		go func() {
			for range inbox { //nolint:revive // drained, so that the server never blocks on its way out
			}
		}()
		p.Stop(grace)
	}()
	c := &client{process: p, inbox: inbox, dir: command.Dir, timeout: v.Timeout}
	t.answers = map[string]string{}
	greeting, err := c.open(ctx, how, &t)
	if err != nil {
		return t, err
	}
	if err := c.lists(ctx, gjson.Get(greeting, "capabilities"), &t); err != nil || !call {
		return t, err
	}
	params, _ := sjson.SetRaw(`{"name":`+jsonrpc.Quote(v.Tool)+`}`, "arguments", gjson.Get(v.Args, "@ugly").Raw)
	reply, err := c.request(ctx, jsonrpc.CallTool, params, c.timeout)
	switch {
	case err != nil:
		return t, err
	case reply.Error != "":
		return t, fmt.Errorf("calling %s: %s", v.Tool, gjson.Get(reply.Error, "message").Str)
	case gjson.Get(reply.Result, "isError").Bool():
		return t, fmt.Errorf("calling %s: %s", v.Tool, gjson.Get(reply.Result, "content.0.text").Str)
	}
	t.answers[jsonrpc.CallTool] = reply.Result
	return t, nil
}

func (c *client) open(ctx context.Context, how opening, t *transcript) (greeting string, err error) {
	var reply jsonrpc.Message
	method := jsonrpc.Discover
	if how.probe {
		c.newer = true
		reply, err = c.request(ctx, method, "{}", how.wait)
		t.version = newerVersion
	}
	if how.initialize {
		c.newer, method = false, jsonrpc.Initialize
		reply, err = c.request(ctx, method, `{"protocolVersion":"`+olderVersion+`","capabilities":{"roots":{}},"clientInfo":`+clientInfo+`}`, c.timeout)
		t.version = gjson.Get(reply.Result, "protocolVersion").Str
		if reply.Result != "" {
			c.send(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
		}
	}
	if err == nil && reply.Error != "" {
		err = fmt.Errorf("%w: %s", errRefused, gjson.Get(reply.Error, "message").Str)
	}
	t.answers[method] = reply.Result
	return reply.Result, err
}

// lists reads every list that the server offers, again if it changes them as it starts.
func (c *client) lists(ctx context.Context, capabilities gjson.Result, t *transcript) (err error) {
	for range 5 {
		c.changed = false
		for _, list := range [][2]string{
			{jsonrpc.ListTools, "tools"}, {jsonrpc.ListPrompts, "prompts"},
			{jsonrpc.ListResources, "resources"}, {jsonrpc.ListTemplates, "resourceTemplates"},
		} {
			if capability, _, _ := strings.Cut(list[0], "/"); capabilities.Get(capability).Exists() {
				if t.answers[list[0]], err = c.list(ctx, list[0], list[1]); err != nil {
					return err
				}
			}
		}
		if t.took == 0 {
			t.took = time.Since(c.process.Started())
		}
		if _, err := c.await(ctx, "none", settling); !errors.Is(err, errSilent) {
			return err
		}
		if !c.changed {
			break
		}
	}
	t.tools = int(gjson.Get(t.answers[jsonrpc.ListTools], "#").Int())
	return nil
}

// list returns the items of all pages as one array, or the server's error. Cursors are not compared: they are a process's own.
func (c *client) list(ctx context.Context, method, member string) (string, error) {
	var items []string
	params := "{}"
	for range maxPages {
		reply, err := c.request(ctx, method, params, c.timeout)
		if err != nil || reply.Error != "" {
			return reply.Error, err
		}
		for _, item := range gjson.Get(reply.Result, member).Array() {
			items = append(items, item.Raw)
		}
		cursor := gjson.Get(reply.Result, "nextCursor")
		if cursor.Str == "" {
			return "[" + strings.Join(items, ",") + "]", nil
		}
		params = `{"cursor":` + cursor.Raw + `}`
	}
	return "", fmt.Errorf("%s has more than %d pages", method, maxPages)
}

func (c *client) request(ctx context.Context, method, params string, wait time.Duration) (jsonrpc.Message, error) {
	if c.newer {
		params, _ = sjson.Set(params, jsonrpc.MetaVersion, newerVersion)
		params, _ = sjson.SetRaw(params, jsonrpc.MetaClient, clientInfo)
		params, _ = sjson.SetRaw(params, jsonrpc.MetaCapabilities, "{}")
	}
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.send(jsonrpc.NewRequest(id, method, params))
	reply, err := c.await(ctx, id, wait)
	if errors.Is(err, errSilent) {
		err = fmt.Errorf("%w to %s within %v; --timeout allows longer", err, method, wait)
	}
	return reply, err
}

// send ignores a failed write: await then finds that the server has ended, and says how.
func (c *client) send(line string) { _, _ = io.WriteString(c.process, line) }

var errSilent = errors.New("no answer")

// await answers the server's own requests until the response with an id comes.
func (c *client) await(ctx context.Context, id string, wait time.Duration) (jsonrpc.Message, error) {
	deadline := time.After(wait)
	for {
		select {
		case <-ctx.Done():
			return jsonrpc.Message{}, ctx.Err()
		case <-deadline:
			return jsonrpc.Message{}, errSilent
		case m, open := <-c.inbox:
			switch {
			case !open:
				return m, fmt.Errorf("%w\n%s", c.process.Wait(), strings.TrimSpace(c.process.Stderr()))
			case m.Kind == jsonrpc.Response && m.ID == id:
				return m, nil
			case m.Kind == jsonrpc.Request:
				c.send(c.answer(m))
			case strings.HasSuffix(m.Method, "/list_changed"):
				c.changed = true
			}
		}
	}
}

func (c *client) answer(m jsonrpc.Message) string {
	switch m.Method {
	case jsonrpc.Ping:
		return jsonrpc.NewResult(m.ID, "{}")
	case jsonrpc.ListRoots:
		root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(c.dir), "/")}
		return jsonrpc.NewResult(m.ID, `{"roots":[{"uri":`+jsonrpc.Quote(root.String())+`}]}`)
	}
	return jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "Method not found")
}
