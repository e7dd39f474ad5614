package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// watch is the gateway's subscription at a server: to one resource, for all who want it, or
// to the list changes of a server of 2026-07-28.
type watch struct {
	server  *server
	uri     string
	holders int
	active  bool
	waiting []func(refusal string) // those who are to hear how the server took it

	filter string // the members of a listen's filter
	stream *call
}

// stream is a subscriptions/listen of the client's.
type stream struct {
	msg     jsonrpc.Message
	watches []*watch
	pending int // the servers' answers that its acknowledgement waits for
}

// watch subscribes to a resource. Done, which may be called at once, gets the error if the server refuses.
func (s *server) watch(uri string, done func(w *watch, refusal string)) {
	s.open()
	w := s.watches[uri]
	fresh := w == nil
	if fresh {
		w = &watch{server: s, uri: uri, filter: `"resourceSubscriptions":[` + jsonrpc.Quote(uri) + `]`}
		s.watches[uri] = w
	}
	if w.holders++; w.active {
		done(w, "")
		return
	}
	w.waiting = append(w.waiting, func(refusal string) { done(w, refusal) })
	switch {
	case !fresh:
	case !s.modern:
		s.ask(jsonrpc.Subscribe, `"uri":`+jsonrpc.Quote(uri), func(m jsonrpc.Message) { w.settle(m.Error) })
	default:
		s.listen(w)
		// A listen has no answer that the session could time.
		s.g.after(s.startup+s.timeout, func() { w.settle(ownError(jsonrpc.CodeInternal, "%s: the subscription timed out", s.alias)) })
	}
}

// settle takes the server's word on a new subscription.
func (w *watch) settle(refusal string) {
	waiting := w.waiting
	if len(waiting) == 0 {
		return
	}
	if w.waiting, w.active = nil, refusal == ""; !w.active {
		w.end()
	}
	for _, tell := range waiting {
		tell(refusal)
	}
}

func (w *watch) release() {
	if w.holders--; w.holders == 0 {
		w.end()
	}
}

func (w *watch) end() {
	s := w.server
	delete(s.watches, w.uri)
	s.lapsed = slices.DeleteFunc(s.lapsed, func(other *watch) bool { return other == w })
	if w.stream != nil {
		w.stream.abandon("")
	} else if w.active {
		s.ask(jsonrpc.Unsubscribe, `"uri":`+jsonrpc.Quote(w.uri), func(jsonrpc.Message) {})
	}
}

// listen opens a watch's stream at a server of 2026-07-28.
func (s *server) listen(w *watch) {
	w.stream = s.ask(jsonrpc.Listen, `"notifications":{`+w.filter+`}`, func(m jsonrpc.Message) {
		if w.active {
			s.lapsed = append(s.lapsed, w)
		}
		w.settle(cmp.Or(m.Error, ownError(jsonrpc.CodeInternal, "%s: it ended the subscription", s.alias)))
	})
	w.stream.watch = w
}

// renewWatches opens the streams that ended with a process, as the session renews the
// subscriptions of the older protocol.
func (s *server) renewWatches() {
	for _, w := range s.lapsed {
		s.listen(w)
	}
	s.lapsed = nil
}

func (s *server) acknowledged(m jsonrpc.Message) {
	c := s.calls[int(m.Param(jsonrpc.MetaSubscription).Int())]
	switch {
	case c == nil || c.watch == nil:
	case c.watch.uri == "":
		c.watch.active = true
	case m.Param("notifications.resourceSubscriptions.0").Exists():
		c.watch.settle("")
	default:
		c.watch.settle(ownError(jsonrpc.CodeMethodNotFound, "%s: it does not take subscriptions to this resource", s.alias))
	}
}

// resourceOwner is owner for a resource that may be subscribed to.
func (g *Gateway) resourceOwner(public string) (*server, string) {
	if s, uri := g.owner(resources, public); s != nil && s.greeting != "" && uri != "" {
		return s, uri
	}
	return nil, ""
}

// subscribe takes resources/subscribe and resources/unsubscribe.
func (g *Gateway) subscribe(r *request, public string) {
	s, uri := g.resourceOwner(public)
	switch {
	case s == nil:
		g.unknown(r, resources, public)
	case r.method == jsonrpc.Unsubscribe:
		if w := g.subscribed[public]; w != nil {
			w.release()
		}
		delete(g.subscribed, public)
		g.succeed(r)
	default:
		if _, wanted := g.subscribed[public]; !wanted {
			g.subscribed[public] = nil // until the server agrees
		}
		s.watch(uri, func(w *watch, refusal string) {
			if refusal != "" {
				delete(g.subscribed, public)
				g.answer(r, "error", strings.Clone(refusal))
				return
			}
			if held, wanted := g.subscribed[public]; wanted && held == nil {
				g.subscribed[public] = w
			} else {
				w.release()
			}
			g.succeed(r)
		})
	}
}

// listen opens a stream for the client. One for list changes alone starts no server.
func (g *Gateway) listen(r *request, params string) {
	st := &stream{msg: jsonrpc.Parse(jsonrpc.NewRequest(r.id, r.method, params)), pending: 1}
	if old := g.streams[r.id]; old != nil {
		g.closeStream(old)
	}
	g.streams[r.id] = st
	g.forget(r)
	for _, public := range st.msg.Param("notifications.resourceSubscriptions").ForEach {
		s, uri := g.resourceOwner(public.Str)
		if s == nil {
			continue
		}
		st.pending++
		s.watch(uri, func(w *watch, refusal string) {
			if refusal == "" && g.streams[r.id] == st {
				st.watches = append(st.watches, w)
			} else if refusal == "" {
				w.release()
			}
			g.acknowledge(st)
		})
	}
	g.acknowledge(st)
}

// acknowledge tells the client what its stream will carry, once every server has answered.
func (g *Gateway) acknowledge(st *stream) {
	if st.pending--; st.pending > 0 || g.streams[st.msg.ID] != st {
		return
	}
	line := wrapper.Acknowledgement(st.msg, gjson.Get("{"+g.offer(true)+"}", "capabilities"))
	if len(st.watches) > 0 {
		uris := make([]string, len(st.watches))
		for i, w := range st.watches {
			uris[i] = jsonrpc.Quote(w.server.prefix(resources) + w.uri)
		}
		filter := newPatch(gjson.Get(line, "params.notifications").Raw)
		filter.add(`"resourceSubscriptions":[` + strings.Join(uris, ",") + `]`)
		line = jsonrpc.Replace(line, "params.notifications", filter.text())
	}
	g.send(line)
}

func (g *Gateway) closeStream(st *stream) {
	delete(g.streams, st.msg.ID)
	for _, w := range st.watches {
		w.release()
	}
}

// updated passes on a server's word that a resource has changed.
func (s *server) updated(m jsonrpc.Message) {
	uri := m.Param("uri").Str
	member := `"uri":` + jsonrpc.Quote(s.prefix(resources)+uri)
	if s.g.initialized {
		s.g.send(jsonrpc.NewNotification(jsonrpc.ResourceUpdated, "{"+member+"}"))
	}
	for id, st := range s.g.streams {
		if st.pending == 0 && slices.ContainsFunc(st.watches, func(w *watch) bool { return w.server == s && wrapper.Covers(w.uri, uri) }) {
			s.g.send(jsonrpc.NewNotification(jsonrpc.ResourceUpdated, `{"_meta":{"`+jsonrpc.MetaPrefix+`subscriptionId":`+id+`},`+member+"}"))
		}
	}
}
