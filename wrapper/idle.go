package wrapper

import (
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

const (
	// listOnlyIdle is how long a server stays up that has only been asked for lists.
	listOnlyIdle = 5 * time.Second
	// inputPatience is how long a client may take to come back with the input that a server asked for.
	inputPatience = time.Hour
)

// markCalled notes that a server may now hold this session's state.
func (s *Session) markCalled(l *link) {
	if !l.called {
		l.called, l.used = true, true
		s.watchIdle(l)
	}
}

// keep exempts a server from the idle stop, because a call changed what it offers.
func (s *Session) keep(l *link) {
	if !l.kept && s.cfg.Policy != Keep {
		s.cfg.Log.Printf("kept: its lists changed after a call, so it holds state")
	}
	l.kept = true
}

// idleLimit returns how long the server may be idle.
func (s *Session) idleLimit(l *link) time.Duration {
	switch {
	case l.kept || s.cfg.Stay || s.cfg.Overlay != nil || l.called && s.cfg.Policy == Keep:
		return forever
	case l.called:
		return s.cfg.IdleTimeout
	case s.cfg.Policy == Keep:
		return listOnlyIdle
	}
	return min(listOnlyIdle, s.cfg.IdleTimeout)
}

// watchIdle stops the current server once it has been idle for long enough. The timer is
// not reset by each call: it looks, when it fires, at how long things have been quiet.
func (s *Session) watchIdle(l *link) {
	if s.idle != nil {
		s.idle.Stop()
	}
	limit := s.idleLimit(l)
	if limit == forever {
		return
	}
	wait := limit - time.Since(s.active)
	if wait <= 0 || s.busy(l) {
		wait = limit
	}
	s.idle = s.after(wait, func() {
		if l != s.link {
			return
		}
		l.kept = l.kept || isEager(s.recordingFor(s.hello.client).Catalog)
		if s.busy(l) || time.Since(s.active) < s.idleLimit(l) {
			s.watchIdle(l)
			return
		}
		if l.called {
			s.cfg.Log.Printf("stopping: idle for %v", limit)
		} else {
			s.cfg.Log.Printf("stopping: it has only been asked for lists")
			if rec := s.recordingFor(s.hello.client); limit == listOnlyIdle && !l.used && !l.since().IsZero() && !rec.Habits.Complete {
				rec.Habits = l.habits
				rec.Habits.Complete = true
				s.save(s.hello.client, rec)
			}
		}
		s.failures = failures{}
		s.end(l, errors.New("the server was idle"))
	})
}

// busy reports whether anything is outstanding. A slow call is silent, not idle.
func (s *Session) busy(l *link) bool {
	if len(s.open) > 0 || len(s.subscriptions) > 0 || s.asking(l) {
		return true
	}
	for _, stream := range s.listens {
		if !stream.listsOnly && !stream.ending {
			return true
		}
	}
	now := time.Now()
	maps.DeleteFunc(l.lingering, func(_ string, expiry time.Time) bool { return !expiry.IsZero() && now.After(expiry) })
	return len(l.lingering) > 0
}

// noteLingering tracks the work that an answer leaves open on the server.
func (l *link) noteLingering(r *request, m jsonrpc.Message) {
	if strings.HasPrefix(r.method, "tasks/") {
		if r.method == jsonrpc.TaskResult || r.method == jsonrpc.CancelTask && m.Error == "" ||
			gjson.Get(m.Error, "code").Int() == jsonrpc.CodeInvalidParams {
			delete(l.lingering, "task "+r.msg.Param("taskId").Str)
		} else if r.method == jsonrpc.GetTask {
			result := gjson.Parse(m.Result)
			l.noteTask(result, result.Get("resultType").Exists())
		}
		return
	}
	if !r.mayLinger {
		return
	}
	switch kind, task := Outcome(m.Result); {
	case kind == "input_required":
		l.lingering["input "+r.method+" "+gjson.Get(m.Result, "requestState").Str+" "+r.id] = time.Now().Add(inputPatience)
	case task.Exists():
		var expiry time.Time
		if ttl := task.Get("ttl").Int() + task.Get("ttlMs").Int(); ttl > 0 {
			expiry = time.Now().Add(time.Duration(min(ttl, int64(forever/time.Millisecond))) * time.Millisecond)
		}
		l.lingering["task "+task.Get("taskId").Str] = expiry
	}
}

// Outcome returns a result's resultType, and the task that it creates, in either protocol era.
func Outcome(result string) (kind string, task gjson.Result) {
	whole := gjson.Parse(result)
	for key, value := range whole.ForEach {
		switch key.Str {
		case "resultType":
			if value.Str == "task" {
				return value.Str, whole
			}
			return value.Str, task
		case "task":
			return "", value
		}
	}
	return "", task
}

// noteTask lets go of a task once the client has all there is to have. In the older
// protocol a status does not carry the result, which has yet to be fetched.
func (l *link) noteTask(task gjson.Result, withResult bool) {
	if status := task.Get("status").Str; status == "cancelled" || withResult && (status == "completed" || status == "failed") {
		delete(l.lingering, "task "+task.Get("taskId").Str)
	}
}

// resolveInput closes the input_required exchange that a request continues.
func (l *link) resolveInput(m jsonrpc.Message) {
	state := m.Param("requestState")
	if !state.Exists() && !m.Param("inputResponses").Exists() {
		return
	}
	prefix := "input " + m.Method + " " + state.Str + " "
	for key := range l.lingering {
		if strings.HasPrefix(key, prefix) {
			delete(l.lingering, key)
			return
		}
	}
}
