package claude

import (
	"strings"
	"testing"

	"lazymcp/internal/testkit"
)

func TestDeniedInEverySettingsFile(t *testing.T) {
	for _, name := range []string{
		"config/settings.json", "managed/managed-settings.json", "managed/managed-settings.d/10-mcp.json",
		"project/.claude/settings.json", "project/.claude/settings.local.json", "cwd/.claude/settings.json",
	} {
		home := testkit.NewHome(t)
		file := home.Write(t, name, "\ufeff"+`{"allowedMcpServers": [{"serverCommand": ["good"]}],
			"deniedMcpServers": [{"serverName": "x"}, {"serverCommand": ["npx", "${PKG}", "${UNSET:-a}"]}]}`)
		settings := Settings{Home: string(home), Managed: home.Path("managed"), Env: []string{
			"PKG=bad", "CLAUDE_CONFIG_DIR=" + home.Path("config"), "CLAUDE_PROJECT_DIR=" + home.Path("project"),
		}}
		if err := settings.Denied(home.Path("cwd"), []string{"npx", "bad", "a"}); err == nil || !strings.Contains(err.Error(), "deniedMcpServers in "+file) {
			t.Errorf("%s: got %v", name, err)
		}
		for _, argv := range [][]string{{"good"}, {"npx", "bad"}, {"npx", "bad", "a", "b"}, nil} {
			if err := settings.Denied(home.Path("cwd"), argv); err != nil {
				t.Errorf("%s: %q: %v", name, argv, err)
			}
		}
	}
}

func TestMatchesURL(t *testing.T) {
	for pattern, want := range map[string]bool{
		"https://mcp.example.com/v1": true, "https://*.example.com/*": true, "*://MCP.example.com": true,
		"https://mcp.example.com/v": false, "https://example.com/*": false, "https://mcp.example": false, "": false,
	} {
		if got := (Rule{URL: pattern}).MatchesURL("https://mcp.example.com/v1", nil); got != want {
			t.Errorf("%q: got %v", pattern, got)
		}
	}
}
