package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lazymcp/wrapper/jsonrpc"
)

// connectTool stands in for the tools of a server that has no catalog yet.
const connectTool = "connect"

func (s *server) offerConnect() {
	s.public[tools] = `{"name":"` + s.prefix(tools) + connectTool + `","description":"Start the server ` + s.alias +
		` and find out which tools it has. If it needs an application, that must be running.",` +
		`"inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}`
}

// connects reports whether the connect tool is the gateway's. It stays callable, for the
// clients that never list again.
func (s *server) connects() bool { return s.uncharted && !s.names[tools][connectTool] }

func (s *server) connect(r *request) {
	if s.connecting = append(s.connecting, r); len(s.connecting) > 1 {
		return
	}
	s.discover(func(err error) {
		text := fmt.Sprintf("%s%s: %v", ownPrefix, s.alias, err)
		if err == nil {
			text = s.introduce()
			for _, k := range [...]kindID{tools, prompts, resources} {
				if s.has(k) {
					s.g.announce(k)
				}
			}
		}
		for _, r := range s.connecting {
			s.g.succeed(r, `"content":[{"type":"text","text":`+jsonrpc.Quote(text)+`}]`, fmt.Sprint(`"isError":`, err != nil))
		}
		s.connecting = nil
	})
}

// introduce words what a connected server offers, for the model.
func (s *server) introduce() string {
	names := slices.Sorted(maps.Keys(s.names[tools]))
	for i, name := range names {
		names[i] = s.prefix(tools) + name
	}
	return strings.TrimSpace(fmt.Sprintf("Connected to %s. Its tools: [%s]. If this client does not show them, run %s and reconnect.\n\n%s",
		s.alias, strings.Join(names, ", "), s.refresh, s.instructions()))
}

// discover starts a server that has no catalog, and gets its handshake and lists.
//
// It opens with initialize, and tries 2026-07-28 only if that is refused. No server has to
// survive a probe that way, and none is waited for in vain.
func (s *server) discover(done func(error)) {
	if s.greeting != "" {
		s.updateAll(tools, done)
		return
	}
	if s.session == nil {
		s.newSession()
	}
	greeted := func(m jsonrpc.Message) {
		s.greeting = strings.Clone(m.Result)
		s.settleIn()
		s.updateAll(tools, done)
	}
	s.modern = false
	s.greet(func(m jsonrpc.Message) {
		first := s.failure(jsonrpc.Initialize, m)
		if first == nil {
			greeted(m)
			return
		}
		if _, refused := errors.AsType[refusedError](first); !refused {
			done(first)
			return
		}
		s.modern = true
		s.greet(func(m jsonrpc.Message) {
			if err := s.failure(jsonrpc.Discover, m); err != nil {
				done(fmt.Errorf("%w, and %w", first, err))
			} else {
				greeted(m)
			}
		})
	})
}

// updateAll gets the lists that a catalog holds, from the kind k on.
func (s *server) updateAll(k kindID, done func(error)) {
	switch {
	case k == tasks:
		done(nil)
	case !s.has(k):
		s.adopt(k, "[]")
		s.updateAll(k+1, done)
	default:
		s.update(k, func(_ bool, err error) {
			if err != nil {
				done(err)
			} else {
				s.updateAll(k+1, done)
			}
		})
	}
}
