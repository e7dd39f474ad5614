package wrapper

import (
	"time"

	"lazymcp/wrapper/jsonrpc"
)

const (
	// settlePause lets a server act on what it was last told, such as its roots.
	settlePause = 20 * time.Millisecond
	// settleSlack is how late a server may be, beyond twice its usual time, before the wake goes on.
	settleSlack = time.Second
	// doubtWindow is how long after the handshake something that follows a call may yet be part of starting.
	doubtWindow = 2 * time.Second
)

// settle gives a server the time that it would have had between a client's start and its first call.
func (s *Session) settle(l *link) {
	client := s.hello.client
	expected := s.recordingFor(client).Habits
	settled := func() bool { return l.used || l.habits.Cover(expected) && !s.asking(l) }
	if !s.await(l, 2*expected.Delay+settleSlack, settled) && !l.over {
		s.cfg.Log.Printf("went on without waiting longer for it to settle")
		// Later wakes must not wait for what it does not do. If it is only late, noteHabit finds out.
		if rec := s.recordingFor(client); !l.habits.Cover(expected) {
			rec.Habits = l.habits
			rec.Habits.Complete = expected.Doubtful
			s.save(client, rec)
		}
	}
	if !l.stirred.IsZero() {
		s.await(l, settlePause-time.Since(l.stirred), func() bool { return false })
	}
}

// noteHabit counts something that a server did unasked, and records it for later wakes.
//
// A call may come before the server has finished starting. What follows it soon is recorded
// as doubtful, so that the next wake waits and sees whether it happens without a call.
func (s *Session) noteHabit(l *link, method string) {
	client := s.hello.client
	rec, window := s.recordingFor(client), listOnlyIdle
	if l.used {
		if !l.called || rec.Habits.Complete {
			return
		}
		window = doubtWindow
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
	confirmed := rec.Habits.Doubtful && !l.used && l.habits.Cover(rec.Habits)
	if (confirmed || !rec.Habits.Cover(l.habits)) && l.habits.Delay < window && client.Version != "" {
		rec.Habits = l.habits
		rec.Habits.Doubtful = l.used
		s.save(client, rec)
	}
}
