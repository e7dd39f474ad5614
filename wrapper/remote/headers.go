package remote

import (
	"encoding/base64"
	"net/http"
	"strings"

	"lazymcp/wrapper/jsonrpc"
)

// The headers and media types of Streamable HTTP.
const (
	HeaderSession   = "Mcp-Session-Id"
	HeaderVersion   = "Mcp-Protocol-Version"
	HeaderLastEvent = "Last-Event-Id"
	HeaderMethod    = "Mcp-Method"
	HeaderName      = "Mcp-Name"
	HeaderParam     = "Mcp-Param-"

	TypeJSON   = "application/json"
	TypeEvents = "text/event-stream"
)

// CodeHeaderMismatch is the error for a request whose headers do not mirror its body.
const CodeHeaderMismatch = -32020

// MediaType returns a message's Content-Type without its parameters.
func MediaType(h http.Header) string {
	kind, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

// mirror sets the headers that repeat a message's body, from 2026-07-28 on.
func mirror(h http.Header, m jsonrpc.Message, version string) {
	h.Set(HeaderVersion, version)
	h.Set(HeaderMethod, encodeValue(m.Method))
	var name string
	switch m.Method {
	case jsonrpc.CallTool, jsonrpc.GetPrompt:
		name = "name"
	case jsonrpc.ReadResource:
		name = "uri"
	case jsonrpc.GetTask, jsonrpc.CancelTask, jsonrpc.UpdateTask:
		name = "taskId"
	default:
		return
	}
	h.Set(HeaderName, encodeValue(m.Param(name).Str))
}

// Mismatch returns a standard header of a request that does not mirror its body, if there is one.
func Mismatch(h http.Header, m jsonrpc.Message, version string) string {
	want := http.Header{}
	mirror(want, m, version)
	for _, name := range [...]string{HeaderVersion, HeaderMethod, HeaderName} {
		if want[name] != nil && decodeValue(h.Get(name)) != decodeValue(want.Get(name)) {
			return name
		}
	}
	return ""
}

const sentinelStart, sentinelEnd = "=?base64?", "?="

// encodeValue returns text as a header can carry it.
func encodeValue(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(text) != text ||
		strings.HasPrefix(text, sentinelStart) && strings.HasSuffix(text, sentinelEnd) {
		return sentinelStart + base64.StdEncoding.EncodeToString([]byte(text)) + sentinelEnd
	}
	return text
}

func decodeValue(value string) string {
	inner, starts := strings.CutPrefix(value, sentinelStart)
	if inner, ends := strings.CutSuffix(inner, sentinelEnd); starts && ends {
		if text, err := base64.StdEncoding.DecodeString(inner); err == nil {
			return string(text)
		}
	}
	return value
}

// isToken reports whether text may be a header's name.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// isControl reports whether a header's value may not hold a character.
func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
