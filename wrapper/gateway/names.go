package gateway

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

const (
	separator     = "__"
	taskSeparator = ":"
	scheme        = "mcp-lazy://"
	maxName       = 128
)

// prefix is what the gateway puts before the names of a server's items of one kind.
func (e *entry) prefix(k kindID) string {
	switch k {
	case resources, templates:
		return scheme + e.alias + "/"
	case tasks:
		return e.alias + taskSeparator
	default:
		return e.alias + separator
	}
}

// owner takes a public name apart. The server is nil if there is no such one.
func (g *Gateway) owner(k kindID, public string) (s *server, name string) {
	var alias string
	var found bool
	switch k {
	case resources, templates:
		if rest, ours := strings.CutPrefix(public, scheme); ours {
			alias, name, found = strings.Cut(rest, "/")
		}
	case tasks:
		alias, name, found = strings.Cut(public, taskSeparator)
	default:
		alias, name, found = strings.Cut(public, separator)
		// An alias may end with an underscore, and a name may start with one.
		if rest, ok := strings.CutPrefix(name, "_"); ok && g.byAlias[alias+"_"] != nil {
			if short := g.byAlias[alias]; short == nil || !short.names[k][name] {
				alias, name = alias+"_", rest
			}
		}
	}
	if !found {
		return nil, ""
	}
	return g.byAlias[alias], name
}

// checkNames refuses a tool or prompt that no client could call.
func (s *server) checkNames() error {
	if s.overlong != "" {
		return fmt.Errorf("%s: the name %.200q is longer than %d characters; shorten the alias, or put a tool in disabledTools", s.alias, s.overlong, maxName)
	}
	for _, k := range [...]kindID{tools, prompts} {
		for name := range s.names[k] {
			if other := s.rival(k, name); other != nil {
				return fmt.Errorf("%s and %s both have something named %q; change one of the aliases", other.alias, s.alias, s.prefix(k)+name)
			}
		}
	}
	return nil
}

// rival returns the other server that a name would lead to: a's _x and a_'s x are both a___x.
func (s *server) rival(k kindID, name string) *server {
	if rest, ok := strings.CutPrefix(name, "_"); ok {
		if other := s.g.byAlias[s.alias+"_"]; other != nil && other.names[k][rest] {
			return other
		}
	}
	if short, ok := strings.CutSuffix(s.alias, "_"); ok {
		if other := s.g.byAlias[short]; other != nil && other.names[k]["_"+name] {
			return other
		}
	}
	return nil
}

// publish gives the resources and tasks in a server's result or params their public names.
// The searches for a key spare most messages, and the largest above all, a closer look.
func (s *server) publish(p *patch) {
	if strings.Contains(p.Raw, `"uri"`) {
		s.publishLinks(p, p.Result)
		s.publishLinks(p, p.Get("result")) // a task of 2026-07-28 carries its result
	}
	if strings.Contains(p.Raw, `"taskId"`) {
		for _, path := range [...]string{"taskId", "task.taskId", jsonrpc.MetaRelatedTask} {
			p.prefix(p.Get(path), s.prefix(tasks))
		}
	}
}

func (s *server) publishLinks(p *patch, result gjson.Result) {
	prefix := s.prefix(resources)
	link := func(block gjson.Result) {
		switch block.Get("type").Str {
		case "resource_link":
			p.prefix(block.Get("uri"), prefix)
		case "resource":
			p.prefix(block.Get("resource.uri"), prefix)
		}
	}
	for key, value := range result.ForEach {
		if !value.IsArray() {
			continue
		}
		for _, item := range value.ForEach {
			switch {
			case !item.IsObject():
			case key.Str == "content":
				link(item)
			case key.Str == "messages":
				link(item.Get("content"))
			case key.Str == "contents":
				p.prefix(item.Get("uri"), prefix)
			}
		}
	}
}

// ownTask returns a public task id as its server knows it, in JSON.
func (s *server) ownTask(id gjson.Result) string {
	return jsonrpc.Quote(strings.TrimPrefix(id.Str, s.prefix(tasks)))
}
