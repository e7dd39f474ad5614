package port

import (
	"fmt"
	"sync"
	"time"
)

const (
	// maxSessions is how many sessions one port holds.
	maxSessions = 256
	// idleExpiry ends the session of a client that went without a word. One that has a stream open is not idle.
	idleExpiry = 2 * time.Hour
	closeGrace = time.Second
)

var errFull = fmt.Errorf("the port has reached its limit of %d sessions, and all are in use", maxSessions)

// table holds a port's sessions. Its lock also guards their lease fields.
type table struct {
	mu    sync.Mutex
	byKey map[string]*session
}

// lease is a session's place in a table.
type lease struct {
	key      string
	users    int // open HTTP requests
	lastUsed time.Time
	expiry   *time.Timer
}

// acquire returns the session under a key if it fits, or else one from create, unless that is nil.
// A session that is returned must be released.
func (t *table) acquire(key string, fits func(*session) bool, create func() *session) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byKey[key]
	if s == nil || !fits(s) {
		if create == nil {
			return nil, nil
		}
		if s == nil && len(t.byKey) >= maxSessions {
			if s = t.leastMissed(); s == nil {
				return nil, errFull
			}
		}
		if s != nil {
			t.drop(s)
		}
		s = create()
		t.put(key, s)
	}
	s.users++
	return s, nil
}

func (t *table) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
	switch {
	case s.users > 0 || t.byKey[s.key] != s:
	case s.expiry != nil:
		s.expiry.Reset(idleExpiry)
	default:
		s.expiry = time.AfterFunc(idleExpiry, func() {
			closeAll(t.removeIf(func(other *session) bool { return other == s && s.users == 0 }), 0)
		})
	}
}

// move puts a session under another key if it has no more than users.
func (t *table) move(from, to string, users int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byKey[from]
	if s == nil || s.users > users {
		return
	}
	if other := t.byKey[to]; other != nil {
		if other.users > 0 {
			return
		}
		t.drop(other)
	}
	delete(t.byKey, from)
	t.put(to, s)
}

func (t *table) put(key string, s *session) {
	if t.byKey == nil {
		t.byKey = map[string]*session{}
	}
	t.byKey[key], s.key = s, key
}

// leastMissed returns the idle session that was used longest ago, of those that never made a call if there are any.
func (t *table) leastMissed() *session {
	var least *session
	var leastCalled bool
	for _, s := range t.byKey {
		if s.users > 0 {
			continue
		}
		called := s.engine.Usage().Calls > 0
		if least == nil || leastCalled && !called || leastCalled == called && s.lastUsed.Before(least.lastUsed) {
			least, leastCalled = s, called
		}
	}
	return least
}

func (t *table) drop(s *session) {
	t.remove(s)
	go s.close(0)
}

func (t *table) remove(s *session) {
	delete(t.byKey, s.key)
	if s.expiry != nil {
		s.expiry.Stop()
	}
}

// removeIf takes sessions out of the table, for the caller to close.
func (t *table) removeIf(matches func(*session) bool) []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	var removed []*session
	for _, s := range t.byKey {
		if matches(s) {
			t.remove(s)
			removed = append(removed, s)
		}
	}
	return removed
}

func closeAll(sessions []*session, wait time.Duration) {
	var closing sync.WaitGroup
	for _, s := range sessions {
		closing.Go(func() { s.close(wait) })
	}
	closing.Wait()
}
