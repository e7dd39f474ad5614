package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

const (
	// lingerAfterAnswer is how long a stream may stay open after its answer. One that ends
	// by itself leaves its connection for the next request.
	lingerAfterAnswer = time.Second
	// CodeRejected is what servers of the older protocol give for a request outside a session.
	CodeRejected = -32000
)

// call is one request, from its POST to its one answer.
type call struct {
	u       *streamable
	msg     jsonrpc.Message
	session remoteSession
	version string // empty before 2026-07-28

	ctx      context.Context
	cancel   context.CancelFunc
	wrote    sync.Once
	written  chan struct{}
	answered chan struct{}

	done    bool // it has its answer
	linger  *time.Timer
	private func(jsonrpc.Message) // takes the answer in place of the session
}

func (u *streamable) newCall(ctx context.Context, m jsonrpc.Message, session remoteSession, version string) *call {
	c := &call{u: u, msg: m, session: session, version: version, written: make(chan struct{}), answered: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

// ownID returns an id for a request of the bridge's own.
func ownID() string { return `"lazymcp-` + rand.Text() + `"` }

func (c *call) run() {
	defer c.cancel()
	err := c.exchange()
	// The server has not acted on a call whose headers it rejects, and its schema says which it wants.
	if rejected, ok := errors.AsType[*StatusError](err); ok && c.version != "" && c.msg.Method == jsonrpc.CallTool &&
		rejected.Status == http.StatusBadRequest && gjson.Get(rejected.reply.Error, "code").Int() == CodeHeaderMismatch {
		c.relist()
		err = c.exchange()
	}
	if c.linger != nil {
		c.linger.Stop()
	}
	if !c.done && c.ctx.Err() == nil {
		c.fail(err)
	}
}

// exchange posts the request and reads what comes back. Its error matters only if there was no answer.
func (c *call) exchange() error {
	u := c.u
	ctx := httptrace.WithClientTrace(c.ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
		c.wrote.Do(func() { close(c.written) })
	}})
	r := c.session.label(u.request(ctx, http.MethodPost, u.url, c.msg.Line))
	if c.version != "" {
		if mirror(r.Header, c.msg, c.version); c.msg.Method == jsonrpc.CallTool {
			u.tools.mirror(r.Header, c.msg)
		}
	}
	response, err := u.do(r)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if id := response.Header.Get(HeaderSession); c.msg.Method == jsonrpc.Initialize && id != "" {
		c.session.id = id
		u.adopt(c.session)
	}
	kind := MediaType(response.Header)
	if kind == TypeEvents {
		return c.follow(response)
	}
	line, err := ReadMessage(response.Body, response.ContentLength)
	if err != nil {
		return u.dropped(err)
	}
	if c.receive(line); c.done {
		return nil
	}
	return fmt.Errorf("%s answered %d with no JSON-RPC response (content type %.40q); check that the URL is its MCP endpoint",
		u.peer(), response.StatusCode, kind)
}

// receive takes the messages of one line from the request's own stream.
func (c *call) receive(line string) {
	WriteLines(jsonrpc.Handler(func(m jsonrpc.Message) {
		switch {
		case m.Kind == jsonrpc.Response && jsonrpc.SameID(m.ID, c.msg.ID):
			c.answer(m)
		case m.Kind == jsonrpc.Response && m.Error != "" && (m.ID == "" || m.ID == "null"):
			c.answer(c.withError(m.Error))
		case m.Kind == jsonrpc.Invalid, m.Kind == jsonrpc.Response, isNotice(m.Method):
			// Some servers replay the answers of other streams when one is resumed.
		case c.u.hooks.Relate:
			c.u.emit(jsonrpc.NewNotification(NoticeRelated, `{"requestId":`+c.msg.ID+`}`) + m.Line + jsonrpc.NewNotification(NoticeRelated, ""))
		default:
			c.u.emit(m.Line)
		}
	}), line)
}

func (c *call) withError(rpcError string) jsonrpc.Message {
	return jsonrpc.Parse(`{"jsonrpc":"2.0","id":` + c.msg.ID + `,"error":` + rpcError + "}\n")
}

func (c *call) answer(m jsonrpc.Message) {
	line := m.Line
	switch {
	case c.done:
		return
	case m.Error != "":
	case c.msg.Method == jsonrpc.Initialize && c.session.version == "":
		c.session.version = strings.Clone(gjson.Get(m.Result, "protocolVersion").Str)
		c.u.adopt(c.session)
		c.u.listen(c.session)
	case c.msg.Method == jsonrpc.ListTools && c.version != "":
		line = c.u.tools.learn(m)
	default:
		line = c.u.reportLoss(m)
	}
	c.finish(line)
}

// finish sends the lines that end the call.
func (c *call) finish(lines string) {
	c.done = true
	if c.private != nil {
		c.private(jsonrpc.Parse(lines))
	} else {
		c.u.emit(lines)
	}
	close(c.answered)
}

// fail answers a request that got no answer in a successful response.
func (c *call) fail(err error) {
	u := c.u
	rejected, ok := errors.AsType[*StatusError](err)
	switch {
	case !ok || !rejected.isVerdict():
		c.finish(u.failure(c.msg, err))
	case u.isForgotten(c.session, rejected) && c.msg.Method != jsonrpc.Initialize:
		if rejected.Status == http.StatusNotFound {
			c.finish(u.forgotten(c.msg, err))
		} else {
			// Only 404 is sure to mean that nothing was done.
			c.finish(u.forgotten(jsonrpc.Message{}, err) + u.failure(c.msg, fmt.Errorf("%w; it has forgotten the session, and the next request opens a new one", err)))
		}
	case rejected.reply.Error != "" && (c.version != "" || jsonrpc.SameID(rejected.reply.ID, c.msg.ID)):
		c.finish(c.withError(rejected.reply.Error).Line)
	case c.msg.Method == jsonrpc.Discover:
		// This is how an older server refuses the probe. The engine believes it once initialize succeeds.
		c.finish(jsonrpc.NewError(c.msg.ID, CodeRejected, u.cfg.ErrorPrefix()+err.Error()))
	case c.msg.Method == jsonrpc.Initialize && (rejected.Status == http.StatusNotFound || rejected.Status == http.StatusMethodNotAllowed):
		c.finish(u.failure(c.msg, fmt.Errorf(`%w; check the URL, and for a server of the old HTTP+SSE transport set the protocol to "sse"`, err)))
	default:
		c.finish(u.failure(c.msg, err))
	}
}

// relist reads the tools' schemas afresh.
func (c *call) relist() {
	meta := `"_meta":` + c.msg.Param("_meta").Raw
	params := "{" + meta + "}"
	for range wrapper.MaxPages {
		list := c.u.newCall(c.ctx, jsonrpc.Parse(jsonrpc.NewRequest(ownID(), jsonrpc.ListTools, params)), c.session, c.version)
		params = ""
		list.private = func(reply jsonrpc.Message) {
			if next := gjson.Get(reply.Result, "nextCursor"); next.Str != "" {
				params = `{"cursor":` + next.Raw + "," + meta + "}"
			}
		}
		if list.run(); params == "" {
			return
		}
	}
}
