package gateway

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/internal/claude"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/usage"
)

// server is an entry in a running gateway. The gateway's lock guards it.
type server struct {
	g *Gateway
	*entry
	recording      // as last known; empty until a deferred server is connected
	strict    bool // its tools must be those of its catalog
	uncharted bool // it had no catalog

	// What the client is offered.
	public   [len(kinds)]string // the items, with commas between them
	names    [len(kinds)]map[string]bool
	overlong string // a name that is left out for its length
	stale    bool   // it has said that its tools changed, and has not been asked for them since
	slow     bool   // it owes a list that the client has stopped waiting for

	session    *wrapper.Session // nil until its first use
	store      *store
	unsent     []string // lines for the session, until the gateway is unlocked
	calls      map[int]*call
	held       []*call    // calls that wait for its tools to be compared with the catalog
	connecting []*request // the calls of the connect tool
	level      string     // the log level that it was sent
	stirs      int        // how often it has asked something, or changed a list
	watches    map[string]*watch
	lapsed     []*watch // those whose stream ended, and is opened again at the next use
}

// add puts a server behind the gateway. With no recording, it has yet to be discovered.
func (g *Gateway) add(e *entry, r *recording) *server {
	s := &server{g: g, entry: e, uncharted: r == nil, strict: r != nil && !e.dynamic, store: &store{entry: e, last: r}}
	g.servers, g.byAlias[e.alias] = append(g.servers, s), s
	if r == nil {
		s.offerConnect()
		return s
	}
	s.recording = *r
	for k := range tasks {
		s.adopt(k, r.lists[k])
	}
	return s
}

// newSession gives the server its session, which starts it when a request needs it.
func (s *server) newSession() {
	g := s.g
	spec := g.config.spec(s.entry)
	spec.Strict = s.strict
	cfg := wrapper.Prepare(spec, g.state, nil)
	cfg.Store, cfg.Refresh, cfg.Permit = s.store, s.refresh+", or set dynamicTools", nil
	// The session knows the gateway as its client, and the rules are those of the real one.
	if g.clientName == "claude-code" {
		cfg.Permit = func(catalog.Client) error {
			return claude.Denied(filepath.Dir(string(g.state)), g.config.base.Env, g.config.base.Dir, cfg.Launch.Server)
		}
	}
	s.calls, s.watches = map[int]*call{}, map[string]*watch{}
	s.session = wrapper.NewSession(cfg, inbox{s})
}

// open gets a server with a catalog ready for a request. Its session answers the handshake
// and the tools from the catalog, and so learns what to hold the live server to.
func (s *server) open() {
	if s.session != nil {
		s.renewWatches()
		return
	}
	s.newSession()
	s.greet(func(jsonrpc.Message) {})
	s.settleIn()
	for k := range tasks {
		if s.has(k) {
			s.update(k, func(changed bool, _ error) {
				if changed {
					s.g.announce(k)
				}
			})
		}
	}
}

func (s *server) greet(done func(jsonrpc.Message)) {
	members := ""
	if !s.modern {
		members = jsonrpc.Greeting(identity(), "{"+declared+"}")
	}
	s.ask(s.handshake(), members, done)
}

// settleIn does what a client does right after the handshake.
func (s *server) settleIn() {
	if !s.modern {
		s.tell(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
		s.setLevel(s.g.level)
		return
	}
	s.listen(&watch{server: s, filter: `"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true`})
}

func (s *server) awake() bool { return s.session != nil && s.session.Usage().State == usage.Awake }

// ask sends a request in the gateway's own name. Done gets a view of the response.
func (s *server) ask(method, members string, done func(jsonrpc.Message)) *call {
	if s.modern {
		members = jsonrpc.WithMeta(members, jsonrpc.Introduction(identity(), "{"+declared+"}"))
	}
	c := &call{server: s, method: method, number: s.g.nextID(), done: done}
	c.line = jsonrpc.NewRequest(strconv.Itoa(c.number), method, "{"+members+"}")
	s.post(c)
	return c
}

func (s *server) post(c *call) {
	s.calls[c.number] = c
	s.tell(c.line)
}

// tell queues a line for the server. It must not be a view of a buffer.
func (s *server) tell(line string) {
	if len(s.unsent) == 0 {
		s.g.told = append(s.g.told, s)
	}
	s.unsent = append(s.unsent, line)
}

// failure returns the error in a response, if there is one.
func (s *server) failure(method string, m jsonrpc.Message) error {
	if m.Error == "" {
		return nil
	}
	message := gjson.Get(m.Error, "message").Str
	if own, ok := strings.CutPrefix(message, ownPrefix+s.alias+": "); ok {
		return errors.New(strings.Clone(own))
	}
	return refusedError{method + " failed: " + s.g.config.spec(s.entry).Mask(message)}
}

// refusedError is the server's own answer, as opposed to the engine's word that there is none.
type refusedError struct{ text string }

func (e refusedError) Error() string { return e.text }

// inbox takes what a server's session writes.
type inbox struct{ *server }

// Write blocks while the client is not reading, which holds back this server alone.
func (in inbox) Write(p []byte) (int, error) {
	g := in.g
	g.mu.Lock()
	g.out.Cork()
	jsonrpc.Each(p, in.receive)
	g.unlock()
	// A client that is gone shows as the end of its input.
	_ = g.out.Flush()
	return len(p), nil
}

func (s *server) receive(m jsonrpc.Message) {
	switch m.Kind {
	case jsonrpc.Response:
		number, _ := strconv.Atoi(m.ID)
		c := s.calls[number]
		if delete(s.calls, number); c != nil && c.done != nil {
			c.done(m)
		} else if c != nil {
			c.finish(m)
		}
	case jsonrpc.Request:
		s.question(m)
	default:
		s.notification(m)
	}
}

func (s *server) notification(m jsonrpc.Message) {
	p := newPatch(m.Params)
	switch m.Method {
	case jsonrpc.ToolsChanged, jsonrpc.PromptsChanged, jsonrpc.ResourcesChanged:
		s.listChanged(m.Method)
		return
	case jsonrpc.Acknowledged:
		s.acknowledged(m)
		return
	case jsonrpc.ResourceUpdated:
		s.updated(m)
		return
	case jsonrpc.Cancelled:
		s.withdrawn(m.Param("requestId").Raw)
		return
	case jsonrpc.LogMessage:
		if !s.g.initialized && !s.modern && !s.wantsLog(m.Param("level").Str) {
			return
		}
	case jsonrpc.Progress:
		if !s.g.initialized && !s.modern && !s.redirectProgress(&p) {
			return
		}
	}
	s.publish(&p)
	s.g.send(p.between(`{"jsonrpc":"2.0","method":`+jsonrpc.Quote(m.Method)+`,"params":`, "}\n"))
}

// wantsLog reports whether a client of 2026-07-28 asked for a message, which it does request by request.
func (s *server) wantsLog(level string) bool {
	for _, c := range s.calls {
		if c.request != nil && c.level > 0 && c.level-1 <= jsonrpc.Severity(level) {
			return true
		}
	}
	return false
}
