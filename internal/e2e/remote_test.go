//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
)

// One home serves both clients, as it has one service and one port.
func TestSetupRemoteServesRealClients(t *testing.T) {
	home, server := testkit.NewHome(t), webtest.New(t, webtest.Sessions)
	t.Cleanup(func() { e2e.KillAll(home) })
	command := home.WithFakeSystemd(t)
	lazymcp := func(args ...string) string {
		testkit.Program(t, "cmd/lazymcp-run")
		out, err := command(testkit.Program(t, "cmd/lazymcp"), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("lazymcp %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	entry := e2e.Entry{Name: "web", URL: server.URL + "/mcp?team=a%20b"}
	claude, _ := sjson.Set(e2e.ClaudeCode.Config(entry), "mcpServers.web.headers.Authorization", "Bearer claude-code")
	home.Write(t, e2e.ClaudeCode.ConfigFile(), claude)
	home.Write(t, e2e.Codex.ConfigFile(), e2e.Codex.Config(entry)+`http_headers.Authorization = "Bearer codex"`+"\n")
	testkit.Contains(t, lazymcp("setup", "--yes", "--remote", "--service"), "2 servers wrapped")
	testkit.Contains(t, lazymcp("setup", "status", "--json"), `"problems": []`)
	server.Want("", 0)

	clients := []e2e.Client{e2e.Codex, e2e.ClaudeCode}
	for i, client := range clients {
		session := e2e.Start(t, client, home, e2e.Options{Approve: []string{"web"}})
		testkit.Contains(t, session.Call(t, "web", "echo", `{"text":"hi there"}`), "hi there")
		call := server.Await("tools/call", i+1)
		testkit.Equal(t, call.Header.Get("Authorization"), "Bearer "+client.String())
		testkit.Equal(t, call.RequestURI, "/mcp?team=a%20b")
		session.End(t)
	}
	testkit.Contains(t, lazymcp("logs", "web"), "waking")

	testkit.Contains(t, lazymcp("setup", "uninstall", "--yes"), "service is removed")
	for _, client := range clients {
		config := (&machine{t: t, client: client, home: home}).config()
		if !strings.Contains(config, `"`+entry.URL+`"`) {
			t.Errorf("uninstall left:\n%s", config)
		}
	}
}
