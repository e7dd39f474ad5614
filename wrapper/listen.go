package wrapper

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// listen is an open subscriptions/listen stream. It outlasts the server's sleeps.
type listen struct {
	msg          jsonrpc.Message
	listsOnly    bool
	acknowledged bool
	ending       bool  // the server has cancelled it, and may yet send its result
	own          bool  // it stays open whatever the server does, for an overlay's sake
	link         *link // the last server that was sent it
}

// ListensOnlyToLists reports whether a subscriptions/listen asks for nothing but list changes.
func ListensOnlyToLists(m jsonrpc.Message) bool {
	filter := m.Param("notifications")
	for key, value := range filter.ForEach {
		known := slices.ContainsFunc(Lists[:], func(list List) bool { return list.Filter == key.Str })
		if empty := value.Type == gjson.Null || value.IsArray() && !value.Get("0").Exists(); !known && !empty {
			return false
		}
	}
	return filter.IsObject()
}

// Acknowledgement returns what a server that offers these capabilities says to a listen for list changes.
func Acknowledgement(m jsonrpc.Message, capabilities gjson.Result) string {
	var members []string
	for _, list := range Lists {
		if m.Param("notifications."+list.Filter).Bool() && capabilities.Get(list.Capability+".listChanged").Bool() {
			members = append(members, `"`+list.Filter+`":true`)
		}
	}
	params := `{` + onStream(m.ID) + `,"notifications":{` + strings.Join(slices.Compact(members), ",") + `}}`
	return jsonrpc.NewNotification(jsonrpc.Acknowledged, params)
}

// ListChange returns a list_changed notification as a listen stream carries it, or
// nothing if the stream did not ask for that one.
func ListChange(listen jsonrpc.Message, notification string) string {
	for _, list := range Lists {
		if list.Changed == notification && listen.Param("notifications."+list.Filter).Bool() {
			return jsonrpc.NewNotification(notification, "{"+onStream(listen.ID)+"}")
		}
	}
	return ""
}

// Covers reports whether a subscription is to a resource, or to one that contains it.
func Covers(subscribed, uri string) bool {
	rest, ok := strings.CutPrefix(uri, strings.TrimSuffix(subscribed, "/"))
	return ok && (rest == "" || strings.ContainsAny(rest[:1], "/#?"))
}

func onStream(id string) string {
	return `"_meta":{"io.modelcontextprotocol/subscriptionId":` + id + `}`
}

// acknowledge opens a stream of list changes for a server that is asleep.
func (s *Session) acknowledge(r *request, m jsonrpc.Message) bool {
	if !ListensOnlyToLists(m) || s.hello.legacy() {
		return false
	}
	// A client that skips the probe is answered by what the server said to one that did not.
	greeting := s.recordingFor(s.hello.identify(m)).Answers[jsonrpc.Discover].Pages
	if greeting == nil {
		return false
	}
	s.hello.introduce(m)
	s.openListen(r, m, gjson.Get(greeting[0], "capabilities"))
	return true
}

func (s *Session) openListen(r *request, m jsonrpc.Message, capabilities gjson.Result) *listen {
	s.out.Put(Acknowledgement(m, capabilities))
	stream := &listen{msg: m.Clone(), listsOnly: true, acknowledged: true}
	s.listens[r.id] = stream
	s.forget(r)
	return stream
}

func (s *Session) passListen(l *link, r *request, m jsonrpc.Message) {
	stream := &listen{msg: m, listsOnly: ListensOnlyToLists(m), link: l}
	if !stream.listsOnly {
		s.markCalled(l)
	}
	s.listens[r.id] = stream
	s.forget(r)
	l.out.Put(m.Line)
}

// firstAcknowledgement keeps from the client those that come from waking.
func (s *Session) firstAcknowledgement(m jsonrpc.Message) bool {
	stream := s.listens[m.Param(jsonrpc.MetaSubscription).Raw]
	if stream == nil {
		return true
	}
	first := !stream.acknowledged
	stream.acknowledged = true
	return first
}

// endListen closes the stream that a response ends, and reports whether there was one.
func (s *Session) endListen(l *link, id string) bool {
	stream := s.listens[id]
	if stream == nil || stream.link != l || stream.own {
		return false
	}
	delete(s.listens, id)
	return true
}

// announce tells the client that a list has changed.
func (s *Session) announce(list List) {
	if s.hello.legacy() {
		s.out.Put(jsonrpc.NewNotification(list.Changed, ""))
	}
	for _, stream := range s.listens {
		if stream.acknowledged && !stream.ending {
			s.out.Put(ListChange(stream.msg, list.Changed))
		}
	}
}

// resume gives a server what the client has set up so far: its log level, subscriptions
// and streams. It sends nothing twice, and counts the answers that are owed in pending.
func (s *Session) resume(l *link, pending *int) {
	ask := func(method, params string) {
		*pending++
		l.ask(ownRequest(method, params), func(jsonrpc.Message) { *pending-- })
	}
	if l.level != s.level {
		l.level = s.level
		ask(jsonrpc.SetLevel, s.level)
	}
	for uri, params := range s.subscriptions {
		if !l.subscribed[uri] {
			l.subscribed[uri] = true
			ask(jsonrpc.Subscribe, params)
		}
	}
	for _, stream := range s.listens {
		if stream.link != l && !stream.ending {
			stream.link = l
			l.out.Put(stream.msg.Line)
		}
	}
}
