package process

import (
	"sync"
	"time"
)

const (
	// unaskedGrace is for stops that nobody asked for: the server exited or closed its
	// stdout, or its owner was killed.
	unaskedGrace = 500 * time.Millisecond
	// leftoverGrace lets a filter such as tee finish after the server itself has exited.
	// Other leftovers never read our stdin, so waiting longer would not end them.
	leftoverGrace = 100 * time.Millisecond
	// killPatience bounds the wait for a process that we may not or cannot kill.
	killPatience = 5 * time.Second

	firstPoll = 250 * time.Microsecond
	lastPoll  = 25 * time.Millisecond
)

// stopper takes a tree through the stages of a stop.
type stopper struct {
	tree       *tree
	closeStdin func()
	exited     <-chan struct{} // closed when the first process has ended; nil if it is not our child
	hurry      chan struct{}

	mu    sync.Mutex
	grace time.Duration
}

func (s *stopper) shorten(grace time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grace = min(s.grace, grace)
	select {
	case s.hurry <- struct{}{}:
	default:
	}
}

func (s *stopper) currentGrace() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.grace
}

// run returns when the tree is gone, and reports whether the first process had to be signalled.
func (s *stopper) run() (signalled bool) {
	// Look before the server can exit, while its children can still be traced to it.
	s.tree.empty()
	s.closeStdin()
	if s.await(func() time.Duration {
		if closed(s.exited) {
			return min(s.currentGrace(), leftoverGrace)
		}
		return s.currentGrace()
	}) {
		return false
	}
	signalled = !closed(s.exited)
	s.tree.terminate()
	if !s.await(s.currentGrace) {
		s.await(func() time.Duration {
			s.tree.kill() // each time, for what was forked meanwhile
			return killPatience
		})
	}
	return signalled
}

// await reports whether the tree went within a limit, which is asked anew at every look.
func (s *stopper) await(limit func() time.Duration) bool {
	start := time.Now()
	for poll := firstPoll; ; {
		running := s.exited
		if closed(running) {
			running = nil
		}
		if running == nil && s.tree.empty() {
			return true
		}
		left := limit() - time.Since(start)
		if left <= 0 {
			return false
		}
		if running == nil {
			left = min(left, poll)
			poll = min(2*poll, lastPoll)
		}
		select {
		case <-running:
		case <-s.hurry:
		case <-time.After(left):
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
