package wrapper

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

const (
	forever = time.Duration(math.MaxInt64)
	// settlePause lets a server act on what it was last told, such as its roots.
	settlePause = 20 * time.Millisecond
	// settleSlack is how late a server may be, beyond twice its usual time, before the wake goes on.
	settleSlack = time.Second
	// sideWait bounds the wait for answers that a call does not depend on.
	sideWait = time.Second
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
	jsonrpc.SpareThreads()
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
	s.await(l, sideWait, func() bool { return pending == 0 })
	if !l.over {
		s.resume(l, &pending)
		s.promote(l)
	}
}

// settleAndList waits for the server to do what it does unprompted, and fetches its lists.
func (s *Session) settleAndList(l *link) {
	client := s.hello.client
	expected := s.recordingFor(client).Habits
	replies := map[string]jsonrpc.Message{}
	for range maxRelists {
		s.settle(l, expected)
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

// settle gives a server the time that it would have had between a client's start and its first call.
func (s *Session) settle(l *link, expected catalog.Habits) {
	settled := func() bool { return l.used || l.habits.Cover(expected) && !s.asking(l) }
	if !l.overdue && !s.await(l, 2*expected.Delay+settleSlack, settled) && !l.over {
		s.cfg.Log.Printf("went on without waiting longer for it to settle")
		l.overdue = true
	}
	if !l.stirred.IsZero() {
		s.await(l, settlePause-time.Since(l.stirred), func() bool { return false })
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
			if l.ready && l == s.link {
				s.compareList(l, list)
			}
		})
	}
	s.await(l, forever, func() bool { return pending == 0 })
	s.await(l, sideWait, func() bool { return data == 0 })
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

// noteHabit counts something that a server did unprompted, and records it for later wakes.
func (s *Session) noteHabit(l *link, method string) {
	if l.used && !l.overdue {
		return
	}
	l.stirred = time.Now()
	if method == jsonrpc.ListRoots {
		l.habits.Roots = true
	} else {
		l.habits.Changes++
	}
	if since := l.since(); !since.IsZero() {
		l.habits.Delay = l.stirred.Sub(since)
	}
	// What goes on for longer than this is no part of starting.
	client := s.hello.client
	if rec := s.recordingFor(client); !l.used && !rec.Habits.Cover(l.habits) && l.habits.Delay < listOnlyIdle && client.Version != "" {
		rec.Habits = l.habits
		s.save(client, rec)
	}
}

// unlearnHabits stops later wakes from waiting for what a server never did.
func (s *Session) unlearnHabits(l *link) {
	client := s.hello.client
	if rec := s.recordingFor(client); !l.habits.Cover(rec.Habits) {
		rec.Habits = l.habits
		s.save(client, rec)
	}
}
