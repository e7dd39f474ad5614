package wrapper

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

const (
	// StopGrace is how long a server gets at each stage of a stop that nobody is waiting for.
	StopGrace = 2 * time.Second
	// After this many failures in a row, starts are spaced out, from firstBackoff up to maxBackoff.
	backoffAfter = 3
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// maxRetries bounds the starts that one request may cause.
	maxRetries = 3
)

var errNotReady = errors.New("the server was not ready")

// failures is the record of a server that keeps ending before it has served a request.
type failures struct {
	count   int
	retries int
	last    error
	until   time.Time
}

// mayWake returns why the server must not be started now, if there is a reason.
func (s *Session) mayWake() error {
	f := &s.failures
	switch {
	case s.closed:
		return errors.New("the client session ended")
	case s.cfg.Overlay != nil && f.last != nil:
		return fmt.Errorf("%w\n%s", f.last, s.cfg.Overlay.Advice())
	case time.Now().Before(f.until):
		return fmt.Errorf("the server has failed %d times in a row, and is not started again for %v. The last time: %w",
			f.count, time.Until(f.until).Round(100*time.Millisecond), f.last)
	}
	return nil
}

// lose handles a server that has ended, or failed to start, without being told to stop.
func (s *Session) lose(l *link, cause error) {
	if l.over {
		return
	}
	if l != s.link {
		s.end(l, cause)
		return
	}
	if s.retry(l, cause) {
		return
	}
	f := &s.failures
	f.count, f.retries, f.last = f.count+1, 0, cause
	if f.count >= backoffAfter {
		f.until = time.Now().Add(min(firstBackoff<<min(f.count-backoffAfter, 10), maxBackoff))
	}
	if !l.answered && !l.called {
		cause = fmt.Errorf("the server failed to start: %w", cause)
		s.probeKilled = nil // it ends without the probe too
	}
	s.cfg.Log.Printf("lost: %v", cause)
	switch {
	case s.cfg.Overlay != nil:
		cause = fmt.Errorf("%w\n%s", cause, s.cfg.Overlay.Advice())
	case l.called && l.answered && (s.cfg.Policy == Keep || l.kept):
		cause = fmt.Errorf("%w\nThe server's state was lost, and the next request starts it afresh", cause)
		if !slices.ContainsFunc(s.requestsOn(l), func(r *request) bool { return reliesOnState(r.method) }) {
			s.unreported = cause
		}
	}
	s.noteError(cause.Error())
	if s.cfg.Overlay == nil {
		// These were promised events that will now be missed. List changes are made up for at the next wake.
		for id, stream := range s.listens {
			if !stream.listsOnly || !stream.acknowledged {
				s.out.Put(s.errorLine(id, cause))
				delete(s.listens, id)
			}
		}
	}
	s.end(l, cause)
}

// reliesOnState reports whether the answer to a request reaches someone who has to know of a loss of state.
func reliesOnState(method string) bool {
	return !isHandshake(method) && !IsList(method) && method != jsonrpc.SetLevel && method != jsonrpc.Listen && method != "completion/complete"
}

// retry starts over, if the server has been asked nothing but discovery and another way may work.
func (s *Session) retry(l *link, cause error) bool {
	diedOnProbe := l.probed && !l.answered && !s.hello.modern && !errors.Is(cause, errNotReady)
	if l.called || s.failures.retries == maxRetries || !diedOnProbe && !errors.Is(cause, ErrTryAgain) {
		return false
	}
	s.failures.retries++
	if !errors.Is(cause, ErrTryAgain) {
		s.probeKilled = cause
		cause = fmt.Errorf("it ended after server/discover, so it will not be sent that again: %w", cause)
	}
	s.cfg.Log.Printf("starting over: %v", cause)
	s.startOver(l)
	return true
}

// startOver drops a server that holds no state, and routes what it owed afresh.
func (s *Session) startOver(l *link) {
	var again []held
	for _, r := range s.requestsOn(l) {
		if r.msg.Kind == jsonrpc.Request {
			r.link = nil
			again = append(again, held{r.msg, r})
		}
	}
	again, s.held = append(again, s.held...), nil
	s.end(l, errors.New("the server was replaced"))
	s.held = again
	s.release()
}

// renew leaves a remote session that its server has forgotten. A request that the server
// handed back goes to the next session, once.
func (s *Session) renew(l *link, cause error, m jsonrpc.Message) {
	if !l.called {
		s.lose(l, TryAgain(cause))
		return
	}
	r := s.findRequest(l, m.ID)
	again := r != nil && !r.returned
	if again {
		r.link, r.returned = nil, true
		if r.timeout != nil {
			r.timeout.Stop()
		}
	} else if m.Kind == jsonrpc.Request {
		s.response(l, jsonrpc.Parse(s.errorLine(m.ID, cause)))
	}
	if l == s.link {
		s.cfg.Log.Printf("stopping: %v", cause)
		s.drain(l, forever)
	} else {
		s.endIfDrained(l)
	}
	if again {
		s.route(r, m)
	}
}

// goPrivate leaves a shared server.
func (s *Session) goPrivate(l *link, reason string) {
	s.ruleOutSharing(reason)
	if l != s.link {
		return
	}
	if l.called {
		s.drain(l, forever)
	} else {
		s.startOver(l)
	}
}

func (s *Session) ruleOutSharing(reason string) {
	if !s.private {
		s.private = true
		s.explainPrivate(reason)
	}
}

func (s *Session) explainPrivate(reason string) {
	s.cfg.Log.Printf("not shared: %s", reason)
	s.usage.Private = reason
}

// drain lets the current server finish what it has, for up to limit, and gives it nothing new.
func (s *Session) drain(l *link, limit time.Duration) {
	s.link, l.draining = nil, true
	if s.endIfDrained(l); !l.over && limit != forever {
		s.after(limit, func() { s.end(l, errors.New("the server was restarted; retry the request")) })
	}
}

func (s *Session) endIfDrained(l *link) {
	if len(s.requestsOn(l)) == 0 {
		s.end(l, errors.New("the server was replaced"))
	}
}

// end closes a link: whatever it owes fails with cause, and the server is stopped in the background.
func (s *Session) end(l *link, cause error) {
	if l.over {
		return
	}
	l.over, l.cause = true, cause
	l.signal()
	if !l.ready {
		close(l.prepared)
	}
	for _, r := range s.requestsOn(l) {
		if r.real {
			s.fail(r, fmt.Errorf("the outcome of this %s is unknown: %w", r.method, cause))
		} else {
			s.failUnsent(r, r.msg, cause)
		}
	}
	for id, q := range s.questions {
		// It stays on the books, so that a late answer cannot be taken for one to the next server.
		if q.link == l && !s.closed {
			s.out.Put(jsonrpc.NewCancellation(id, "the server has stopped"))
		}
	}
	if l == s.link {
		s.link = nil
		s.failHeld(cause)
	}
	if s.link == nil && s.idle != nil {
		s.idle.Stop()
	}
	s.publishSoon()
	go s.stop(l)
}

func (s *Session) stop(l *link) {
	<-l.connected
	if l.upstream != nil {
		l.upstream.Stop(StopGrace)
	}
	s.mu.Lock()
	s.links = slices.DeleteFunc(s.links, func(other *link) bool { return other == l })
	s.mu.Unlock()
	close(l.stopped)
	jsonrpc.Reclaim()
}
