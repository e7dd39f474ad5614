package wrapper

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// MaxPages is the length of the longest list that is recorded.
const MaxPages = 1000

// List describes one of the lists that a server offers.
type List struct {
	Method     string
	Items      string // the member of a page that holds them
	Key        string // the member of an item that names it
	Capability string
	Changed    string // the notification
	Filter     string // its name in subscriptions/listen
}

// Lists are those that a catalog holds: tools, prompts, resources and templates, in that order.
var Lists = [...]List{
	{jsonrpc.ListTools, "tools", "name", "tools", jsonrpc.ToolsChanged, "toolsListChanged"},
	{jsonrpc.ListPrompts, "prompts", "name", "prompts", jsonrpc.PromptsChanged, "promptsListChanged"},
	{jsonrpc.ListResources, "resources", "uri", "resources", jsonrpc.ResourcesChanged, "resourcesListChanged"},
	{jsonrpc.ListTemplates, "resourceTemplates", "uriTemplate", "resources", jsonrpc.ResourcesChanged, "resourcesListChanged"},
}

func listFor(method string) (List, bool) {
	for _, list := range Lists {
		if list.Method == method {
			return list, true
		}
	}
	return List{}, false
}

// IsList reports whether a method asks for one of the lists that a catalog holds.
func IsList(method string) bool {
	_, ok := listFor(method)
	return ok
}

func (list List) hasItems(page string) bool { return gjson.Get(page, list.Items+".0").Exists() }

// index returns the raw items of a list, by name.
func (list List) index(pages []string) map[string]string {
	items := map[string]string{}
	for _, page := range pages {
		for _, item := range gjson.Get(page, list.Items).ForEach {
			items[item.Get(list.Key).Str] = item.Raw
		}
	}
	return items
}

// Changes names the items that differ between two versions of a list, each sorted.
type Changes struct {
	Added, Removed, Changed []string
}

// Empty reports whether the lists are the same, but for order and paging.
func (c Changes) Empty() bool { return len(c.Added)+len(c.Removed)+len(c.Changed) == 0 }

// Compare returns how the pages of one of the lists changed.
func Compare(method string, before, after []string) Changes {
	list, _ := listFor(method)
	return list.compare(before, after)
}

func (list List) compare(before, after []string) Changes {
	var c Changes
	if slices.Equal(before, after) {
		return c
	}
	old, now := list.index(before), list.index(after)
	for name, item := range now {
		if was, ok := old[name]; !ok {
			c.Added = append(c.Added, name)
		} else if !jsonrpc.Equal(was, item) {
			c.Changed = append(c.Changed, name)
		}
	}
	for name := range old {
		if _, ok := now[name]; !ok {
			c.Removed = append(c.Removed, name)
		}
	}
	slices.Sort(c.Added)
	slices.Sort(c.Removed)
	slices.Sort(c.Changed)
	return c
}

func nextCursor(page string) gjson.Result {
	if cursor := gjson.Get(page, "nextCursor"); cursor.Type == gjson.String {
		return cursor
	}
	return gjson.Result{}
}

// fetch gets a whole list, starting with the request m. It gives done the first response,
// and all the pages or none.
// What it returns is where the first response will be.
func (s *Session) fetch(l *link, m jsonrpc.Message, done func(first jsonrpc.Message, pages []string)) *jsonrpc.Message {
	var first jsonrpc.Message
	var pages []string
	seen, afterEmpty := map[string]bool{}, false
	var take func(jsonrpc.Message)
	take = func(reply jsonrpc.Message) {
		if pages == nil {
			first = reply
		}
		// An empty cursor is a cursor, but some servers mean the end by it, and then start over or refuse.
		if afterEmpty && (reply.Error != "" || reply.Result == pages[0]) {
			done(first, pages)
			return
		}
		pages = append(pages, reply.Result)
		cursor := nextCursor(reply.Result)
		switch afterEmpty = cursor.Str == ""; {
		case reply.Error != "":
			done(first, nil)
		case !cursor.Exists():
			done(first, pages)
		case seen[cursor.Str] || len(pages) == MaxPages:
			s.cfg.Log.Printf("%s is not recorded: it repeats a cursor or has more than %d pages", m.Method, MaxPages)
			done(first, nil)
		default:
			seen[cursor.Str] = true
			l.ask(withCursor(m, cursor.Raw), take)
		}
	}
	l.ask(m, take)
	return &first
}

// view is a list as the client knows it.
type view struct {
	pages []string
	// whole means that the client was given the first of these pages, and gets the others
	// from here: their cursors may mean nothing to the next process.
	whole   bool
	cursors map[string]int // the page that each cursor leads to
}

// give notes that the client is being sent the first of a list's pages.
func (s *Session) give(method string, pages []string) {
	s.given[method] = &view{pages: pages, whole: true}
	if method == jsonrpc.ListTools {
		s.clearDrift()
	}
}

// notePage notes a page that is passing from the server to the client.
func (s *Session) notePage(l *link, request jsonrpc.Message, page string) {
	v := s.given[request.Method]
	if v == nil || v.whole || request.Param("cursor").Type != gjson.String {
		s.give(request.Method, nil)
		v = s.given[request.Method]
		v.whole = false
	}
	if len(v.pages) < MaxPages {
		v.pages = append(v.pages, strings.Clone(page))
	}
	// A server need not announce that a call has changed what it offers.
	list, _ := listFor(request.Method)
	if fresh := l.lists[list.Method]; l.called && fresh != nil && list.Method != jsonrpc.ListResources && !nextCursor(page).Exists() &&
		!list.compare(fresh, v.pages).Empty() {
		s.keep(l)
		s.enforceStrict(l, list.Method, v.pages)
	}
}

// replayPage answers a request for a further page of a list that was given whole.
func (s *Session) replayPage(r *request, m jsonrpc.Message) bool {
	v := s.given[m.Method]
	if v == nil || !v.whole || len(v.pages) < 2 {
		return false
	}
	if v.cursors == nil {
		v.cursors = map[string]int{}
		for i, page := range v.pages[:len(v.pages)-1] {
			v.cursors[nextCursor(page).Str] = i + 1
		}
	}
	cursor := m.Param("cursor")
	i, ok := v.cursors[cursor.Str]
	if ok = ok && cursor.Type == gjson.String; ok {
		s.succeed(r, v.pages[i])
	}
	return ok
}

// ItemsOf returns the member of a list's pages that holds its items.
func ItemsOf(method string) string {
	list, _ := listFor(method)
	return list.Items
}
