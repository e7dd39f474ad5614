// Package jsonrpc reads the envelopes of JSON-RPC messages and moves them as lines.
// It never decodes or re-encodes a body.
//
// Messages travel through io.Writers, and every Write holds one or more whole lines.
package jsonrpc

import (
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Kind says what a line is.
type Kind uint8

// The kinds of line.
const (
	Invalid Kind = iota
	Request
	Notification
	Response
	Batch
)

// Message is a view of one line. Apart from Method, its fields are raw JSON, empty
// when absent, and share the line's memory: Clone what outlives a Write.
type Message struct {
	Kind   Kind
	Line   string // ends with a newline
	ID     string
	Method string
	Params string
	Result string
	Error  string
	idAt   int
}

// Parse reads the envelope of a line. It does not validate the body.
func Parse(line string) Message {
	m := Message{Line: line}
	text := strings.TrimLeft(line, " \t\r")
	if strings.HasPrefix(text, "[") {
		if isBatch(text) {
			m.Kind = Batch
		}
		return m
	}
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(strings.TrimRight(text, " \t\r\n"), "}") {
		return m
	}
	var version, method bool
	gjson.Result{Type: gjson.JSON, Raw: line}.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "jsonrpc":
			version = true
		case "id":
			m.ID, m.idAt = value.Raw, value.Index
		case "method":
			m.Method, method = own(value.Str), value.Type == gjson.String
		case "params":
			m.Params = value.Raw
		case "result":
			m.Result = value.Raw
		case "error":
			if value.Type != gjson.Null {
				m.Error = value.Raw
			}
		}
		return true
	})
	switch {
	case !version: // a structured log line may well have "method" or "error"
	case method && m.ID != "" && m.ID != "null":
		m.Kind = Request
	case method:
		m.Kind = Notification
	case m.Result != "" || m.Error != "":
		m.Kind = Response
	}
	return m
}

// own copies a method out of its line, for free when it is the usual one.
func own(method string) string {
	if method == CallTool {
		return CallTool
	}
	return strings.Clone(method)
}

// isBatch tells a batch from a log line such as "[info] ready".
func isBatch(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text[1:], " \t"), "{") && gjson.Get(text, "0.jsonrpc").Exists()
}

// Clone returns a message that owns its memory.
func (m Message) Clone() Message { return Parse(strings.Clone(m.Line)) }

// Param looks up a gjson path in the parameters.
func (m Message) Param(path string) gjson.Result { return gjson.Get(m.Params, path) }

// Members returns the messages of a batch.
func (m Message) Members() []Message {
	var members []Message
	gjson.Parse(m.Line).ForEach(func(_, value gjson.Result) bool {
		member := Parse(value.Raw + "\n")
		if member.Kind == Batch {
			member.Kind = Invalid
		}
		members = append(members, member)
		return true
	})
	return members
}

// AroundID returns the line's text before and after the id.
func (m Message) AroundID() (before, after string) {
	return m.Line[:m.idAt], m.Line[m.idAt+len(m.ID):]
}

// WithID returns the line with another raw id.
func (m Message) WithID(id string) string {
	before, after := m.AroundID()
	return before + id + after
}

// Each calls visit for every line of p that is not blank. The messages are views of p.
func Each(p []byte, visit func(Message)) {
	for line := range strings.Lines(unsafe.String(unsafe.SliceData(p), len(p))) {
		if strings.TrimLeft(line, " \t\r\n") != "" {
			visit(Parse(line))
		}
	}
}

// Handler is an io.Writer that visits each message written to it, taking batches apart.
type Handler func(Message)

func (h Handler) Write(p []byte) (int, error) {
	Each(p, func(m Message) {
		if m.Kind != Batch {
			h(m)
			return
		}
		for _, member := range m.Members() {
			h(member)
		}
	})
	return len(p), nil
}
