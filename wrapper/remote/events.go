package remote

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

const byteOrderMark = "\ufeff"

// cursor is what an event stream has said about how to resume it.
type cursor struct {
	lastID string
	retry  time.Duration
	heard  int // events and retry fields so far, which tells a poll from a dead end
}

// readEvents reads server-sent events to the end of the body, and returns nil there.
// Each event's data is given as a line.
func readEvents(body io.Reader, at *cursor, visit func(name, line string)) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, jsonrpc.MaxMessage+len("data: \r\n"))
	lines.Split(new(lineSplitter).split)
	var name string
	var data []byte
	id := at.lastID
	for first := true; lines.Scan(); first = false {
		line := lines.Bytes()
		if first {
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		}
		if len(line) == 0 {
			// An id counts only once its event is whole, or a resumed stream would skip that event.
			if len(data) > 1 || id != at.lastID {
				at.lastID, at.heard = id, at.heard+1
			}
			if len(data) > 1 {
				data[len(data)-1] = '\n'
				visit(name, view(data))
			}
			name, data = "", nil
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			if len(data)+len(value) > jsonrpc.MaxMessage {
				return jsonrpc.ErrTooLarge
			}
			// In JSON a line break can only stand between tokens, where a blank does as well.
			data = append(append(slices.Grow(data, len(value)+1), value...), ' ')
		case "event":
			name = string(value)
		case "id":
			if !bytes.ContainsFunc(value, isControl) {
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 64); err == nil {
				at.retry, at.heard = time.Duration(min(ms, math.MaxInt32))*time.Millisecond, at.heard+1
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return jsonrpc.ErrTooLarge
	}
	return lines.Err()
}

// isMessage reports whether an event's name is that of a JSON-RPC message.
func isMessage(event string) bool { return event == "" || event == "message" }

// lineSplitter ends lines at CR, LF or CRLF, and looks at each byte of a long line once.
type lineSplitter struct {
	searched int
	afterCR  bool
}

func (s *lineSplitter) split(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, s.searched)
	fresh := data[from:]
	end := bytes.IndexByte(fresh, '\n')
	if end >= 0 {
		fresh = fresh[:end]
	}
	if cr := bytes.IndexByte(fresh, '\r'); cr >= 0 {
		end = cr
	}
	if end < 0 {
		s.searched = len(data)
		return 0, nil, nil
	}
	end += from
	s.searched, s.afterCR = 0, data[end] == '\r'
	return end + 1, data[start:end], nil
}
