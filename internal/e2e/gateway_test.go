//go:build e2e

package e2e_test

import (
	"encoding/json"
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

func TestGatewayWithRealServers(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		m := newMachine(t, client, nil)
		servers := map[string]any{}
		for alias, server := range map[string]e2e.Package{"everything": e2e.Everything, "memory": e2e.Memory, "context7": e2e.Context7} {
			servers[alias] = map[string]any{"command": server.Program(), "catalog": "catalogs/" + alias + ".json", "env": map[string]string{
				"NODE_OPTIONS": "--require " + m.home.Path("witness.cjs"), "ENTRY": alias,
				"CONTEXT7_API_URL": e2e.Context7API(), "MEMORY_FILE_PATH": m.home.Path("memory.jsonl"),
			}}
		}
		text, _ := json.Marshal(map[string]any{"version": 1, "servers": servers})
		config := m.home.Write(t, "gateway.json", string(text))
		m.lazymcp("gateway", "snapshot", config)
		m.wantStarted("the snapshot", "context7", "everything", "memory")
		testkit.Contains(t, m.lazymcp("gateway", "check", config), `"valid": true`)

		m.names = []string{"hub"}
		m.home.Write(t, client.ConfigFile(), client.Config(e2e.Entry{Name: "hub", Command: []string{testkit.Program(t, "cmd/lazymcp"), "gateway", "serve", config}}))
		s := m.session("project")
		for _, tool := range []string{"everything__get-sum", "memory__read_graph", "context7__query-docs"} {
			if name := client.ToolName("hub", tool); s.Tools()[name] == "" {
				t.Fatalf("%s is not among %v", name, s.Tools())
			}
		}
		m.wantStarted("opening a session")

		testkit.Contains(t, s.Call(t, "hub", "everything__get-sum", `{"a":2,"b":3}`), "is 5")
		m.wantStarted("the first call", "everything")
		testkit.Contains(t, s.Call(t, "hub", "everything__get-resource-links", `{"count":1}`), "mcp-lazy://everything/demo://")
		// The server speaks the older protocol and the clients the newer, so these callbacks cross over.
		roots := map[e2e.Client]string{e2e.Codex: "no roots", e2e.ClaudeCode: m.home.Path("project")}
		testkit.Contains(t, s.Call(t, "hub", "everything__get-roots-list", `{}`), roots[client])
		testkit.Contains(t, s.Call(t, "hub", "everything__trigger-elicitation-request", `{}`), "User cancelled")
		testkit.Contains(t, s.Call(t, "hub", "everything__trigger-sampling-request", `{"prompt":"hi"}`), "does not support sampling")

		s.Call(t, "hub", "memory__create_entities", `{"entities":[{"name":"Ada","entityType":"person","observations":[]}]}`)
		testkit.Contains(t, s.Call(t, "hub", "memory__read_graph", `{}`), "Ada")
		testkit.Contains(t, s.Call(t, "hub", "context7__query-docs", `{"libraryId":"/facebook/react","query":"hooks"}`), "the manual on hooks")
		m.wantStarted("the other calls", "context7", "memory")
		s.End(t)
		m.wantNothingRunning()
	})
}
