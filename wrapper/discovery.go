package wrapper

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// resourcesFresh is how far into a session resources/list is replayed. It is data, so
// only the listing that clients make as they connect is answered from the catalog.
const resourcesFresh = 10 * time.Second

// isPlain reports whether a request asks nothing that a recording could not know:
// it comes from a known client, and has no parameters of its own.
func (s *Session) isPlain(m jsonrpc.Message) bool {
	if m.Method != jsonrpc.Initialize {
		for key, value := range gjson.Parse(m.Params).ForEach {
			if key.Str != "_meta" && value.Type != gjson.Null {
				return false
			}
		}
	}
	return s.hello.identify(m).Version != ""
}

// replay answers from the catalog, and reports whether it could.
func (s *Session) replay(r *request, m jsonrpc.Message) bool {
	if s.cfg.Store == nil || !s.isPlain(m) ||
		m.Method == jsonrpc.ListResources && time.Since(s.opened) > resourcesFresh ||
		isHandshake(m.Method) && s.hello.legacy() {
		return false
	}
	rec := s.recordingFor(s.hello.identify(m))
	answer, ok := rec.Answers[m.Method]
	if !ok || isEager(rec.Catalog) {
		return false
	}
	if answer.Error != "" {
		s.hello.note(m, "")
		s.answer(r, `{"jsonrpc":"2.0","id":`+r.id+`,"error":`+answer.Error+"}\n")
		return true
	}
	if isHandshake(m.Method) {
		s.hello.note(m, answer.Pages[0])
	} else {
		s.hello.introduce(m)
		s.give(m.Method, answer.Pages)
	}
	s.succeed(r, answer.Pages[0])
	return true
}

// isEager reports whether laziness would never end for a server: it pushes messages, or
// offers nothing that a client could call.
func isEager(c *catalog.Catalog) bool {
	greeting := c.Answers[jsonrpc.Initialize].Pages
	if greeting == nil {
		greeting = c.Answers[jsonrpc.Discover].Pages
	}
	if greeting == nil {
		return false
	}
	return pushes(greeting[0]) || !slices.ContainsFunc(Lists[:], func(list List) bool {
		answer, recorded := c.Answers[list.Method]
		if !recorded {
			return gjson.Get(greeting[0], "capabilities."+list.Capability).Exists()
		}
		return slices.ContainsFunc(answer.Pages, list.hasItems)
	})
}

// whyWake words, for the log, why a message needs the server.
func (s *Session) whyWake(m jsonrpc.Message) string {
	if !isHandshake(m.Method) && !IsList(m.Method) || !s.isPlain(m) {
		return m.Method
	}
	rec := s.recordingFor(s.hello.identify(m))
	switch _, recorded := rec.Answers[m.Method]; {
	case isEager(rec.Catalog):
		return m.Method + "; it pushes messages or offers nothing to call, so it starts at once"
	case recorded && m.Method == jsonrpc.ListResources:
		return m.Method + ", which is replayed only as a session opens"
	case rec.miss != nil:
		return m.Method + "; catalog miss: " + rec.miss.Error()
	}
	return m.Method + "; catalog miss: that request has not been recorded"
}

// passList answers a list request with the server's first page, once all its pages are
// recorded, or sooner if the others are slow to come.
func (s *Session) passList(l *link, r *request, m jsonrpc.Message) {
	r.discovery, r.msg = true, m
	s.hello.introduce(m)
	client := s.hello.client
	if s.cfg.CallTimeout > 0 {
		s.limitCall(r)
	}
	waiting := func() bool { return s.isOpen(r) && r.link == l && !l.over }
	answer := func(first jsonrpc.Message, pages []string) {
		if pages != nil {
			s.give(m.Method, pages)
		} else if first.Error == "" {
			s.notePage(l, m, first.Result)
		}
		s.answer(r, first.WithID(r.id))
	}
	first := s.fetch(l, m, func(first jsonrpc.Message, pages []string) {
		l.lists[m.Method] = pages
		if s.recordList(l, client, m.Method, first, pages); waiting() {
			answer(first, pages)
		}
	})
	var look func()
	look = func() {
		switch {
		case !waiting():
		// Strict mode has to see the whole list before the client sees any of it.
		case first.Kind != jsonrpc.Response || s.cfg.Strict && m.Method != jsonrpc.ListResources:
			s.after(listPatience, look)
		default:
			answer(*first, nil)
		}
	}
	s.after(listPatience, look)
}

// recordList records all of a list's pages, or that the server has no such list, or nothing.
func (s *Session) recordList(l *link, client catalog.Client, method string, first jsonrpc.Message, pages []string) {
	switch {
	case pages != nil:
		s.record(l, client, method, catalog.Answer{Pages: pages})
	case gjson.Get(first.Error, "code").Int() == jsonrpc.CodeMethodNotFound:
		s.record(l, client, method, catalog.Answer{Error: first.Error})
	case s.cfg.Strict && method == jsonrpc.ListTools && !l.ready:
		s.end(l, errors.New("the server did not list its tools, so strict mode cannot check them: "+gjson.Get(first.Error, "message").Str))
	}
}

// listChanged handles a server's word that a list changed, and reports whether the client should hear it.
func (s *Session) listChanged(l *link, notification string) bool {
	s.noteHabit(l, notification)
	if !l.ready {
		return false // the wake compares the lists itself
	}
	if l.used {
		if l.called {
			s.keep(l)
		}
		if !s.cfg.Strict {
			return true
		}
	}
	// Some clients never list again, and the catalog should hold the lists as they end up.
	client := s.hello.client
	for _, list := range Lists {
		if _, recorded := s.recordingFor(client).Answers[list.Method]; recorded && list.Changed == notification {
			s.fetch(l, s.listRequest(list.Method), func(first jsonrpc.Message, pages []string) {
				if l.called {
					s.enforceStrict(l, list.Method, pages)
					return
				}
				l.lists[list.Method] = pages
				s.recordList(l, client, list.Method, first, pages)
			})
		}
	}
	return true
}

func (s *Session) listRequest(method string) jsonrpc.Message {
	return ownRequest(method, "{"+s.hello.meta+"}")
}

// withCursor returns a list request for a further page.
func withCursor(m jsonrpc.Message, cursor string) jsonrpc.Message {
	members := []string{`"cursor":` + cursor}
	if meta := m.Param("_meta"); meta.Exists() {
		members = append(members, `"_meta":`+meta.Raw)
	}
	return ownRequest(m.Method, "{"+strings.Join(members, ",")+"}")
}
