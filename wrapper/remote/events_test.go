package remote

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// plainEvents is the algorithm of the HTML standard, without regard for cost.
func plainEvents(text string) (events []string, lastID string) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, byteOrderMark)), "\n")
	var name, id string
	var data []string
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if joined := strings.Join(data, " "); joined != "" {
				events = append(events, name+"|"+joined+"\n")
			}
			name, data, lastID = "", nil, id
		case field == "data":
			data = append(data, value)
		case field == "event":
			name = value
		case field == "id" && !strings.ContainsFunc(value, isControl):
			id = value
		}
	}
	return events, lastID
}

func FuzzReadEvents(f *testing.F) {
	f.Add("\ufeffdata: a\r\ndata:b\r\n\r\n: comment\rid: 1\revent: x\rdata\rdata:  c\r\rid: 2\ndata: cut")
	f.Add("id: a\x00\nretry: 99999999999999999999\ndata:\n\n\r\n\n\rid\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, wantID := plainEvents(text)
		for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			var at cursor
			err := readEvents(body, &at, func(name, line string) { got = append(got, name+"|"+line) })
			if err != nil || !slices.Equal(got, want) || at.lastID != wantID {
				t.Fatalf("got %q after %q (%v), want %q after %q", got, at.lastID, err, want, wantID)
			}
		}
	})
}

func TestAnEventOverTheLimitIsRefused(t *testing.T) {
	chunk := strings.Repeat("x", 1<<20)
	for _, part := range []string{chunk, chunk + "\ndata: "} {
		parts := []io.Reader{strings.NewReader("data: ")}
		for range 65 {
			parts = append(parts, strings.NewReader(part))
		}
		if err := readEvents(io.MultiReader(parts...), new(cursor), nil); !errors.Is(err, jsonrpc.ErrTooLarge) {
			t.Fatalf("got %v", err)
		}
	}
}

func FuzzHeaderValues(f *testing.F) {
	f.Add("=?base64?=")
	f.Add(" a\r\nB: é")
	f.Add(`{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if value := encodeValue(text); decodeValue(value) != text || strings.ContainsFunc(value, isControl) {
			t.Fatalf("%q is sent as %q", text, value)
		}
		params, _ := mirrored(gjson.Parse(text))
		if slices.ContainsFunc(params, func(p param) bool { return !isToken(p.header) }) {
			t.Fatalf("%q has the headers %v", text, params)
		}
	})
}
