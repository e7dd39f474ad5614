package rewriter

import (
	"strings"
	"testing"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/scanner"
	"lazymcp/service"
)

// Each entry is named for a part of the reason that it should get.
func TestWhichRemoteEntriesAreWrapped(t *testing.T) {
	home := newHome(t)
	for name, text := range map[string]string{
		".codex/config.toml": `[mcp_servers]
			"through" = {url = "https://a.test/x", bearer_token_env_var = "T"}
			"through http" = {url = "https://a.test/x", env_http_headers = {CONTEXT7_API_KEY = "K"}}
			"may own" = {url = "https://a.test/mcp", http_headers = {X-Region = "eu"}}
			"owns its login" = {url = "https://a.test/mcp", bearer_token_env_var = "T", scopes = ["a"]}
			"merges" = {url = "https://a.test/mcp", bearer_token_env_var = "T"}`,
		".codex/work.config.toml": "[mcp_servers.merges]\nurl = 'https://b.test/mcp'",
		".claude.json": `{"mcpServers": {
			"through": {"type": "http", "url": "https://a.test/x", KEY},
			"OAuth": {"type": "http", "url": "https://a.test/mcp", "oauth": {}, KEY},
			"may own": {"type": "http", "url": "https://a.test/mcp", "headersHelper": "x"},
			"SSE": {"type": "sse", "url": "https://a.test/mcp", KEY},
			"transport": {"type": "ws", "url": "https://a.test/mcp", KEY},
			"placeholder": {"type": "http", "url": "https://a.test/mcp?k=${TOKEN}", KEY},
			"not a plain": {"type": "http", "url": "https://a.test/a/../mcp", KEY},
			"URL is matched": {"type": "http", "url": "https://denied.test/mcp", KEY},
			"local port is matched": {"type": "http", "url": "https://a.test/slips", KEY}}}`,
		".claude/settings.json": `{"deniedMcpServers": [{"serverUrl": "https://denied.test/*"}, {"serverUrl": "http://127.0.0.1:*/slips"}]}`,
		".mcp.json":             `{"mcpServers": {"travels": {"type": "http", "url": "https://a.test/mcp", KEY}}}`,
		".cursor/mcp.json": `{"mcpServers": {"through": {"url": "https://a.test/mcp", KEY}, "SSE": {"url": "https://a.test/x", KEY},
			"transport": {"type": "http", "url": "https://a.test/v1/sse", KEY}}}`,
		".gemini/settings.json":          `{"mcpServers": {"through": {"httpUrl": "https://a.test/x", KEY}, "SSE": {"url": "https://a.test/mcp", KEY}}}`,
		".config/opencode/opencode.json": `{"mcp": {"through": {"type": "remote", "url": "https://a.test/mcp", "oauth": false}}}`,
	} {
		home.Write(t, name, strings.ReplaceAll(text, " KEY}", ` "headers": {"Authorization": "Bearer ${T}"}}`))
	}
	plan := func(env ...string) *Plan {
		m := scanner.Machine{OS: "linux", Home: string(home), Dir: string(home), Root: home.Path("root"), Env: env}
		p, err := NewPlan(m, service.Programs{State: state.In(string(home))}, Request{Mode: Setup, Remote: true})
		testkit.Equal(t, err, nil)
		return p
	}
	items := plan().Items()
	testkit.Equal(t, len(items), 22)
	for _, it := range items {
		if !strings.Contains(it.Reason, it.Name) || (it.Action() == Wrap) != strings.HasPrefix(it.Name, "through") {
			t.Errorf("%s in %s: %s, %s", it.Name, it.File.Path, it.Action(), it.Reason)
		}
	}
	testkit.Equal(t, len(plan("https_proxy=http://proxy.test").Changes()), 0)
	testkit.Equal(t, len(plan("https_proxy=http://proxy.test", "NO_PROXY=localhost,127.0.0.1").Changes()), 6)
}
