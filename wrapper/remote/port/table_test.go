package port

import (
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"lazymcp/wrapper"
)

func open(t *table, key string) (*session, error) {
	return t.acquire(key, func(*session) bool { return true }, func() *session {
		return &session{engine: wrapper.NewSession(wrapper.Config{}, io.Discard), ended: make(chan struct{})}
	})
}

func isClosed(s *session) bool {
	synctest.Wait()
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func TestOnlyAnIdleSessionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sessions table
		s, _ := open(&sessions, "a")
		sessions.release(s)
		time.Sleep(idleExpiry - time.Second)
		_, _ = open(&sessions, "a")
		time.Sleep(3 * idleExpiry)
		sessions.release(s)
		if time.Sleep(idleExpiry - time.Second); isClosed(s) {
			t.Fatal("it expired early")
		}
		if time.Sleep(time.Second); !isClosed(s) || len(sessions.byKey) > 0 {
			t.Fatal("it did not expire")
		}
	})
}

func TestAFullPortMakesRoomOnlyAmongIdleSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sessions table
		var all []*session
		for i := range maxSessions {
			s, _ := open(&sessions, strconv.Itoa(i))
			all = append(all, s)
		}
		if _, err := open(&sessions, "more"); !errors.Is(err, errFull) {
			t.Fatalf("got %v", err)
		}
		sessions.release(all[9])
		time.Sleep(time.Second)
		sessions.release(all[3])
		if _, err := open(&sessions, "more"); err != nil || !isClosed(all[9]) || isClosed(all[3]) || len(sessions.byKey) != maxSessions {
			t.Fatalf("the session that was idle longest did not make room (%v)", err)
		}
	})
}

func TestUnreadNotificationsAreBounded(t *testing.T) {
	s := newStream(true, 10)
	for i := range 100 {
		s.put("line" + strconv.Itoa(i%10))
	}
	if lines, _, _ := s.take(endless); len(lines) != 2 || lines[1] != "line9" {
		t.Fatalf("got %v", lines)
	}
}
