// Package survey is a small MCP client, for the commands that look at a server themselves.
package survey

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/build"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

const (
	modernVersion = "2026-07-28"
	legacyVersion = "2025-11-25"
	// probePatience is how long silence after the probe is taken for a slow start.
	probePatience = 3 * time.Second
	maxPages      = 1000
)

// Client talks to one server, in whichever protocol era it speaks. It declares no capabilities.
type Client struct {
	// Version is the protocol version, and Greeting the result of the handshake, once it is open.
	Version, Greeting string

	server  *jsonrpc.Outbox
	timeout time.Duration

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan jsonrpc.Message
}

// Over returns a client of a new session, and a function that closes that.
func Over(cfg wrapper.Config) (client *Client, closeSession func()) {
	c := &Client{timeout: 2 * cfg.StartupTimeout, waiting: map[string]chan jsonrpc.Message{}}
	session := wrapper.NewSession(cfg, c.Inbox())
	c.server = jsonrpc.NewOutbox(session)
	return c, func() { session.Close(0, wrapper.StopGrace) }
}

// Inbox returns the writer for the server's messages.
func (c *Client) Inbox() io.Writer {
	return jsonrpc.Handler(func(m jsonrpc.Message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch waiter := c.waiting[m.ID]; {
		case m.Method == jsonrpc.Ping:
			c.server.Put(jsonrpc.NewResult(m.ID, "{}"))
		case m.Kind == jsonrpc.Request:
			c.server.Put(jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "Method not found"))
		case m.Kind == jsonrpc.Response && waiter != nil:
			delete(c.waiting, m.ID)
			waiter <- m.Clone()
		}
	})
}

func (c *Client) send(method, members string) <-chan jsonrpc.Message {
	if c.Version == modernVersion {
		if members != "" {
			members += ","
		}
		members += `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modernVersion +
			`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + identity() + `}`
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	id, reply := strconv.Itoa(c.lastID), make(chan jsonrpc.Message, 1)
	c.waiting[id] = reply
	c.server.Put(jsonrpc.NewRequest(id, method, "{"+members+"}"))
	return reply
}

func identity() string { return `{"name":"lazymcp","version":` + jsonrpc.Quote(build.Version) + `}` }

func await(reply <-chan jsonrpc.Message, limit time.Duration) (string, error) {
	select {
	case m := <-reply:
		if m.Error != "" {
			return "", errors.New(strings.TrimPrefix(gjson.Get(m.Error, "message").Str, "lazymcp: "))
		}
		return m.Result, nil
	case <-time.After(limit):
		return "", fmt.Errorf("no answer came within %v", limit)
	}
}

// Request returns the result of a request. Members are those of its params, without braces.
func (c *Client) Request(method, members string) (string, error) {
	return await(c.send(method, members), c.timeout)
}

// Open probes, and falls back to initialize.
func (c *Client) Open() (err error) {
	c.Version = modernVersion
	probe := c.send(jsonrpc.Discover, "")
	if c.Greeting, err = await(probe, probePatience); err == nil && !offersOnlyOlder(c.Greeting) {
		return nil
	}
	c.Version = legacyVersion
	c.Greeting, err = c.Request(jsonrpc.Initialize, `"protocolVersion":"`+legacyVersion+`","capabilities":{},"clientInfo":`+identity())
	if err == nil {
		c.Version = gjson.Get(c.Greeting, "protocolVersion").Str
		c.server.Put(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
		return nil
	}
	// A server that speaks only the new protocol may just have been slow to start.
	if greeting, late := await(probe, 10*time.Millisecond); late == nil {
		c.Version, c.Greeting, err = modernVersion, greeting, nil
	}
	return err
}

// offersOnlyOlder reports whether a server that answers the probe still needs initialize, as
// the Go SDK's does when it keeps HTTP sessions.
func offersOnlyOlder(discovery string) bool {
	versions := gjson.Get(discovery, "supportedVersions")
	return versions.Exists() && !versions.Get(`#(=="`+modernVersion+`")`).Exists()
}

// List returns the items of a list, from all of its pages.
func (c *Client) List(method string) ([]gjson.Result, error) {
	var items []gjson.Result
	members := ""
	for range maxPages {
		page, err := c.Request(method, members)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		items = append(items, gjson.Get(page, wrapper.ItemsOf(method)).Array()...)
		cursor := gjson.Get(page, "nextCursor")
		if cursor.Str == "" {
			return items, nil
		}
		members = `"cursor":` + cursor.Raw
	}
	return nil, fmt.Errorf("%s has more pages than the limit of 1,000", method)
}
