package gateway

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

const (
	// listPatience is how long a list waits for the servers that are awake. One that takes
	// longer is listed as last known, and the client is told if that was wrong.
	listPatience = time.Second
	// largeList is where the memory that reading and joining a list took is worth giving back.
	largeList = 64 << 10
)

// kindID is an index of kinds. Those below tasks are the ones that a catalog holds.
type kindID int

const (
	tools kindID = iota
	prompts
	resources
	templates
	tasks
)

// kind describes a list that the gateway joins together from those of its servers.
type kind struct {
	noun string
	wrapper.List
}

var kinds = [...]kind{
	tools:     {"tool", wrapper.Lists[tools]},
	prompts:   {"prompt", wrapper.Lists[prompts]},
	resources: {"resource", wrapper.Lists[resources]},
	templates: {"template", wrapper.Lists[templates]},
	tasks:     {"task", wrapper.List{Method: jsonrpc.ListTasks, Items: "tasks", Key: "taskId", Capability: "tasks.list"}},
}

// has reports whether a server is asked for a list. Some have tools and do not say so.
func (s *server) has(k kindID) bool { return k == tools || s.offers(kinds[k].Capability) }

// adopt makes a list the one that the client is offered.
func (s *server) adopt(k kindID, list string) {
	prefix, names := s.prefix(k), map[string]bool{}
	var parts []string
	for _, item := range gjson.Parse(list).ForEach {
		p := newPatch(item.Raw)
		name := p.Get(kinds[k].Key)
		if name.Type != gjson.String || names[name.Str] || k == tools && !s.allows(name.Str) {
			continue
		}
		if k <= prompts && len(prefix)+len(name.Str) > maxName {
			s.overlong = prefix + name.Str
			continue
		}
		if len(names) > 0 {
			parts = append(parts, ",")
		}
		names[name.Str] = true
		p.prefix(name, prefix)
		parts = p.parts(parts)
	}
	s.lists[k], s.names[k], s.public[k] = list, names, strings.Join(parts, "")
}

// list answers with one page that holds the items of every server. It starts none of them.
func (g *Gateway) list(r *request, params gjson.Result) {
	k := kindID(slices.IndexFunc(kinds[:], func(k kind) bool { return k.Method == r.method }))
	if k < 0 {
		g.fail(r, jsonrpc.CodeMethodNotFound, "the gateway cannot tell which server %.200q is for", r.method)
		return
	}
	if params.Get("cursor").Str != "" {
		g.fail(r, jsonrpc.CodeInvalidParams, "unknown cursor: the gateway's lists have one page")
		return
	}
	awaited := map[*server]bool{}
	for _, s := range g.servers {
		if !s.mayDiffer(k) {
			continue
		}
		awaited[s] = true
		s.update(k, func(changed bool, _ error) {
			if delete(awaited, s); changed && g.open[r.id] != r {
				g.announce(k)
			} else if len(awaited) == 0 {
				g.answerList(r, k)
			}
		})
	}
	if len(awaited) == 0 {
		g.answerList(r, k)
		return
	}
	g.after(listPatience, func() {
		for s := range awaited {
			s.slow = true
		}
		g.answerList(r, k)
	})
}

// mayDiffer reports whether a server is worth asking for a list. Tools are asked for only
// when the client does, since the session holds calls to those that it last gave out.
func (s *server) mayDiffer(k kindID) bool {
	switch {
	case s.session == nil || s.greeting == "" || !s.has(k) || s.slow:
		return false
	case k == tools:
		return s.stale && !s.strict
	case s.awake():
		return true
	case k == tasks:
		s.adopt(k, "[]") // they ended with its process
	}
	return false
}

func (g *Gateway) answerList(r *request, k kindID) {
	if g.open[r.id] != r {
		return
	}
	var items []string
	for _, s := range g.servers {
		if s.public[k] != "" {
			items = append(items, s.public[k])
		}
	}
	list := strings.Join(items, ",")
	g.succeed(r, `"`+kinds[k].Items+`":[`+list+`]`)
	if len(list) > largeList {
		jsonrpc.Reclaim()
	}
}

// update asks the session for a list, and adopts it if that is allowed.
func (s *server) update(k kindID, done func(changed bool, err error)) {
	if k == tools {
		s.stale = false
	}
	s.fetch(k, func(list string, err error) {
		if s.slow && s.stale && !s.strict {
			s.g.announce(tools) // the client may have listed them meanwhile, without this server being asked
		}
		s.slow = false
		live := recording{}
		live.lists[k] = list
		changed := err == nil && (k == tasks || !wrapper.Compare(kinds[k].Method, s.page(k), live.page(k)).Empty())
		if changed && k == tools && s.strict {
			err = s.checkCatalog(live.page(k))
		}
		if err != nil {
			s.stale = s.stale || k == tools
			done(false, err)
			return
		}
		if changed || s.lists[k] == "" {
			s.adopt(k, list)
		}
		done(changed && k != tasks, nil)
	})
}

// fetch gets all the pages of a list, as one array.
func (s *server) fetch(k kindID, done func(list string, err error)) {
	method, pages := kinds[k].Method, 0
	var items []string
	var take func(jsonrpc.Message)
	take = func(m jsonrpc.Message) {
		page := gjson.Parse(strings.Clone(m.Result))
		for _, item := range page.Get(kinds[k].Items).ForEach {
			items = append(items, item.Raw)
		}
		pages++
		switch cursor := page.Get("nextCursor"); {
		case m.Error != "" && gjson.Get(m.Error, "code").Int() != jsonrpc.CodeMethodNotFound:
			done("", s.failure(method, m))
		case m.Error == "" && !page.Get(kinds[k].Items).IsArray() && page.Get(kinds[k].Items).Raw != "null":
			done("", fmt.Errorf("its answer to %s holds no list", method))
		case cursor.Str == "":
			done("["+strings.Join(slices.DeleteFunc(items, func(item string) bool { return item == "null" }), ",")+"]", nil)
		case pages == wrapper.MaxPages:
			done("", fmt.Errorf("%s has more than the limit of %d pages", method, wrapper.MaxPages))
		default:
			s.ask(method, `"cursor":`+cursor.Raw, take)
		}
	}
	s.ask(method, "", take)
}

// checkCatalog refuses live tools that are not those of the catalog, which may have been
// recorded again since the gateway opened.
func (s *server) checkCatalog(live []string) error {
	changes := wrapper.Compare(jsonrpc.ListTools, s.reread(&s.recording).page(tools), live)
	if changes.Empty() {
		return nil
	}
	return fmt.Errorf(`its tools differ from the catalog (%s); to accept that, run %s or set "dynamicTools"`, changes.Summary(), s.refresh)
}

// verifyFirst holds a call while a strict server's tools are compared with its catalog. The
// session does so at each start; this is for a server that changes them later.
func (s *server) verifyFirst(c *call) {
	if s.held = append(s.held, c); len(s.held) > 1 {
		return
	}
	s.update(tools, func(changed bool, err error) {
		held := s.held
		if s.held = nil; changed {
			s.g.announce(tools)
		}
		for _, c := range held {
			switch {
			case c.request == nil:
			case err != nil:
				s.g.fail(c.request, jsonrpc.CodeInternal, "%s: the call was not sent: %v", s.alias, err)
			default:
				s.post(c)
			}
		}
	})
}

func (s *server) listChanged(notification string) {
	s.stirs++
	k := kindID(slices.IndexFunc(kinds[:], func(k kind) bool { return k.Changed == notification }))
	s.stale = s.stale || k == tools
	if s.connecting == nil && (k != tools || !s.strict) {
		s.g.announce(k)
	}
}

// announce tells the client that a list has changed.
func (g *Gateway) announce(k kindID) {
	if g.initialized {
		g.send(jsonrpc.NewNotification(kinds[k].Changed, ""))
	}
	for _, st := range g.streams {
		if st.pending == 0 {
			g.send(wrapper.ListChange(st.msg, kinds[k].Changed))
		}
	}
}
