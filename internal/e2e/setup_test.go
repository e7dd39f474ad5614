//go:build e2e

package e2e_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// The main job, from a direct config to a wrapped one and back. Everything speaks the old
// protocol and context7 the new.
func TestSetupMakesServersLazy(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		m := newMachine(t, client, map[string]e2e.Package{"everything": e2e.Everything, "context7": e2e.Context7})
		m.excludeGetSum()

		direct := m.session("project")
		offered := direct.Tools()
		direct.End(t)
		m.wantStarted("a direct session", "context7", "everything")
		if offered[client.ToolName("everything", "echo")] == "" || offered[client.ToolName("context7", "query-docs")] == "" ||
			offered[client.ToolName("everything", "get-sum")] != "" {
			t.Fatalf("direct, the model is offered %v", slices.Sorted(maps.Keys(offered)))
		}

		original := m.config()
		m.lazymcp("setup", "--yes")
		m.wantStarted("setup")
		if n := strings.Count(m.config(), "lazymcp-run"); n != 2 {
			t.Fatalf("setup wrapped %d entries of 2:\n%s", n, m.config())
		}
		m.lazymcp("setup", "uninstall", "--yes")
		if got := m.config(); got != original {
			t.Fatalf("uninstall gave\n%s\nwant\n%s", got, original)
		}
		m.lazymcp("setup", "--yes")

		sameTools(t, m.record("project"), offered)
		m.wantStarted("the first wrapped session", "context7", "everything")
		m.wantNothingRunning()

		second := m.session("project")
		sameTools(t, second.Tools(), offered)
		m.wantStarted("the second session")
		if got := second.Call(t, "everything", "get-sum", `{"a":2,"b":3}`); strings.Contains(got, "is 5") {
			t.Fatalf("the excluded tool ran: %s", got)
		}
		m.wantStarted("asking for the excluded tool")
		testkit.Contains(t, second.Call(t, "everything", "echo", `{"message":"hi"}`), "Echo: hi")
		m.wantStarted("a call", "everything")
		sameTools(t, second.Tools(), offered)
		second.End(t)
		m.wantNothingRunning()

		third := m.session("project")
		m.wantStarted("the third session")
		queryDocs(t, third, "hooks")
		m.wantStarted("a call", "context7")
		sameTools(t, third.Tools(), offered)
		third.End(t)
		m.wantNothingRunning()

		m.lazymcp("setup", "uninstall", "--yes")
		got := m.config()
		if client == e2e.ClaudeCode { // it keeps its own state in the same file
			got, original = gjson.Get(got, "mcpServers").Raw, gjson.Get(original, "mcpServers").Raw
		}
		if got != original {
			t.Fatalf("after use, uninstall gave\n%s\nwant\n%s", got, original)
		}
	})
}

// excludeGetSum hides one of everything's tools, in the client's own way.
func (m *machine) excludeGetSum() {
	if m.client == e2e.ClaudeCode {
		m.home.Write(m.t, ".claude/settings.json", `{"permissions": {"deny": ["mcp__everything__get-sum"]}}`)
		return
	}
	// The last is offered only to a client that says it has roots.
	const header, rule = "[mcp_servers.everything]\n", `enabled_tools = ["echo", "get-tiny-image", "get-roots-list"]  # enough for now` + "\n"
	m.home.Write(m.t, m.client.ConfigFile(), strings.Replace(m.config(), header, header+rule, 1))
}

// sameTools compares whole definitions, not only names.
func sameTools(t *testing.T, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("the model is offered\n%v\nwant\n%v", got, want)
	}
}
