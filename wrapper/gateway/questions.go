package gateway

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// question is something that a server needs from the client: roots, a sample or an
// elicitation. Its number is its id, and its progress token, for the client.
type question struct {
	server *server
	number int
	id     string // the server's own; empty for one from input_required
	token  string // the server's progress token
	body   string // its method and params, as members
	done   func(jsonrpc.Message)
}

// lacks names the capability that the client would need for a question, if it does not have it.
func (g *Gateway) lacks(method string, params gjson.Result) string {
	has := func(path string) bool { return gjson.Get(g.capabilities, path).IsObject() }
	need := strconv.Quote(method)
	switch method {
	case jsonrpc.ListRoots:
		need = "roots"
	case "sampling/createMessage":
		need = "sampling"
	case "elicitation/create":
		// A client that names no mode has forms.
		if need = "elicitation"; params.Get("mode").Str == "url" {
			need = "elicitation.url"
		} else if has("elicitation.url") {
			need = "elicitation.form"
		}
	default:
		return need
	}
	if has(need) {
		return ""
	}
	return need
}

// question takes a request from a server of the older protocol.
func (s *server) question(m jsonrpc.Message) {
	if m.Method == jsonrpc.Ping {
		s.tell(jsonrpc.NewResult(m.ID, "{}"))
		return
	}
	s.stirs++
	p := newPatch(m.Params)
	if need := s.g.lacks(m.Method, p.Result); need != "" {
		s.refuse(m.ID, jsonrpc.CodeMethodNotFound, "the gateway's client does not support "+need)
		return
	}
	q := s.newQuestion(m.Method, &p)
	q.id = strings.Clone(m.ID)
	q.done = func(reply jsonrpc.Message) {
		if reply.Error != "" {
			s.tell(reply.WithID(q.id))
			return
		}
		result := newPatch(reply.Result)
		task := result.Get(jsonrpc.MetaRelatedTask)
		result.replace(task, s.ownTask(task))
		s.tell(jsonrpc.NewResult(q.id, result.text()))
	}
	if s.g.initialized {
		s.g.put(q)
	} else if c := s.carrier(); c != nil {
		c.carry(q)
	} else {
		s.refuse(q.id, jsonrpc.CodeInternal, "the gateway's client speaks "+jsonrpc.FirstModern+", and can be asked only while it has a call open")
	}
}

func (s *server) refuse(id string, code int, why string) {
	s.tell(jsonrpc.NewError(id, code, ownPrefix+why))
}

func (s *server) newQuestion(method string, p *patch) *question {
	q := &question{server: s, number: s.g.nextID()}
	token := p.Get(jsonrpc.MetaProgressToken)
	q.token = strings.Clone(token.Raw)
	p.replace(token, strconv.Itoa(q.number))
	s.publish(p)
	q.body = p.between(`"method":`+jsonrpc.Quote(method)+`,"params":`, "")
	return q
}

// put asks a client of the older protocol.
func (g *Gateway) put(q *question) {
	g.questions[q.number] = q
	g.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,`, q.number), q.body, "}\n")
}

// take removes a question from the open ones, and reports whether it was there.
func (g *Gateway) take(q *question) bool {
	open := q != nil && g.questions[q.number] == q
	if open {
		delete(g.questions, q.number)
	}
	return open
}

func (g *Gateway) answered(m jsonrpc.Message) {
	if q := g.questions[int(gjson.Parse(m.ID).Int())]; g.take(q) {
		q.done(m)
	}
}

func (g *Gateway) questionProgress(m jsonrpc.Message) {
	if q := g.questions[int(m.Param("progressToken").Int())]; q != nil && q.token != "" {
		q.server.tell(strings.Clone(jsonrpc.Replace(m.Line, "params.progressToken", q.token)))
	}
}

// withdraw tells the client that a question needs no answer after all.
func (g *Gateway) withdraw(q *question) {
	if g.take(q) && g.initialized {
		g.send(jsonrpc.NewCancellation(strconv.Itoa(q.number), "the server no longer needs it"))
	}
}

// withdrawn takes a server's cancellation of its own question, or of a stream.
func (s *server) withdrawn(id string) {
	for _, q := range s.g.questions {
		if q.server == s && q.id == id {
			s.g.withdraw(q)
			return
		}
	}
	number, _ := strconv.Atoi(id)
	if c := s.calls[number]; c != nil && c.method == jsonrpc.Listen {
		delete(s.calls, number)
		c.done(jsonrpc.Message{})
	}
}
