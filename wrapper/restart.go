package wrapper

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// replacedGrace is how long calls may go on in a server that has been replaced.
const replacedGrace = 2 * time.Second

// Overlay is what a front end that restarts the server adds to it.
type Overlay interface {
	// Takes reports whether a request is for the overlay.
	Takes(request jsonrpc.Message) bool
	// Answer returns the response to such a request. It may block, and call Restart.
	Answer(request jsonrpc.Message) string
	// Amend returns the response to a handshake or list request. It must not block.
	// With down, the reply is an error because there is no server.
	Amend(request, reply jsonrpc.Message, down bool) string
	// Advice is added to the errors that requests get while there is no server.
	Advice() string
}

// overlay reports whether it has dealt with a request.
func (s *Session) overlay(r *request, m jsonrpc.Message) bool {
	switch {
	case isHandshake(m.Method) || IsList(m.Method):
		r.msg = m.Clone()
	case m.Method == jsonrpc.Listen && ListensOnlyToLists(m):
		// A restart can change any list, whatever this server says of its own.
		const all = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"listChanged":true}}`
		s.openListen(r, m, gjson.Parse(all)).own = true
		if l := s.link; l != nil && l.ready {
			s.resume(l, new(int))
		}
		return true
	case s.cfg.Overlay.Takes(m):
		m = m.Clone()
		s.hello.introduce(m)
		go func() {
			line := s.cfg.Overlay.Answer(m)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.answer(r, line)
		}()
		return true
	}
	return false
}

// Restart starts a new server beside the current one, and swaps them once the new one has
// been told everything that the client set up. If it fails, or takes longer than limit,
// the current one is untouched. It returns how the tools changed.
func (s *Session) Restart(limit time.Duration) (Changes, error) {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	tools, _ := listFor(jsonrpc.ListTools)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return Changes{}, errors.New("the client session ended")
	}
	var before []string
	if given := s.given[tools.Method]; given != nil {
		before = given.pages
	} else if old := s.link; old != nil && old.ready {
		s.fetch(old, s.listRequest(tools.Method), func(_ jsonrpc.Message, pages []string) { before = pages })
	}
	l := s.wake("a restart")
	l.restart = true
	s.mu.Unlock()
	within(limit, l.prepared)
	s.mu.Lock()
	if !l.ready || l.over {
		s.end(l, l.notReady(limit.String()))
		s.cfg.Log.Printf("the restart failed: %v", l.cause)
		return Changes{}, l.cause
	}

	s.failures = failures{}
	// The answer to the restart tells the client what has changed, so the next one starts from here.
	s.give(tools.Method, l.lists[tools.Method])
	for _, list := range Lists {
		if list.Method != jsonrpc.ListTemplates {
			s.announce(list)
		}
	}
	return tools.compare(before, l.lists[tools.Method]), nil
}
