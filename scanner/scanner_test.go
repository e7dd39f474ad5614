package scanner

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lazymcp/configs"
	"lazymcp/internal/testkit"
)

const oneServer = `{"mcpServers": {"a": {"command": "npx", "args": ["pkg"]}}, "servers": {"a": {"command": "x"}}}`

// scan writes files under a throwaway home, with HOME in them standing for its path.
func scan(t *testing.T, system string, files map[string]string, env ...string) (*Result, testkit.Home) {
	home := testkit.NewHome(t)
	for name, text := range files {
		home.Write(t, name, strings.ReplaceAll(text, "HOME", filepath.ToSlash(string(home))))
	}
	result, err := Scan(Machine{OS: system, Home: string(home), Dir: home.Path("work"), Root: home.Path("root"), Env: env}, Request{})
	if err != nil {
		t.Fatal(err)
	}
	return result, home
}

func TestFindsEachSystemsFiles(t *testing.T) {
	bySystem := map[string][]string{
		"linux":  {".config/Claude/claude_desktop_config.json", ".config/Code/User/mcp.json"},
		"darwin": {"Library/Application Support/Claude/claude_desktop_config.json", "Library/Application Support/Code/User/mcp.json"},
		"windows": {
			"AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json",
			"AppData/Roaming/Claude/claude_desktop_config.json", "AppData/Roaming/Code/User/mcp.json",
		},
	}
	files := map[string]string{}
	for _, names := range bySystem {
		for _, name := range names {
			files[name] = oneServer
		}
	}
	for system, want := range bySystem {
		result, home := scan(t, system, files)
		var got []string
		for _, e := range result.Entries() {
			name, _ := filepath.Rel(string(home), e.File.Path)
			got = append(got, filepath.ToSlash(name))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", system, got, want)
		}
	}
}

func TestRulesThatWrappingWouldBreak(t *testing.T) {
	const codex = "[mcp_servers.a]\ncommand = 'npx'\nargs = ['pkg']\n[projects.'HOME/p']\ntrust_level = 'trusted'\n[projects.'HOME/q']\ntrust_level = 'untrusted'"
	const claude = `{"mcpServers": {"a": {"command": "npx", "args": ["pkg"]}}, "projects": {"HOME/p": {}}}`
	const plugins = `{"plugins": {"tool@market": [{"installPath": "HOME/plugin"}]}}`
	rule := func(list, word string) string {
		return `{"` + list + `McpServers": [{"serverCommand": ["npx", "` + word + `"]}]}`
	}
	for _, c := range []struct{ client, file, text, want string }{
		{"claude-code", ".claude/settings.json", rule("denied", "pkg"), "deniedMcpServers"},
		{"claude-code", ".claude/settings.json", rule("denied", "other"), ""},
		{"claude-code", "root/etc/claude-code/managed-settings.json", rule("allowed", "pkg"), "allowedMcpServers"},
		{"claude-code", "p/.claude/settings.local.json", rule("allowed", "pkg"), "allowedMcpServers"},
		{"claude-code", "plugin/.mcp.json", oneServer, "plugin tool@market"},
		{"claude-code", "plugin/.claude-plugin/plugin.json", oneServer, "plugin tool@market"},
		{"codex", "root/etc/codex/requirements.toml", "[mcp_servers.a.identity]\ncommand = 'npx'", "requirements.toml"},
		{"codex", "root/etc/codex/config.toml", "mcp_servers.a.args = []", "merges"},
		{"codex", ".codex/fast.config.toml", "mcp_servers.a.command = 'bunx'", "fast.config.toml"},
		{"codex", "p/.codex/config.toml", "mcp_servers.a.args = ['other']", "merges"},
		{"codex", "p/.codex/config.toml", "mcp_servers.a = {command = 'x', args = []}", ""},
		{"codex", "p/.codex/config.toml", "mcp_servers.a.enabled_tools = []", ""},
		{"codex", "p/sub/deep/.codex/config.toml", "mcp_servers.a.args = ['other']", "merges"},
		{"codex", "p/node_modules/.codex/config.toml", "mcp_servers.a.args = ['other']", ""},
		{"codex", "q/.codex/config.toml", "mcp_servers.a.args = ['other']", ""},
	} {
		result, _ := scan(t, "linux", map[string]string{
			".codex/config.toml": codex, ".claude.json": claude, ".claude/plugins/installed_plugins.json": plugins, c.file: c.text,
		})
		for _, e := range result.Entries() {
			want := ""
			if e.File.Client.ID == c.client {
				want = c.want
			}
			if e.File.Editable() && !strings.Contains(e.File.Path, "fast") && (!strings.Contains(e.Rule, want) || want == "" && e.Rule != "") {
				t.Errorf("with %s in %s, the rule for %s is %q", c.text, c.file, e.File.Client.ID, e.Rule)
			}
		}
	}
}

func TestObstacles(t *testing.T) {
	result, _ := scan(t, "linux", map[string]string{
		"My Tools/server": "",
		".codex/config.toml": `[mcp_servers]
			"fine" = {command = "HOME/My Tools/server"}
			"another machine" = {command = "x", environment_id = "box"}
			"whole command line" = {command = "npx -y pkg"}
			"other than strings" = {command = "x", args = [1]}
			"no command" = {}
			"or it does not exist" = {command = "HOME/My Tools/gone"}
			"OAuth" = {url = "https://example.com", scopes = ["read"]}
			"both a command and a URL" = {url = "https://example.com", command = "x"}
			"disabled" = {command = "x", enabled = false}`,
		".claude/.config.json":  `{"mcpServers": {"fine": {"command": "x", "disabled": true}}}`,
		".claude.json":          `{"mcpServers": {"unused": {"command": "x"}}}`,
		".claude/settings.json": `{"mcpServers": {"unused": {"command": "x"}}}`,
		".mcp.json":             `{"mcpServers": {"--project": {"command": "x"}}}`,
		".gemini/settings.json": `{"tools": {"sandbox": "docker"}, "mcpServers": {"sandbox": {"command": "x"}}}`,
	})
	if len(result.Entries()) != 14 {
		t.Errorf("found %d entries", len(result.Entries()))
	}
	for _, e := range result.Entries() {
		if e.Name == "fine" && e.Obstacle != "" || e.Name != "fine" && !strings.Contains(e.Obstacle, e.Name) {
			t.Errorf("%s: got %q", e.Name, e.Obstacle)
		}
	}
}

func TestRefusesAHugeFileWithoutReadingIt(t *testing.T) {
	path := testkit.NewHome(t).Write(t, "huge.json", "")
	if err := os.Truncate(path, MaxSize+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestExpandsPlaceholdersAsEachClientDoes(t *testing.T) {
	m := Machine{Home: "/h", Dir: "/w", Env: []string{"A=1"}}
	const text = "$A ${A} ${B:-2} ${env:A} {env:A} ${userHome} ${input:x}"
	for client, want := range map[string]string{
		"codex":       text,
		"claude-code": "$A 1 2 ${env:A} {env:A} ${userHome} ${input:x}",
		"gemini":      "1 1 2 ${env:A} {env:A} ${userHome} ${input:x}",
		"cursor":      "$A ${A} ${B:-2} 1 {env:A} /h ${input:x}",
		"opencode":    "$A ${A} ${B:-2} $1 1 ${userHome} ${input:x}",
	} {
		if got := m.Expand(&Entry{File: &File{Client: ClientByID(client)}}, text); got != want {
			t.Errorf("%s: got %s", client, got)
		}
	}
}

func TestRecipesGoByThePackage(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @upstash/context7-mcp@latest --api-key k":                "shared",
		`C:\Windows\cmd.exe /C npx.cmd -y @mastergo/magic-mcp`:           "shared",
		"env A=b pnpm dlx --package=@upstash/context7-mcp context7-mcp":  "shared",
		"node /usr/lib/node_modules/@upstash/context7-mcp/dist/index.js": "shared",
		"uvx --python 3.12 mcp-server-time==1.0":                         "shared",
		"python3 -m mcp_server_fetch":                                    "shared",
		"docker run -i --rm -e A -v a:b docker.io/mcp/fetch@sha256:abc":  "shared",
		"npx @modelcontextprotocol/server-memory":                        "idle",
		"npx shadcn@latest mcp":                                          "idle",
		"docker run -i --rm mcp/memory:latest":                           "keep",
		"uvx postgres-mcp":                                               "keep",
		"uvx --from git+https://github.com/oraios/serena serena":         "keep",
		"docker mcp gateway run":                                         "direct",
		"/opt/lazy-mcp-wrapper --config a.json":                          "direct",
		"lazymcp-run --config a.json":                                    "direct",
		"npx -y -p @upstash/context7-mcp node my-proxy.js":               "",
		"uvx --from mcp-server-fetch python my.py":                       "",
		"docker run --entrypoint /my/server mcp/fetch":                   "",
		"npx @21st-dev/magic@0.0.46":                                     "",
		"npx @21st-dev/magic@0.10.1":                                     "idle",
		"npx @21st-dev/magic@latest":                                     "idle",
		"/home/me/dev/x/mcp-server-memory":                               "",
		"/usr/local/bin/mcp-server-memory":                               "idle",
		"env ENABLE_GUI=true npx -y mcp-shrimp-task-manager":             "direct",
		`cmd /c "npx @browsermcp/mcp@latest"`:                            "direct",
		"wsl mise exec -- npx @browsermcp/mcp":                           "direct",
		`sh -c 'docker mcp gateway run'`:                                 "direct",
		"npx @modelcontextprotocol/server-filesystem /src/lazymcp":       "idle",
		"server --name lazymcp":                                          "",
		"python3 -u -m mcp_server_time":                                  "shared",
		"uvx -U mcp-server-time":                                         "shared",
		"docker container run -i --rm mcp/fetch":                         "shared",
		"npx shadcn add":                                                 "",
		"npx mcp-server-fetch":                                           "",
		"npx @upstash/context7-mcp-fork":                                 "",
		"npx @upstash/context7-mcp@npm:other":                            "",
		"npx proxy @upstash/context7-mcp":                                "",
		"uvx --with mcp-server-time mine":                                "",
		"uvx --from ./fork mcp-server-time":                              "",
		"docker run --name mcp/fetch mine":                               "",
		"docker run evil.example/mcp/fetch":                              "",
	} {
		got := ""
		if recipe := (&Entry{Name: "context7", File: &File{Client: ClientByID("codex")}, Server: strings.Fields(line)}).Recipe(); recipe != nil {
			got = recipe.Policy
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyCheckedRecipesStopAServer(t *testing.T) {
	for _, recipe := range configs.Recipes() {
		checked := strings.HasPrefix(recipe.Evidence, "source:") || strings.HasPrefix(recipe.Evidence, "docs:")
		allowed := map[string]bool{"keep": true, "direct": true, "idle": checked, "shared": checked}
		if !allowed[recipe.Policy] || recipe.Reason == "" {
			t.Errorf("%v has the policy %q on the evidence %q, for the reason %q", recipe.Match, recipe.Policy, recipe.Evidence, recipe.Reason)
		}
	}
}

func TestSignsOfRunningServers(t *testing.T) {
	for _, c := range [][3]string{
		{"npx -y @a/b --x", "npm exec @a/b --x", "true"},
		{"npx -y @a/b", "node /usr/bin/npx -y @a/b", "true"},
		{"uvx pkg", "/bin/uv tool uvx pkg", "true"},
		{"/opt/server", "node /opt/server", "true"},
		{"npx -y @a/b --x", "npm exec @a/b --y", "false"},
		{"nx mcp", "other mcp", "false"},
	} {
		if got := strconv.FormatBool(newSign(strings.Fields(c[0])).matches(strings.Fields(c[1]))); got != c[2] {
			t.Errorf("%s against %s: got %s", c[0], c[1], got)
		}
	}
}
