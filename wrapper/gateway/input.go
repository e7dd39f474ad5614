package gateway

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// In the older protocol a server puts its questions to the client in the middle of a call.
// In 2026-07-28 it answers input_required, and the client calls again with the answers.
// This file makes each look like the other.

const (
	// maxInputRounds bounds the times that one call may come back for more input.
	maxInputRounds = 100
	// retryPause spaces out the calls to a server that asks for nothing but another call.
	retryPause = 250 * time.Millisecond
)

// needsInput deals with an input_required result, unless the client can take it as it is.
func (c *call) needsInput(result string) bool {
	if !strings.Contains(result, `"input_required"`) {
		return false
	}
	if kind, _ := wrapper.Outcome(result); kind != "input_required" {
		return false
	}
	s, g, r := c.server, c.server.g, c.request
	whole := gjson.Parse(strings.Clone(result))
	wanted := whole.Get("inputRequests").Map()
	for _, input := range wanted {
		if need := g.lacks(input.Get("method").Str, input.Get("params")); need != "" {
			g.fail(r, jsonrpc.CodeInternal, "%s: it needs %s for this, which the client does not support", s.alias, need)
			return true
		}
	}
	if r.modern {
		return false
	}
	if c.rounds++; c.rounds > maxInputRounds {
		g.fail(r, jsonrpc.CodeInternal, "%s: it asked for input more than %d times in one call", s.alias, maxInputRounds)
		return true
	}
	c.gather(wanted, whole.Get("requestState"))
	return true
}

// gather asks an older client for the input that a server wants, and then calls again.
func (c *call) gather(wanted map[string]gjson.Result, state gjson.Result) {
	s, g := c.server, c.server.g
	var answers []string
	again := func() {
		if c.request == nil {
			return
		}
		members := `"inputResponses":{` + strings.Join(answers, ",") + `}`
		if state.Exists() {
			members += `,"requestState":` + state.Raw
		}
		p := newPatch(jsonrpc.Parse(c.line).Params)
		p.add(members)
		c.number = g.nextID()
		s.calls[c.number] = c
		s.tell(jsonrpc.NewRequest(strconv.Itoa(c.number), c.method, p.text()))
	}
	if c.asked = nil; len(wanted) == 0 {
		g.after(retryPause, again)
	}
	for key, input := range wanted {
		method, p := input.Get("method").Str, newPatch(input.Get("params").Raw)
		// The older protocol requires an id of an elicitation by URL.
		if p.Get("mode").Str == "url" && !p.Get("elicitationId").Exists() {
			p.add(`"elicitationId":"` + rand.Text() + `"`)
		}
		q := s.newQuestion(method, &p)
		q.token, q.done = "", func(reply jsonrpc.Message) {
			if reply.Error != "" {
				g.fail(c.request, jsonrpc.CodeInternal, "%s: the client refused its %s: %s", s.alias, method, gjson.Get(reply.Error, "message").Str)
				c.abandon("")
			} else if answers = append(answers, jsonrpc.Quote(key)+":"+reply.Result); len(answers) == len(wanted) {
				again()
			}
		}
		c.asked = append(c.asked, q)
		g.put(q)
	}
}

// carrier returns the call on which an older server's question can reach a client of
// 2026-07-28. The server does not say which call it is about, but each leads to the same
// client, so the latest will do.
func (s *server) carrier() (latest *call) {
	for _, c := range s.calls {
		carries := c.method == jsonrpc.CallTool || c.method == jsonrpc.GetPrompt || c.method == jsonrpc.ReadResource
		if carries && (c.state != "" || c.request != nil && c.request.modern) && (latest == nil || c.number > latest.number) {
			latest = c
		}
	}
	return latest
}

// carry takes a question to the client. If the client is away answering others, it gets
// this one when it comes back.
func (c *call) carry(q *question) {
	c.server.g.questions[q.number] = q
	if c.asked = append(c.asked, q); c.request != nil {
		c.park()
	}
}

// park answers the client's request with input_required. The server goes on with the call.
func (c *call) park() {
	g, r := c.server.g, c.request
	inputs := make([]string, len(c.asked))
	for i, q := range c.asked {
		inputs[i] = `"` + strconv.Itoa(q.number) + `":{` + q.body + `}`
	}
	state := rand.Text()
	c.request, c.state, g.parked[state] = nil, state, c
	c.expiry = g.after(c.server.timeout, func() {
		if g.parked[state] == c {
			delete(g.parked, state)
			c.abandon("the client did not come back with the input")
		}
	})
	g.answer(r, "result", `{"resultType":"input_required","requestState":"`+state+`","inputRequests":{`+strings.Join(inputs, ",")+`}}`)
}

// resume takes the request that comes back with a parked call's input. It is never sent
// to the server, which has the call already.
func (s *server) resume(r *request, p *params) {
	g := s.g
	c := g.parked[p.state.Str]
	if c == nil || c.server != s || c.method != r.method {
		g.fail(r, jsonrpc.CodeInvalidParams, "%s: this requestState is unknown or has expired, and the call was not sent again", s.alias)
		return
	}
	delete(g.parked, c.state)
	c.expiry.Stop()
	c.request, c.state, r.call = r, "", c
	c.progressTo = strings.Clone(p.meta.Get("progressToken").Raw)
	answers := p.Get("inputResponses").Map()
	c.asked = slices.DeleteFunc(c.asked, func(q *question) bool {
		if answer, ok := answers[strconv.Itoa(q.number)]; ok && g.take(q) {
			q.done(jsonrpc.Message{Result: answer.Raw})
		}
		return g.questions[q.number] != q
	})
	if c.rounds++; len(c.asked) > 0 {
		c.park()
	} else if c.outcome.Kind == jsonrpc.Response {
		c.finish(c.outcome)
	}
}

// dropQuestions closes the questions of an abandoned call.
func (c *call) dropQuestions() {
	s := c.server
	for _, q := range c.asked {
		if q.id != "" && s.g.questions[q.number] == q {
			s.refuse(q.id, jsonrpc.CodeInternal, "the client did not answer")
		}
		s.g.withdraw(q)
	}
	c.asked = nil
}

// redirectProgress gives progress the token of the request that now waits for a call, and
// reports whether one does.
func (s *server) redirectProgress(p *patch) bool {
	token := p.Get("progressToken")
	for _, c := range s.calls {
		if c.progressFrom == token.Raw && (c.state != "" || c.rounds > 0) {
			p.replace(token, c.progressTo)
			return c.request != nil && c.progressTo != ""
		}
	}
	return true
}
