package wrapper

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

const (
	forever = time.Duration(math.MaxInt64)
	// sideWait bounds the wait for answers that a call does not depend on.
	sideWait = time.Second
	// listPatience is how long anyone waits for pages that they did not ask for.
	listPatience = 250 * time.Millisecond
	// maxRelists bounds the wake of a server whose lists never hold still.
	maxRelists = 3
)

// wake starts a server. The caller decides whether it is the current one meanwhile.
func (s *Session) wake(reason string) *link {
	l := newLink(s.cfg.ProtocolVersion)
	// The last process may hold a port or a lock that the next one needs.
	var stopping []*link
	for _, other := range s.links {
		if other.over {
			stopping = append(stopping, other)
		}
	}
	s.links = append(s.links, l)
	s.woken.Store(true)
	s.publishSoon()
	start := s.start()
	go func() {
		for _, other := range stopping {
			<-other.stopped
		}
		s.run(l, start, reason)
	}()
	return l
}

// start describes the session to the Connector.
func (s *Session) start() Start {
	start := Start{Probe: s.hello.prober}
	if s.hello.legacy() {
		start.Client = s.hello.client
	}
	for _, h := range s.held {
		if h.msg.Method == jsonrpc.Initialize && !s.hello.legacy() {
			start.Client = s.hello.identify(h.msg)
		}
	}
	if client := start.Who(); s.cfg.Policy == Shared && client.Version != "" {
		if rec := s.recordingFor(client); rec.Habits.Roots {
			s.ruleOutSharing("it asks for roots")
		} else if isEager(rec.Catalog) {
			s.ruleOutSharing("it pushes messages or offers nothing to call")
		}
	}
	start.Private = s.private
	if !s.private {
		s.usage.Private = ""
	}
	start.Unshared = func(reason string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.explainPrivate(reason)
	}
	return start
}

// run is the life of one server: connect, get it ready in the background, relay until it is gone.
func (s *Session) run(l *link, start Start, reason string) {
	deadline := s.after(s.cfg.StartupTimeout, func() {
		if !l.over && (!l.ready || !l.answered && len(l.own) > 0) {
			s.lose(l, l.notReady("the startup timeout of "+s.cfg.StartupTimeout.String()))
		}
	})
	defer deadline.Stop()

	s.cfg.Log.Printf("waking for %s", reason)
	err := s.connect(l, start)
	if err == nil {
		go s.prepare(l)
		err = cmp.Or(l.upstream.Relay(inbox{s, l}), errors.New("the server closed the connection"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lose(l, err)
}

func (s *Session) connect(l *link, start Start) error {
	defer close(l.connected)
	if s.cfg.Permit != nil {
		if err := s.cfg.Permit(start.Who()); err != nil {
			return err
		}
	}
	upstream, err := s.cfg.Connect(start)
	if err == nil {
		l.upstream = upstream
	}
	return err
}

// await unlocks the session until a condition holds, the server is over, or time is up.
func (s *Session) await(l *link, limit time.Duration, holds func() bool) bool {
	for began := time.Now(); !l.over && !holds(); {
		left := limit - time.Since(began)
		if left <= 0 {
			return false
		}
		s.mu.Unlock()
		within(left, l.events)
		s.mu.Lock()
	}
	return !l.over
}

// prepare brings a new server to where the client believes its server is, then opens it to requests.
func (s *Session) prepare(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.repeatHandshake(l); err != nil {
		s.lose(l, err)
	}
	if l.over {
		return
	}
	pending := 0
	s.resume(l, &pending)
	// Before its handshake is complete a client has been given nothing, and a server has nothing to settle.
	if s.hello.initialized || len(s.given) > 0 || l.restart {
		s.settleAndList(l)
	}
	if l.restart && l.unlisted != nil {
		s.end(l, l.withStderr(l.unlisted))
	}
	s.await(l, sideWait, func() bool { return pending == 0 })
	if !l.over {
		s.resume(l, &pending)
		s.promote(l)
	}
}

// settleAndList waits for the server to do what it does unprompted, and fetches its lists.
func (s *Session) settleAndList(l *link) {
	client := s.hello.client
	replies := map[string]jsonrpc.Message{}
	for range maxRelists {
		s.settle(l)
		before := l.habits
		s.fetchLists(l, replies)
		if l.habits == before || l.over {
			break
		}
	}
	for _, method := range slices.Sorted(maps.Keys(replies)) {
		if !l.over {
			s.recordList(l, client, method, replies[method], l.lists[method])
		}
	}
}

// fetchLists gets every list that the client was given or the catalog holds.
func (s *Session) fetchLists(l *link, replies map[string]jsonrpc.Message) {
	recorded := s.recordingFor(s.hello.client).Answers
	pending, data := 0, 0
	for _, list := range Lists {
		_, wanted := recorded[list.Method]
		if !wanted && s.given[list.Method] == nil && (!l.restart || list.Method != jsonrpc.ListTools) {
			continue
		}
		// Resources are data, and may take a server much longer to list than to serve a call.
		count := &pending
		if list.Method == jsonrpc.ListResources {
			count = &data
		}
		*count++
		s.fetch(l, s.listRequest(list.Method), func(first jsonrpc.Message, pages []string) {
			*count--
			replies[list.Method], l.lists[list.Method] = first, pages
			if list.Method == jsonrpc.ListTools {
				l.unlisted = failureOf(first)
			}
			if l.ready && l == s.link {
				s.compareList(l, list)
			}
		})
	}
	s.await(l, forever, func() bool { return pending == 0 })
	s.await(l, listPatience, func() bool { return data == 0 })
}

// promote makes a prepared server the current one.
func (s *Session) promote(l *link) {
	if old := s.link; old != nil && old != l {
		s.drain(old, replacedGrace)
	}
	s.link, l.ready = l, true
	close(l.prepared)
	if !l.restart {
		for _, list := range Lists {
			s.compareList(l, list)
		}
	}
	s.active = time.Now()
	s.watchIdle(l)
	s.publishSoon()
	s.release()
}
