//go:build e2e

package dev_test

import (
	"strings"
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// source is a whole server, with one tool for each of the names.
func source(greeting, names string) string {
	return `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mine", version: "1" } },
    "tools/list": { tools: ` + names + `.map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text: "` + greeting + ` from " + params?.name }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no" } }) }));
});`
}

func TestRealClientsGetEditedCodeInTheSameSession(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		home := testkit.NewHome(t)
		script := home.Write(t, "server.js", source("hello", `["greet"]`))
		home.Write(t, client.ConfigFile(), client.Config(e2e.Entry{
			Name: "mine", Command: []string{testkit.Program(t, "cmd/lazymcp"), "dev", "--", "node", script},
		}))
		session := e2e.Start(t, client, home, e2e.Options{Approve: []string{"mine"}})
		want := func(tool, text string) {
			t.Helper()
			if got := session.Call(t, "mine", tool, "{}"); !strings.Contains(got, text) {
				t.Fatalf("%s gave %q, want %q", tool, got, text)
			}
		}
		want("greet", "hello from greet")

		home.Write(t, "server.js", "const broken = ;")
		want(restart, "SyntaxError")
		want("greet", "hello from greet")

		home.Write(t, "server.js", source("bonjour", `["greet", "wave"]`))
		want(restart, "Tools added: wave")
		want("greet", "bonjour from greet")
		if client == e2e.ClaudeCode { // Codex does not list again
			testkit.Eventually(t, "the new tool is offered", func() bool {
				want("greet", "bonjour")
				return session.Tools()[client.ToolName("mine", "wave")] != ""
			})
			want("wave", "bonjour from wave")
		}
		session.End(t)
	})
}
