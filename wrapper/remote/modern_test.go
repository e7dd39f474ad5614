package remote_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

// addMirroringTool adds a tool whose headers the SDK checks against the body.
func addMirroringTool(b *bridge) {
	b.MCP.AddTool(&mcp.Tool{Name: "where", InputSchema: json.RawMessage(`{"type":"object","properties":{
		"text":{"type":"string","x-mcp-header":"Region"},
		"a.b":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"on":{"type":"boolean","x-mcp-header":"On"}}}}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "here"}}}, nil
		})
}

func TestRequestsAreMirroredInHeaders(t *testing.T) {
	b := newBridge(t, webtest.Modern)
	addMirroringTool(b)
	b.open().Close()
	c := b.open()
	// The examples of the specification.
	for text, want := range map[string]string{
		"us-west1": "us-west1", "Hello, 世界": "=?base64?SGVsbG8sIOS4lueVjA==?=", " padded ": "=?base64?IHBhZGRlZCA=?=",
		"line1\nline2": "=?base64?bGluZTEKbGluZTI=?=", "=?base64?literal?=": "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
	} {
		sent := len(b.Requests(call))
		testkit.Equal(t, c.Call("where", text), "here")
		b.Want(call, sent+1)
		testkit.Equal(t, b.Await(call, sent+1).Header.Get("Mcp-Param-Region"), want)
	}
	c.Result(call, `"name":"where","arguments":{"text":null,"a.b":{"n":42.0,"on":false}}`)
	h := b.Await(call, 6).Header
	testkit.Equal(t, strings.Join([]string{h.Get("Mcp-Param-N"), h.Get("Mcp-Param-On"), h.Get("Mcp-Name"), h.Get("Mcp-Method")}, " "), "42 false where tools/call")
	testkit.Equal(t, h["Mcp-Param-Region"] == nil, true)

	c.Request("resources/read", `"uri":"sdk://é"`)
	testkit.Equal(t, b.Await("resources/read", 1).Header.Get("Mcp-Name"), "=?base64?c2RrOi8vw6k=?=")
	c.Close()
	for _, r := range b.Requests("") {
		testkit.Equal(t, r.Method+" "+r.Header.Get(remote.HeaderVersion)+r.Header.Get(remote.HeaderSession), "POST 2026-07-28")
	}
}

func TestACallWithMissingHeadersIsRetriedOnceAfterListing(t *testing.T) {
	b := newBridge(t, webtest.Modern)
	c := b.open()
	echoes(t, c)
	addMirroringTool(b) // on the last page
	testkit.Equal(t, c.Call("where", "north"), "here")
	b.Want(call, 3)

	b.Handle(call, webtest.Status(http.StatusBadRequest, jsonrpc.NewError("null", remote.CodeHeaderMismatch, "never right")))
	c.Refused("where", "north", "never right")
	b.Want(call, 5)
	c.WantNothingMore()
}

func TestToolsWithInvalidAnnotationsAreLeftOut(t *testing.T) {
	b := newBridge(t, webtest.Modern)
	var tools []string
	for _, tool := range [][2]string{
		{"valid", `"x-mcp-header":{"type":"string"},"a":{"type":["string","null"],"x-mcp-header":"A","default":{"x-mcp-header":1}}`},
		{"empty", `"a":{"type":"string","x-mcp-header":""}`},
		{"break", `"a":{"type":"string","x-mcp-header":"A\r\nB"}`},
		{"number", `"a":{"type":"number","x-mcp-header":"A"}`},
		{"twice", `"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}`},
		{"items", `"a":{"type":"array","items":{"type":"string","x-mcp-header":"A"}}`},
		{"oneOf", `"a":{"oneOf":[{"properties":{"b":{"type":"string","x-mcp-header":"A"}}}]}`},
		{"plain", ``},
	} {
		tools = append(tools, `{"name":"`+tool[0]+`","inputSchema":{"type":"object","properties":{`+tool[1]+`}}}`)
	}
	b.Handle(jsonrpc.ListTools, func(w webtest.Reply, r webtest.Request) {
		w.Stream(webtest.Event(jsonrpc.NewResult(r.Message.ID, `{"tools":[`+strings.Join(tools, ",")+`]}`)))
	})
	testkit.Equal(t, strings.Join(b.open().Tools(), " "), "valid plain")
	testkit.Contains(t, mcptest.Log(b.home, "web"), `the tool "twice" is left out`)
}

func TestModernStreamsAreNotResumed(t *testing.T) {
	b := newBridge(t, webtest.Modern)
	c := b.open()
	b.Once(call, func(w webtest.Reply, _ webtest.Request) { w.Stream("id: 1\ndata:\n\n") })
	c.Refused("echo", "", "dropped")
	b.Want(http.MethodGet, 0)
}

func TestAListenHearsOfChangesOnceTheServerIsAwake(t *testing.T) {
	b := newBridge(t, webtest.Modern)
	b.open().Close()
	c := b.open()
	id := c.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true}`)
	c.Next(jsonrpc.Acknowledged)
	b.Want(jsonrpc.Listen, 0)
	b.Once(jsonrpc.Listen, func(w webtest.Reply, r webtest.Request) {
		<-b.Await(call, 1).Context().Done()
		w.Stream(webtest.Event(wrapper.ListChange(r.Message, jsonrpc.ToolsChanged)))
	})
	echoes(t, c)
	testkit.Equal(t, c.Next(jsonrpc.ToolsChanged).Param(jsonrpc.MetaSubscription).Raw, id)
	mcptest.WantError(t, c.Reply(id), "dropped")
}
