package port

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

const (
	// maxUnread and maxUnheard bound, in bytes, the notifications that wait for a caller who is
	// not reading, and for one who has no GET stream open. The oldest are dropped.
	maxUnread  = jsonrpc.MaxMessage
	maxUnheard = 1 << 20
	// keepAlive is the longest silence on a response. Clients give up on one that is slow to start.
	keepAlive = 15 * time.Second
	writeWait = time.Minute
)

// stream is a queue of messages for an HTTP response.
type stream struct {
	events bool // the caller takes an event stream, and so more than answers
	limit  int
	stir   chan struct{}

	mu      sync.Mutex
	lines   []string
	size    int
	answers []string
	settled int // answered or cancelled requests
}

func newStream(events bool, limit int) *stream {
	return &stream{events: events, limit: limit, stir: make(chan struct{}, 1)}
}

// put queues a question or notification.
func (s *stream) put(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.size += len(line); s.size > s.limit && len(s.lines) > 0; s.lines = s.lines[1:] {
		s.size -= len(s.lines[0])
	}
	s.lines = append(s.lines, line)
	s.signal()
}

// settle queues a request's answer, which is empty if it was cancelled.
func (s *stream) settle(answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled++; answer != "" {
		s.answers = append(s.answers, answer)
	}
	s.signal()
}

func (s *stream) signal() {
	select {
	case s.stir <- struct{}{}:
	default:
	}
}

// take empties the queue. Answers stay until all that are owed have been settled.
func (s *stream) take(owed int) (lines, answers []string, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, s.lines, s.size = s.lines, nil, 0
	if s.settled == owed {
		return lines, s.answers, true
	}
	return lines, nil, false
}

// response is the answer to one HTTP request. It becomes an event stream only if it must.
type response struct {
	http.ResponseWriter
	streaming bool
}

// endless is what a GET stream is owed.
const endless = -1

// follow writes a stream's questions and notifications until its owed answers are there, and returns
// those. It reports false if the caller or the session went first.
func (w *response) follow(r *http.Request, s *session, from *stream, owed int) ([]string, bool) {
	silence := time.NewTicker(keepAlive)
	defer silence.Stop()
	for over := false; ; {
		lines, answers, done := from.take(owed)
		if len(lines) > 0 {
			w.events(lines...)
		}
		if done || over {
			return answers, done
		}
		select {
		case <-from.stir:
		case <-silence.C:
			if from.events {
				w.write(": keep-alive\n\n")
			}
		case <-s.ended:
			over = true
		case <-r.Context().Done():
			return nil, false
		}
	}
}

func (w *response) events(lines ...string) {
	parts := make([]string, 0, 3*len(lines))
	for _, line := range lines {
		parts = append(parts, "event: message\ndata: ", line, "\n")
	}
	w.write(parts...)
}

// write sends part of an event stream. A failure ends the request's context.
func (w *response) write(parts ...string) {
	if !w.streaming {
		w.streaming = true
		w.Header().Set("Content-Type", remote.TypeEvents)
		w.Header().Set("Cache-Control", "no-cache")
	}
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeWait))
	for _, part := range parts {
		_, _ = io.WriteString(w.ResponseWriter, part)
	}
	_ = control.Flush()
}

// finish sends the last message, with a status if none has been sent yet.
func (w *response) finish(status int, line string) {
	if w.streaming {
		w.events(line)
		return
	}
	w.Header().Set("Content-Type", remote.TypeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(line)))
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeWait))
	w.WriteHeader(status)
	_, _ = io.WriteString(w.ResponseWriter, line)
}

// refuse answers with an error of the port's own. The id is empty if there is none.
func (w *response) refuse(status int, id string, code int, message string) {
	w.finish(status, jsonrpc.NewError(cmp.Or(id, "null"), code, "lazymcp: "+message))
}
