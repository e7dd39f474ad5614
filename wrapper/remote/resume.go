package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

const (
	// firstPause is the wait before a stream is opened again, unless the server names one.
	firstPause = 100 * time.Millisecond
	maxPause   = 30 * time.Second
	// maxFruitless is how many connections in a row may bring nothing.
	maxFruitless = 3
	// quietEnough is how long a silent stream must last to show that it works.
	quietEnough = 10 * time.Second
	// listenWait is how long the handshake waits for the GET stream. Servers speak on it as soon
	// as they are initialized, but some send its headers only with its first event.
	listenWait = 250 * time.Millisecond
)

var errNoStream = errors.New("the answer to GET is no event stream")

// stream is an event stream over all of its connections.
type stream struct {
	cursor
	fruitless int
}

// read reads one connection to its end.
func (s *stream) read(response *http.Response, visit func(event, line string)) error {
	defer func() { _ = response.Body.Close() }()
	heard, began := s.heard, time.Now()
	err := readEvents(response.Body, &s.cursor, visit)
	if s.heard > heard || time.Since(began) > quietEnough {
		s.fruitless = 0
	}
	return err
}

// pause waits before the next connection, and reports whether that is still wanted.
func (s *stream) pause(ctx context.Context) bool {
	backoff := min(firstPause<<min(s.fruitless, 10), maxPause)
	if s.fruitless == 0 {
		backoff = cmp.Or(s.retry, backoff)
	}
	s.fruitless++
	waitUpTo(ctx, max(backoff, s.retry), nil)
	return ctx.Err() == nil
}

// get opens an event stream, after lastID if there is one.
func (c *connection) get(ctx context.Context, session remoteSession, lastID string) (*http.Response, error) {
	r := session.label(c.request(ctx, http.MethodGet, c.url, ""))
	if lastID != "" {
		r.Header.Set(HeaderLastEvent, lastID)
	}
	response, err := c.do(r)
	if err == nil && MediaType(response.Header) != TypeEvents {
		_ = response.Body.Close()
		return nil, errNoStream
	}
	return response, err
}

// follow reads a request's stream until its answer, resuming it where the server allows that.
func (c *call) follow(response *http.Response) error {
	var s stream
	visit := func(event, line string) {
		if isMessage(event) {
			c.receive(line)
		}
		if c.done && c.linger == nil {
			c.linger = time.AfterFunc(lingerAfterAnswer, c.cancel)
		}
	}
	err := s.read(response, visit)
	for !c.done && c.version == "" && s.lastID != "" && s.fruitless < maxFruitless && !errors.Is(err, jsonrpc.ErrTooLarge) && s.pause(c.ctx) {
		resumed, failure := c.u.get(c.ctx, c.session, s.lastID) //nolint:bodyclose // read closes it
		if failure == nil {
			err = s.read(resumed, visit)
		} else if rejected, ok := errors.AsType[*StatusError](failure); ok && rejected.Status/100 != 5 {
			// Not wrapped: whatever the status, the server may have acted on the request.
			return c.u.dropped(fmt.Errorf("resuming it failed with %s", brief(failure)))
		}
	}
	if c.done {
		return nil
	}
	return c.u.dropped(err)
}

// listen keeps a session's GET stream open. It is optional, so no failure of it ends the session.
func (u *streamable) listen(session remoteSession) {
	tried := make(chan struct{})
	go func() {
		var s stream
		response, err := u.get(u.ctx, session, "") //nolint:bodyclose // read closes it
		close(tried)
		for {
			rejected, ok := errors.AsType[*StatusError](err)
			switch {
			case err == nil:
				if errors.Is(s.read(response, u.relay), jsonrpc.ErrTooLarge) {
					s.lastID = "" // or it would come again
				}
			case errors.Is(err, errNoStream), ok && rejected.Status == http.StatusMethodNotAllowed:
				return
			case ok && rejected.Status < http.StatusInternalServerError && s.fruitless >= maxFruitless:
				u.cfg.Log.Printf("going on without the server's own stream: %s", brief(err))
				return
			case ok && rejected.Status == http.StatusBadRequest:
				s.lastID = ""
			}
			if !s.pause(u.ctx) {
				return
			}
			response, err = u.get(u.ctx, session, s.lastID) //nolint:bodyclose // as above
		}
	}()
	waitUpTo(u.ctx, listenWait, tried)
}
