package share

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// greeting is a handshake request that the server is sent once, however many sessions make it.
type greeting struct {
	sent    bool
	id      int
	reply   jsonrpc.Message
	waiters []call
}

func (s *seat) greet(g *greeting, msg jsonrpc.Message) {
	if g.reply.Kind == jsonrpc.Response {
		s.send(g.reply.WithID(msg.ID))
		return
	}
	g.waiters = append(g.waiters, call{seat: s, id: strings.Clone(msg.ID)})
	if !g.sent {
		var id string
		g.id, id = s.server.newID()
		g.sent = true
		s.server.out.Put(msg.WithID(id))
	}
}

func (g *greeting) answer(reply jsonrpc.Message) {
	for _, w := range g.waiters {
		w.seat.send(reply.WithID(w.id))
	}
	g.reply, g.waiters = reply.Clone(), nil
}

func (s *seat) discover(msg jsonrpc.Message) {
	m := s.server
	if m.initialize.sent && !m.probe.sent {
		// The session that came first knew better than to probe this server.
		s.send(jsonrpc.NewError(msg.ID, jsonrpc.CodeMethodNotFound, "Method not found"))
		return
	}
	s.probed = true
	s.greet(&m.probe, msg)
}

func (s *seat) initialize(msg jsonrpc.Message) {
	if !s.server.suits(wrapper.Identify(msg)) {
		s.dismiss(errors.New("the shared server has a client of another kind"), true)
		return
	}
	s.greet(&s.server.initialize, msg)
}

// finishHandshake lets a session that came late hear what the server said as it started.
func (s *seat) finishHandshake(msg jsonrpc.Message) {
	m := s.server
	if !m.initialized {
		m.initialized = true
		m.out.Put(msg.Line)
	}
	s.initialized = true
	m.renewLevel()
	for _, line := range m.early {
		s.send(line)
	}
}

// listenToLists serves a stream of list changes from the one that the server is asked for.
// Some servers keep only one such stream for each connection.
func (s *seat) listenToLists(msg jsonrpc.Message) {
	m := s.server
	if m.stream == 0 {
		var id string
		m.stream, id = m.newID()
		m.out.Put(jsonrpc.Replace(msg.WithID(id), "params.notifications",
			`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`))
	}
	msg = msg.Clone()
	s.listens[msg.ID] = msg
	s.send(wrapper.Acknowledgement(msg, gjson.Get(m.probe.reply.Result, "capabilities")))
	for _, line := range m.early {
		s.send(wrapper.ListChange(msg, jsonrpc.Parse(line).Method))
	}
}

// announce passes a list change to every session.
func (m *server) announce(msg jsonrpc.Message) {
	if m.firstCaller == nil && len(m.early) < 100 {
		m.early = append(m.early, strings.Clone(msg.Line))
	}
	for _, s := range append([]*seat(nil), m.seats...) {
		if s.initialized {
			s.send(msg.Line)
		}
		for _, listen := range s.listens {
			s.send(wrapper.ListChange(listen, msg.Method))
		}
	}
}
