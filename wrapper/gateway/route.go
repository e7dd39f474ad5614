package gateway

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// call is a request to a server: the client's, or with done the gateway's own. Its number
// is its id there, so the ids of the client and of the gateway cannot meet.
type call struct {
	server *server
	number int // 0 while the server does not have it
	method string
	watch  *watch // of a listen
	done   func(jsonrpc.Message)

	request *request // nil while it is parked, and once it is cancelled
	line    string   // as the server gets it
	level   int      // the least severe log message that a client of 2026-07-28 wants for it, plus one

	// For input across protocol eras.
	rounds       int
	asked        []*question
	state        string // what a parked call is known by
	expiry       *time.Timer
	outcome      jsonrpc.Message // the answer that came while it was parked
	progressFrom string          // the progress token that the server knows
	progressTo   string          // that of the request which took the call up again
}

// params are a request's parameters, with the members that routing needs found in one pass.
type params struct {
	patch
	name, uri, ref, taskID, meta, state gjson.Result

	names int // the members that some server would take for the name
}

func readParams(raw string) params {
	p := params{patch: newPatch(raw)}
	for key, value := range p.ForEach {
		if strings.EqualFold(key.Str, "name") {
			p.names++
		}
		switch key.Str {
		case "name":
			p.name = value
		case "uri":
			p.uri = value
		case "ref":
			p.ref = value
		case "taskId":
			p.taskID = value
		case "_meta":
			p.meta = value
		case "requestState":
			p.state = value
		}
	}
	return p
}

// route answers a request, or passes it to the one server that it is for.
func (g *Gateway) route(r *request, raw string) {
	p := readParams(raw)
	if !g.identify(r, p.meta) {
		return
	}
	switch r.method {
	case jsonrpc.CallTool:
		g.callTool(r, &p)
	case jsonrpc.GetPrompt:
		g.pass(r, &p, prompts, p.name)
	case jsonrpc.ReadResource:
		g.pass(r, &p, resources, p.uri)
	case jsonrpc.Complete:
		if p.ref.Get("type").Str == "ref/prompt" {
			g.pass(r, &p, prompts, p.ref.Get("name"))
		} else {
			g.pass(r, &p, resources, p.ref.Get("uri"))
		}
	case jsonrpc.GetTask, jsonrpc.TaskResult, jsonrpc.CancelTask, jsonrpc.UpdateTask:
		g.pass(r, &p, tasks, p.taskID)
	case jsonrpc.Initialize:
		g.initialize(r, p.Result)
	case jsonrpc.Discover:
		g.discover(r)
	case jsonrpc.Ping:
		g.succeed(r)
	case jsonrpc.SetLevel:
		g.setLevel(r, p.Get("level").Str)
	case jsonrpc.Subscribe, jsonrpc.Unsubscribe:
		g.subscribe(r, strings.Clone(p.uri.Str))
	case jsonrpc.Listen:
		g.listen(r, raw)
	default:
		g.list(r, p.Result)
	}
}

func (g *Gateway) callTool(r *request, p *params) {
	switch s, name := g.owner(tools, p.name.Str); {
	case s == nil:
		g.unknown(r, tools, p.name.Str)
	case p.names > 1:
		g.fail(r, jsonrpc.CodeInvalidParams, "the call names more than one tool")
	case name == connectTool && s.connects():
		s.connect(r)
	case !s.allows(name):
		g.fail(r, jsonrpc.CodeInvalidParams, "the tool %q is turned off in %s", p.name.Str, g.config.path)
	// A client need not list again before it calls a tool that it knows has just been added.
	case !s.names[tools][name] && !s.stale:
		g.unknown(r, tools, p.name.Str)
	default:
		p.replace(p.name, jsonrpc.Quote(name))
		s.forward(r, p)
	}
}

// pass routes a request by the public name in one of its values. Resources and prompts come
// and go, so only the server can say which it has.
func (g *Gateway) pass(r *request, p *params, k kindID, public gjson.Result) {
	s, name := g.owner(k, public.Str)
	if s == nil || s.greeting == "" || s.session == nil && (k == tasks || k == prompts && !s.names[k][name]) {
		g.unknown(r, k, public.Str)
		return
	}
	p.replace(public, jsonrpc.Quote(name))
	s.forward(r, p)
}

func (g *Gateway) unknown(r *request, k kindID, name string) {
	g.fail(r, jsonrpc.CodeInvalidParams, "unknown %s %.200q", kinds[k].noun, name)
}

// forward sends the client's request on, in the server's protocol era.
func (s *server) forward(r *request, p *params) {
	if !s.modern && r.modern && p.state.Exists() {
		s.resume(r, p)
		return
	}
	s.open()
	c := &call{server: s, method: r.method, request: r, number: s.g.nextID()}
	r.call = c
	if r.modern || s.modern {
		c.translate(p)
	} else if task := p.meta.Get(relatedTask); task.Exists() {
		p.replace(task, s.ownTask(task))
	}
	c.line = p.between(`{"jsonrpc":"2.0","id":`+strconv.Itoa(c.number)+`,"method":"`+c.method+`","params":`, "}\n")
	if c.method == jsonrpc.CallTool && s.strict && (s.stale || s.held != nil) {
		s.verifyFirst(c)
		return
	}
	s.post(c)
}

const relatedTask = `io\.modelcontextprotocol/related-task.taskId`

// translate replaces what _meta says about the client with what the server's era wants to
// know about the gateway. Its other members stay.
func (c *call) translate(p *params) {
	s, level := c.server, c.server.g.level
	var members []string
	for key, value := range p.meta.ForEach {
		switch key.Str {
		case "", jsonrpc.MetaPrefix + "protocolVersion", jsonrpc.MetaPrefix + "clientInfo", jsonrpc.MetaPrefix + "clientCapabilities":
		case jsonrpc.MetaPrefix + "logLevel":
			level = value.Str
		case "progressToken":
			c.progressFrom = strings.Clone(value.Raw)
			fallthrough
		default:
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	c.level = jsonrpc.Severity(level) + 1
	if s.modern {
		extensions := ""
		// Only a client that knows the extension can be handed a task in place of a result.
		if c.request.modern && gjson.Get(s.g.capabilities, metaTasks).Exists() {
			extensions = `,"extensions":{"` + tasksExtension + `":{}}`
		}
		if members = append(members, jsonrpc.Introduction(identity(), "{"+declared+extensions+"}")); c.level > 0 {
			members = append(members, `"`+jsonrpc.MetaPrefix+`logLevel":"`+level+`"`)
		}
	} else if c.level > 0 && (s.level == "" || c.level-1 < jsonrpc.Severity(s.level)) {
		s.setLevel(jsonrpc.Levels[c.level-1])
	}
	if meta := "{" + strings.Join(members, ",") + "}"; p.meta.Exists() {
		p.replace(p.meta, meta)
	} else {
		p.add(`"_meta":` + meta)
	}
}

// finish passes on the server's answer to the client's request.
func (c *call) finish(m jsonrpc.Message) {
	s, r := c.server, c.request
	switch {
	case r == nil:
		c.outcome = m.Clone()
		return
	case m.Error != "":
		s.g.answer(r, "error", m.Error)
		return
	case s.modern && c.needsInput(m.Result):
		return
	}
	p := newPatch(m.Result)
	s.publish(&p)
	if r.modern && !s.modern && (!strings.Contains(p.Raw, `"resultType"`) || !p.Get("resultType").Exists()) {
		p.add(jsonrpc.Envelope(c.method))
	}
	var room [8]string
	s.g.answer(r, "result", p.parts(room[:0])...)
}

// abandon ends a call that the client no longer waits for.
func (c *call) abandon(reason string) {
	s := c.server
	c.request = nil
	if s.calls[c.number] == c {
		delete(s.calls, c.number)
		s.tell(jsonrpc.NewCancellation(strconv.Itoa(c.number), reason))
	}
	c.dropQuestions()
}

func (g *Gateway) setLevel(r *request, level string) {
	severity := jsonrpc.Severity(level)
	if severity < 0 {
		g.fail(r, jsonrpc.CodeInvalidParams, "the level must be one of %s", strings.Join(jsonrpc.Levels[:], ", "))
		return
	}
	g.level = jsonrpc.Levels[severity]
	for _, s := range g.servers {
		if s.session != nil {
			s.setLevel(g.level)
		}
	}
	g.succeed(r)
}

// setLevel is for a server of the older protocol. The others are told with each request.
func (s *server) setLevel(level string) {
	if !s.modern && level != "" && s.offers("logging") {
		s.level = level
		s.ask(jsonrpc.SetLevel, `"level":"`+level+`"`, func(jsonrpc.Message) {})
	}
}
