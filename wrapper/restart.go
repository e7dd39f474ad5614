package wrapper

import (
	"errors"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

// replacedGrace is how long calls may go on in a server that has been replaced.
const replacedGrace = 2 * time.Second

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
	l := s.wake("a restart")
	l.restart = true
	s.mu.Unlock()
	within(limit, l.prepared)
	s.mu.Lock()
	if !l.ready {
		s.end(l, l.notReady(limit.String()))
		s.cfg.Log.Printf("the restart failed: %v", l.cause)
		return Changes{}, l.cause
	}

	s.failures = failures{}
	before := s.restarted
	if given := s.given[tools.method]; before == nil && given != nil {
		before = given.pages
	}
	s.restarted = l.lists[tools.method]
	for _, list := range allLists {
		if list.method != jsonrpc.ListTemplates {
			s.announce(list)
		}
	}
	return tools.compare(before, s.restarted), nil
}
