// Package survey is a small MCP client, for the commands that look at a server themselves.
package survey

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/build"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// ProbePatience is how long silence after the probe is taken for a slow start.
const ProbePatience = 3 * time.Second

// ErrSilent is in the error for a request that was not answered in time.
var ErrSilent = errors.New("no answer")

// RefusalError is the raw error of a response.
type RefusalError string

func (e RefusalError) Error() string {
	return strings.TrimPrefix(gjson.Get(string(e), "message").Str, "lazymcp: ")
}

// Client talks to one server, in either protocol era. It is the io.Writer for that server's
// messages. Its other methods are for one goroutine, and give up with the cause of their context.
type Client struct {
	// Name is what it calls itself, which keeps its catalogs apart from those of real clients.
	Name string
	// Root, if set, is a folder that it offers to a server of the older protocol. It has no other capability.
	Root string
	// Timeout is how long each answer may take.
	Timeout time.Duration
	// Server takes its messages.
	Server *jsonrpc.Outbox

	// Version is the protocol version, and Greeting the result of the handshake, once it is open.
	Version, Greeting string
	// Changed is set when the server says that one of its lists has changed.
	Changed atomic.Bool

	lastID  int
	waiting sync.Map // id → chan jsonrpc.Message
}

func (c *Client) Write(p []byte) (int, error) { return jsonrpc.Handler(c.receive).Write(p) }

func (c *Client) receive(m jsonrpc.Message) {
	switch {
	case m.Kind == jsonrpc.Response:
		if reply, ok := c.waiting.LoadAndDelete(m.ID); ok {
			reply.(chan jsonrpc.Message) <- m.Clone()
		}
	case m.Kind != jsonrpc.Request:
		if strings.HasSuffix(m.Method, "/list_changed") {
			c.Changed.Store(true)
		}
	case m.Method == jsonrpc.Ping:
		c.Server.Put(jsonrpc.NewResult(m.ID, "{}"))
	case m.Method == jsonrpc.ListRoots && c.Root != "":
		root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(c.Root), "/")}
		c.Server.Put(jsonrpc.NewResult(m.ID, `{"roots":[{"uri":`+jsonrpc.Quote(root.String())+`}]}`))
	default:
		c.Server.Put(jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "Method not found"))
	}
}

func (c *Client) info() string {
	return `{"name":` + jsonrpc.Quote(c.Name) + `,"version":` + jsonrpc.Quote(build.Version) + `}`
}

// pending is a request that has been sent.
type pending struct {
	method string
	reply  chan jsonrpc.Message
}

func (c *Client) send(method, members string) pending {
	if c.Version == jsonrpc.FirstModern {
		members = jsonrpc.WithMeta(members, jsonrpc.Introduction(c.info(), "{}"))
	}
	c.lastID++
	id, p := strconv.Itoa(c.lastID), pending{method, make(chan jsonrpc.Message, 1)}
	c.waiting.Store(id, p.reply)
	c.Server.Put(jsonrpc.NewRequest(id, method, "{"+members+"}"))
	return p
}

func (p pending) await(ctx context.Context, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w to %s within %v", ErrSilent, p.method, limit))
	defer cancel()
	var m jsonrpc.Message
	select {
	case m = <-p.reply:
	case <-ctx.Done():
		// A server may answer and end at once.
		if len(p.reply) == 0 {
			return "", context.Cause(ctx)
		}
		m = <-p.reply
	}
	if m.Error != "" {
		return "", RefusalError(m.Error)
	}
	return m.Result, nil
}

// Request returns the result of a request. Members are those of its params, without braces.
func (c *Client) Request(ctx context.Context, method, members string) (string, error) {
	return c.send(method, members).await(ctx, c.Timeout)
}

func (c *Client) probe() pending {
	c.Version = jsonrpc.FirstModern
	return c.send(jsonrpc.Discover, "")
}

// Probe opens the session in 2026-07-28, if the server agrees within a limit.
func (c *Client) Probe(ctx context.Context, limit time.Duration) (err error) {
	c.Greeting, err = c.probe().await(ctx, limit)
	return err
}

// Initialize opens the session in the older protocol.
func (c *Client) Initialize(ctx context.Context) (err error) {
	capabilities := "{}"
	if c.Root != "" {
		capabilities = `{"roots":{}}`
	}
	c.Version = ""
	if c.Greeting, err = c.Request(ctx, jsonrpc.Initialize, jsonrpc.Greeting(c.info(), capabilities)); err != nil {
		return err
	}
	c.Version = gjson.Get(c.Greeting, "protocolVersion").Str
	c.Server.Put(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
	return nil
}

// Open probes, and falls back to initialize.
func (c *Client) Open(ctx context.Context) (err error) {
	probe := c.probe()
	if c.Greeting, err = probe.await(ctx, ProbePatience); err == nil && !offersOnlyOlder(c.Greeting) {
		return nil
	}
	if err = c.Initialize(ctx); err == nil {
		return nil
	}
	// A server that speaks only the new protocol may just have been slow to start.
	if greeting, late := probe.await(ctx, 10*time.Millisecond); late == nil {
		c.Version, c.Greeting, err = jsonrpc.FirstModern, greeting, nil
	}
	return err
}

// offersOnlyOlder reports whether a server that answers the probe still needs initialize, as
// the Go SDK's does when it keeps HTTP sessions.
func offersOnlyOlder(discovery string) bool {
	versions := gjson.Get(discovery, "supportedVersions")
	return versions.Exists() && !versions.Get(`#(=="`+jsonrpc.FirstModern+`")`).Exists()
}

// Offers reports whether the server said in its handshake that it has a capability.
func (c *Client) Offers(capability string) bool {
	return gjson.Get(c.Greeting, "capabilities."+capability).Exists()
}

// List returns the raw items of a list, from all of its pages.
func (c *Client) List(ctx context.Context, method string) ([]string, error) {
	var items []string
	members := ""
	for range wrapper.MaxPages {
		page, err := c.Request(ctx, method, members)
		if err != nil {
			return nil, err
		}
		for _, item := range gjson.Get(page, wrapper.ItemsOf(method)).Array() {
			items = append(items, item.Raw)
		}
		cursor := gjson.Get(page, "nextCursor")
		if cursor.Str == "" {
			return items, nil
		}
		members = `"cursor":` + cursor.Raw
	}
	return nil, fmt.Errorf("%s has more pages than the limit of %d", method, wrapper.MaxPages)
}
