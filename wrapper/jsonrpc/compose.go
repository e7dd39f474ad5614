package jsonrpc

import (
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"
)

// Error codes of JSON-RPC and MCP.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeUnsupportedVersion = -32022
)

// Quote returns s as a JSON string.
func Quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

// NewRequest returns a request line. The id and params are raw JSON; params may be empty.
func NewRequest(id, method, params string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,` + call(method, params)
}

// NewNotification returns a notification line. The params are raw JSON, or empty.
func NewNotification(method, params string) string {
	return `{"jsonrpc":"2.0",` + call(method, params)
}

func call(method, params string) string {
	if params == "" {
		return `"method":` + Quote(method) + "}\n"
	}
	return `"method":` + Quote(method) + `,"params":` + params + "}\n"
}

// NewResult returns a response line. The id and result are raw JSON.
func NewResult(id, result string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + result + "}\n"
}

// NewError returns an error response line for a raw id.
func NewError(id string, code int, message string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"error":{"code":` + strconv.Itoa(code) + `,"message":` + Quote(message) + "}}\n"
}

// NewCancellation returns the notification that cancels the request with a raw id.
func NewCancellation(id, reason string) string {
	return NewNotification(Cancelled, `{"requestId":`+id+`,"reason":`+Quote(reason)+`}`)
}

// Rejection returns the error response to a client's line that is no message.
func (m Message) Rejection() string {
	if m.ID == "" {
		return NewError("null", CodeParse, "lazymcp: this line is not a JSON-RPC 2.0 message")
	}
	return NewError(m.ID, CodeInvalidRequest, "lazymcp: this is not a JSON-RPC 2.0 message")
}

// Duplicate returns the error response to a client's request whose id is taken.
func (m Message) Duplicate() string {
	return NewError(m.ID, CodeInvalidRequest, "lazymcp: a request with this id is still open")
}

// Replace returns text with the value at a gjson path replaced by raw JSON, and
// every other byte as it was. Without such a value, text is returned unchanged.
func Replace(text, path, raw string) string {
	old := gjson.Get(text, path)
	if old.Index == 0 {
		return text
	}
	return text[:old.Index] + raw + text[old.Index+len(old.Raw):]
}

// canonical returns raw JSON with sorted keys and no blanks, for comparing.
func canonical(raw string) string {
	// The check also bounds the depth that sorting recurses to.
	if !json.Valid([]byte(raw)) {
		return raw
	}
	return gjson.Get(raw, `@pretty:{"sortKeys":true,"indent":""}|@ugly`).Raw
}

// Equal reports whether two raw values differ at most in key order and blanks.
func Equal(a, b string) bool { return a == b || canonical(a) == canonical(b) }

// SameID compares ids by value. Peers re-encode them: escapes change, and JavaScript
// rounds integers past 2^53.
func SameID(a, b string) bool {
	x, y := gjson.Parse(a), gjson.Parse(b)
	return x.Type == y.Type && x.Str == y.Str && x.Num == y.Num
}
