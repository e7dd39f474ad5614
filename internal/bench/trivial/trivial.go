// Package trivial is the benchmark's MCP server. It does next to nothing, so that what
// is measured is whatever stands in front of it.
package trivial

import (
	"strconv"
	"strings"
	"sync"

	"lazymcp/wrapper/jsonrpc"
)

// The tools that the benchmark calls.
const (
	Small = "tool_0" // answers "pong"
	Large = "tool_1" // answers with LargeSize bytes of text
)

// What the server says about itself, and about each tool.
const (
	Capabilities = `{"tools":{}}`
	Info         = `{"name":"trivial","version":"1"}`
	Description  = twice + twice + twice + twice
	Schema       = `{"type":"object","properties":{"query":{"type":"string","description":"What to look for."},` +
		`"limit":{"type":"integer","description":"How many results to return."}}}`

	twice = "Says what the tool is for. Says what the tool is for. "
)

// Name names a tool.
func Name(i int) string { return "tool_" + strconv.Itoa(i) }

// LargeSize is the length of Large's text.
const LargeSize = 4 << 20

var largeResult = sync.OnceValue(func() string {
	// Real text has escapes, which cost a parser more than plain letters do.
	const line = `The quick brown fox jumps over the lazy dog, and says \"hi\".  \n`
	return `{"content":[{"type":"text","text":"pong` + strings.Repeat(line, LargeSize/len(line)+1) + `"}]}`
})

// Server has this many tools.
type Server int

// Answer appends the response to a request. Other messages get none.
func (s Server) Answer(out []byte, m jsonrpc.Message) []byte {
	if m.Kind != jsonrpc.Request {
		return out
	}
	var result string
	switch m.Method {
	case jsonrpc.Initialize:
		result = `{"protocolVersion":` + m.Param("protocolVersion").Raw + `,"capabilities":` + Capabilities + `,"serverInfo":` + Info + `}`
	case jsonrpc.Ping:
		result = `{}`
	case jsonrpc.ListTools:
		result = s.tools()
	case jsonrpc.CallTool:
		result = `{"content":[{"type":"text","text":"pong"}]}`
		if m.Param("name").Str == Large {
			result = largeResult()
		}
	default:
		return append(out, jsonrpc.NewError(m.ID, -32601, "method not found")...)
	}
	for _, part := range [...]string{`{"jsonrpc":"2.0","id":`, m.ID, `,"result":`, result, "}\n"} {
		out = append(out, part...)
	}
	return out
}

func (s Server) tools() string {
	tools := make([]string, s)
	for i := range tools {
		tools[i] = `{"name":"` + Name(i) + `","description":"` + Description + `","inputSchema":` + Schema + `}`
	}
	return `{"tools":[` + strings.Join(tools, ",") + `]}`
}
