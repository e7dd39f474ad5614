package wrapper

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lazymcp/wrapper/jsonrpc"
)

// request is one of the client's requests, from its arrival to its one answer.
type request struct {
	id     string
	method string
	number int
	since  time.Time
	batch  *jsonrpc.Gathering

	link *link // where it was sent; nil while it is held
	// msg is kept only where the answer cannot be handled without it.
	msg jsonrpc.Message
	// discovery marks a request that the session puts to the server in its own name.
	// It changes nothing there, so it alone may be put to a second process.
	discovery bool
	real      bool // it counts as a call
	unsent    bool // it failed for want of a server
	mayLinger bool // its answer may leave a task or a question open
	returned  bool // a server that had forgotten the session has handed it back
	timeout   *time.Timer
}

func (s *Session) newRequest(m jsonrpc.Message, b *jsonrpc.Gathering) *request {
	s.requests++
	r := &request{id: strings.Clone(m.ID), method: m.Method, number: s.requests, since: time.Now(), batch: b}
	if b != nil {
		b.Expect()
	}
	s.open[r.id] = r
	return r
}

func (s *Session) isOpen(r *request) bool { return s.open[r.id] == r }

// findRequest returns the request that an id from the server refers to.
func (s *Session) findRequest(l *link, id string) *request {
	if r := s.open[id]; r != nil && r.link == l {
		return r
	}
	// A number that rounding cannot have made is exactly some request's, which has been cancelled.
	if n, err := strconv.ParseInt(id, 10, 64); err == nil && strconv.FormatFloat(float64(n), 'f', -1, 64) != id {
		return nil
	}
	for _, r := range s.open {
		if r.link == l && !r.discovery && jsonrpc.SameID(r.id, id) {
			return r
		}
	}
	return nil
}

// requestsOn returns the open requests that were sent to a server, oldest first.
func (s *Session) requestsOn(l *link) []*request {
	var requests []*request
	for _, r := range s.open {
		if r.link == l {
			requests = append(requests, r)
		}
	}
	slices.SortFunc(requests, func(a, b *request) int { return cmp.Compare(a.number, b.number) })
	return requests
}

// answer sends a request's answer, unless it has had one or was cancelled. A large line
// is not copied: it is either our own, or being relayed by a goroutine that will flush.
func (s *Session) answer(r *request, line string) {
	if !s.isOpen(r) {
		return
	}
	if s.cfg.Overlay != nil && (isHandshake(r.method) || IsList(r.method)) {
		line = s.cfg.Overlay.Amend(r.msg, jsonrpc.Parse(line), r.unsent)
	}
	if r.batch == nil {
		s.out.Lend(line)
	} else {
		r.batch.Add(line)
	}
	s.forget(r)
}

// succeed answers with a result of the session's own, or the catalog's.
func (s *Session) succeed(r *request, result string) {
	if r.batch != nil || s.cfg.Overlay != nil {
		s.answer(r, jsonrpc.NewResult(r.id, result))
	} else if s.isOpen(r) {
		s.out.LendResult(r.id, result)
		s.forget(r)
	}
}

// fail answers with an error of the wrapper's own.
func (s *Session) fail(r *request, cause error) {
	if s.isOpen(r) {
		s.countError(r, cause.Error())
		s.answer(r, s.errorLine(r.id, cause))
	}
}

func (s *Session) errorLine(id string, cause error) string {
	return jsonrpc.NewError(id, jsonrpc.CodeInternal, s.cfg.ErrorPrefix()+cause.Error())
}

// forget closes a request.
func (s *Session) forget(r *request) {
	delete(s.open, r.id)
	if r.timeout != nil {
		r.timeout.Stop()
	}
	if r.link != nil {
		s.active = time.Now()
		if r.real {
			s.countCall(r)
		}
	}
	if r.batch != nil {
		s.out.Put(r.batch.Settle())
	}
	if len(s.open) == 0 && s.drained != nil {
		close(s.drained)
		s.drained = nil
	}
	if r.link != nil && r.link.draining {
		s.endIfDrained(r.link)
	}
}

// limitCall gives a delivered request the call timeout.
func (s *Session) limitCall(r *request) {
	r.timeout = s.after(s.cfg.CallTimeout, func() {
		if !s.isOpen(r) {
			return
		}
		s.cfg.Log.Printf("%s timed out after %v", r.method, s.cfg.CallTimeout)
		r.link.out.Put(jsonrpc.NewCancellation(r.id, "timed out"))
		s.fail(r, fmt.Errorf("%s timed out after %v and was cancelled; its outcome is unknown", r.method, s.cfg.CallTimeout))
	})
}
