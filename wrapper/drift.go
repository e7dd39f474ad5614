package wrapper

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// drift is how a live tool differs, in a way that matters, from the one the client knows.
type drift struct {
	definition string // empty when the tool is gone
	lessSafe   string // the annotation that became less safe, if one did
}

// warning is the error that a call got for a changed tool.
type warning struct {
	definition string
	upTo       int // the last request that was made without knowing of it
}

// compareList tells the client when a live list is not the one that it was given.
func (s *Session) compareList(l *link, list List) {
	given, live := s.given[list.Method], l.lists[list.Method]
	if given == nil || live == nil {
		return
	}
	changes := list.compare(given.pages, live)
	if changes.Empty() {
		return
	}
	s.cfg.Log.Printf("%s differs from what the client was given: %s", list.Method, changes.counts())
	s.announce(list)
	if list.Method != jsonrpc.ListTools {
		return
	}
	l.drift = map[string]drift{}
	for _, name := range changes.Removed {
		l.drift[name] = drift{}
	}
	old, now := list.index(given.pages), list.index(live)
	for _, name := range changes.Changed {
		d := drift{definition: now[name], lessSafe: lessSafe(old[name], now[name])}
		if d.lessSafe != "" || !jsonrpc.Equal(gjson.Get(old[name], "inputSchema").Raw, gjson.Get(now[name], "inputSchema").Raw) {
			l.drift[name] = d
		}
	}
}

func (c Changes) counts() string {
	return fmt.Sprintf("%d added, %d removed, %d changed", len(c.Added), len(c.Removed), len(c.Changed))
}

// Summary counts the changes, and names the first few.
func (c Changes) Summary() string {
	names := slices.Concat(c.Added, c.Removed, c.Changed)
	return c.counts() + ": " + strings.Join(names[:min(len(names), 10)], ", ")
}

// lessSafe returns an annotation that promised more in the old definition than in the new.
func lessSafe(old, now string) string {
	promises := func(tool, hint string, safe bool) bool {
		annotations := gjson.Get(tool, "annotations")
		// A tool that only reads can neither destroy anything nor suffer from repetition.
		if hint != "openWorldHint" && annotations.Get("readOnlyHint").Type == gjson.True {
			return true
		}
		value := annotations.Get(hint)
		return value.IsBool() && value.Bool() == safe
	}
	for _, a := range [...]struct {
		hint string
		safe bool
	}{{"readOnlyHint", true}, {"destructiveHint", false}, {"openWorldHint", false}, {"idempotentHint", true}} {
		if promises(old, a.hint, a.safe) && !promises(now, a.hint, a.safe) {
			return a.hint
		}
	}
	return ""
}

// checkDrift stops a call that the client made, or approved, for a tool that has since changed.
func (s *Session) checkDrift(l *link, r *request, call jsonrpc.Message) error {
	if l.unlisted != nil {
		return s.checkUnlisted(l, call.Param("name").Str)
	}
	if len(l.drift) == 0 {
		return nil
	}
	name := call.Param("name").Str
	d, drifted := l.drift[name]
	if !drifted {
		return nil
	}
	if d.lessSafe != "" {
		return fmt.Errorf("the call was not sent: tool %q has become less safe (%s) since the client listed it; "+
			"list the tools again or reconnect\n%s", name, d.lessSafe, d.definition)
	}
	if w, warned := s.warned[name]; !warned || w.definition != d.definition {
		s.warned[strings.Clone(name)] = warning{d.definition, s.requests}
	} else if r.number > w.upTo {
		return nil
	}
	if d.definition == "" {
		return fmt.Errorf("the call was not sent: the server no longer has the tool %q", name)
	}
	return fmt.Errorf("the call was not sent: the input of tool %q has changed; call it again to match its new definition\n%s", name, d.definition)
}

// failureOf returns the error in the answer to tools/list, unless it only says that there are no tools.
func failureOf(reply jsonrpc.Message) error {
	if reply.Error == "" || gjson.Get(reply.Error, "code").Int() == jsonrpc.CodeMethodNotFound {
		return nil
	}
	return errors.New("the server failed to list its tools (" + gjson.Get(reply.Error, "message").Str + ")")
}

// checkUnlisted stops a call that the client may have approved by annotations that cannot
// be checked now, and asks for the list again for the sake of the next one.
func (s *Session) checkUnlisted(l *link, name string) error {
	tools, _ := listFor(jsonrpc.ListTools)
	if given := s.given[tools.Method]; given == nil || lessSafe(tools.index(given.pages)[name], "{}") == "" {
		return nil
	}
	s.fetch(l, s.listRequest(tools.Method), func(first jsonrpc.Message, pages []string) {
		l.unlisted, l.lists[tools.Method] = failureOf(first), pages
		s.compareList(l, tools)
	})
	return fmt.Errorf("the call was not sent: %w, so tool %q may no longer be as safe as the client was told; try again", l.unlisted, name)
}

// enforceStrict has a server that changed a list after a call take no more requests.
func (s *Session) enforceStrict(l *link, method string, pages []string) {
	if l.refused == nil && pages != nil {
		if l.refused = s.checkStrict(l, s.hello.client, method, catalog.Answer{Pages: pages}); l.refused != nil {
			s.cfg.Log.Printf("refused: %v", l.refused)
		}
	}
}

// clearDrift is for when the client has listed the tools again.
func (s *Session) clearDrift() {
	clear(s.warned)
	if s.link != nil {
		s.link.drift, s.link.unlisted = nil, nil
	}
}

// checkStrict refuses, under --strict, an answer that differs from the recorded one.
func (s *Session) checkStrict(l *link, client catalog.Client, method string, live catalog.Answer) error {
	if !s.cfg.Strict || method == jsonrpc.ListResources {
		return nil
	}
	baseline, ok := l.baseline[client]
	if !ok {
		// Read afresh, so that a refresh takes effect in sessions that are already open.
		baseline = s.reload(client)
		l.baseline[client] = baseline
	}
	recorded, ok := baseline[method]
	if !ok || recorded.Error != "" && live.Error != "" {
		return nil
	}
	difference := "its answer"
	if list, ok := listFor(method); ok {
		changes := list.compare(recorded.Pages, live.Pages)
		if changes.Empty() {
			return nil
		}
		difference = changes.Summary()
	} else if recorded.Pages != nil && live.Pages != nil && sameServer(recorded.Pages[0], live.Pages[0]) {
		return nil
	}
	return fmt.Errorf("%s differs from the catalog (%s), and strict mode refuses that; to accept it, run %s", method, difference, s.cfg.Refresh)
}

// sameServer compares two handshake results, but for the protocol versions in them.
func sameServer(a, b string) bool {
	for _, path := range [...]string{"serverInfo", `_meta.io\.modelcontextprotocol/serverInfo`, "instructions", "capabilities"} {
		if !jsonrpc.Equal(gjson.Get(a, path).Raw, gjson.Get(b, path).Raw) {
			return false
		}
	}
	return true
}
