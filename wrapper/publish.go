package wrapper

import (
	"os"
	"strings"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper/usage"
)

func (s *Session) countCall(r *request) {
	s.usage.Calls++
	s.usage.Latency += s.active.Sub(r.since)
	s.usage.LastMethod, s.usage.LastCall = r.method, s.active.UnixMilli()
}

func (s *Session) countError(r *request, text string) {
	if !isHandshake(r.method) && !IsList(r.method) {
		s.usage.Errors++
	}
	s.noteError(text)
}

// noteError keeps the start of an error; the log has the rest.
func (s *Session) noteError(text string) {
	text = strings.Join(strings.Fields(text[:min(len(text), 1000)]), " ")
	s.usage.LastError = text[:min(len(text), 300)]
	s.publishSoon()
}

// publishSoon updates the session's record, off the path of any message.
func (s *Session) publishSoon() {
	if s.publishing == nil && !s.closed && s.cfg.State != "" {
		s.publishing = time.AfterFunc(usage.Lag, s.publish)
	}
}

// unannounced reports whether the record may lack something from the opening of the session.
func (s *Session) unannounced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.onStdio && s.requests > 0 && !s.announced && s.cfg.State != ""
}

// Usage returns the session's record as it stands.
func (s *Session) Usage() usage.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	u, l := s.usage, s.link
	u.Name, u.Policy, u.Client, u.Server = s.cfg.Name, string(s.cfg.Policy), s.hello.client.Name, s.cfg.Salt.Hash(s.cfg.Launch.Server...)
	u.PID, u.Opened, u.State = os.Getpid(), s.opened.UnixMilli(), usage.Asleep
	if l != nil && l.ready {
		u.State, u.ServerPID = usage.Awake, l.upstream.PID()
		if l.facets == nil && s.cfg.Policy == Shared && l.answered {
			l.facets = s.cfg.Salt.Facets(s.cfg.Sharing(), s.hello.client.Protocol())
		}
		u.Facets = l.facets
	} else if l != nil {
		u.State = usage.Starting
	}
	return u
}

func (s *Session) publish() {
	s.published.Lock()
	defer s.published.Unlock()
	s.mu.Lock()
	s.publishing, s.announced = nil, len(s.given) > 0
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return
	}
	if s.recordPath == "" {
		s.recordPath = usage.NewRecord(s.cfg.State)
	}
	u := s.Usage()
	_ = state.WriteFile(s.recordPath, u.Encode())
}

func (s *Session) unpublish() {
	s.published.Lock()
	defer s.published.Unlock()
	if s.recordPath != "" {
		_ = os.Remove(s.recordPath)
	}
}
