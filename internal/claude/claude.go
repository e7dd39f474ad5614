// Package claude reads the rules in Claude Code's settings that match a server by its
// command line or URL. A wrapper hides both from the client, so setup and the runtime
// have to apply them.
package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/internal/environ"
)

// Settings says where Claude Code's settings files are.
type Settings struct {
	Home    string
	Env     []string // NAME=value
	Managed string   // the administrator's folder
}

// ManagedDir returns the administrator's folder on a system named as by GOOS.
func ManagedDir(system string) string {
	switch system {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// Denied returns an error that names the rule and its file if Claude Code would
// refuse to start argv. The environment and directory are the wrapper's own.
func Denied(home string, env []string, dir string, argv []string) error {
	return Settings{Home: home, Env: env, Managed: ManagedDir(runtime.GOOS)}.Denied(dir, argv)
}

// Denied is the package's Denied, for settings in any place.
func (s Settings) Denied(dir string, argv []string) error {
	files := slices.Concat(s.UserFiles(), ProjectFiles(dir))
	if project, _ := environ.Lookup(s.Env, "CLAUDE_PROJECT_DIR"); project != "" && project != dir {
		files = append(files, ProjectFiles(project)...)
	}
	for _, rule := range Rules(files) {
		if rule.Deny && rule.MatchesCommand(argv, s.Env) {
			return fmt.Errorf("the command is denied by %s; remove the entry or that rule", rule)
		}
	}
	return nil
}

// ConfigDir returns the user's Claude Code folder.
func (s Settings) ConfigDir() string {
	if dir, _ := environ.Lookup(s.Env, "CLAUDE_CONFIG_DIR"); dir != "" {
		return dir
	}
	return filepath.Join(s.Home, ".claude")
}

// UserFiles lists the settings files that count in every project. They need not exist.
func (s Settings) UserFiles() []string {
	files := []string{
		filepath.Join(s.ConfigDir(), "settings.json"),
		filepath.Join(s.ConfigDir(), "remote-settings.json"),
		filepath.Join(s.Managed, "managed-settings.json"),
	}
	dropIns := filepath.Join(s.Managed, "managed-settings.d")
	names, _ := os.ReadDir(dropIns)
	for _, name := range names {
		if strings.HasSuffix(name.Name(), ".json") && !strings.HasPrefix(name.Name(), ".") {
			files = append(files, filepath.Join(dropIns, name.Name()))
		}
	}
	return files
}

// ProjectFiles lists a project's settings files. They need not exist.
func ProjectFiles(dir string) []string {
	return []string{filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json")}
}

// Rule is one member of allowedMcpServers or deniedMcpServers. It has a Command, a URL or a Name.
type Rule struct {
	File    string
	Deny    bool
	Command []string
	URL     string // * matches anything
	Name    string
}

func (r Rule) String() string {
	if r.Deny {
		return "deniedMcpServers in " + r.File
	}
	return "allowedMcpServers in " + r.File
}

// Rules reads the rules in settings files. A file that cannot be read has none, as for Claude Code.
func Rules(files []string) []Rule {
	var rules []Rule
	for _, file := range files {
		data, _ := os.ReadFile(file)
		gjson.Parse(strings.TrimPrefix(string(data), "\ufeff")).ForEach(func(key, list gjson.Result) bool {
			if key.Str != "deniedMcpServers" && key.Str != "allowedMcpServers" {
				return true
			}
			for _, member := range list.Array() {
				rule := Rule{File: file, Deny: key.Str == "deniedMcpServers", URL: member.Get("serverUrl").Str, Name: member.Get("serverName").Str}
				for _, arg := range member.Get("serverCommand").Array() {
					rule.Command = append(rule.Command, arg.Str)
				}
				rules = append(rules, rule)
			}
			return true
		})
	}
	return rules
}

// MatchesCommand says whether the rule names exactly this command line, as written or once expanded.
func (r Rule) MatchesCommand(argv, env []string) bool {
	return len(r.Command) > 0 && slices.EqualFunc(r.Command, argv, func(want, got string) bool {
		want = Expand(want, env)
		return want == got || want == Expand(got, env)
	})
}

// MatchesURL says whether the rule's pattern covers a URL.
func (r Rule) MatchesURL(url string, env []string) bool {
	if r.URL == "" {
		return false
	}
	pattern, rest := strings.ToLower(Expand(r.URL, env)), strings.ToLower(Expand(url, env))
	// A pattern without a path covers every path.
	if _, address, _ := strings.Cut(pattern, "://"); !strings.Contains(address, "/") {
		pattern, rest = pattern+"/*", rest+"/"
	}
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(rest, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// Expand replaces ${NAME} and ${NAME:-default} as Claude Code does. An unset variable stays as written.
func Expand(text string, env []string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + text
		}
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		value, set := environ.Lookup(env, name)
		if !set {
			if value = fallback; !hasFallback {
				value = "${" + inside + "}"
			}
		}
		out.WriteString(before + value)
		text = after
	}
}
