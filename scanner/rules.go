package scanner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/internal/claude"
	"lazymcp/scanner/document"
	"lazymcp/wrapper/remote/port"
)

func (r *Result) filesUnder(rules string) (files []*File) {
	for _, file := range r.Files {
		if file.Client.Rules == rules && file.Doc != nil && file.Location.Scope != configs.Unused {
			files = append(files, file)
		}
	}
	return files
}

// readRules reads a file that is not ours to judge: if it is absent or broken, it has no rules.
func (r *Result) readRules(path string) *document.Node {
	r.ruleFrom = append(r.ruleFrom, path)
	doc, err := Read(path)
	if err != nil {
		return nil
	}
	return doc.Root
}

func (r *Result) applyClaudeRules() {
	files := r.filesUnder("claude")
	if len(files) == 0 {
		return
	}
	m := r.Machine
	settings := claude.Settings{Home: m.Home, Env: m.Env, Managed: m.Root + claude.ManagedDir(m.OS)}
	r.ruleFrom = append(r.ruleFrom, settings.UserFiles()...)
	userRules := claude.Rules(settings.UserFiles())

	// An entry of the user's runs in every project, so each project's rules bear on it.
	everyRule := slices.Clone(userRules)
	projectRules := map[string][]claude.Rule{}
	addProject := func(dir string) {
		if _, done := projectRules[dir]; done || !exists(filepath.Join(dir, ".claude")) {
			return
		}
		r.ruleFrom = append(r.ruleFrom, claude.ProjectFiles(dir)...)
		projectRules[dir] = claude.Rules(claude.ProjectFiles(dir))
		everyRule = append(everyRule, projectRules[dir]...)
	}
	addProject(m.Dir)
	for _, file := range files {
		for _, project := range file.Doc.Root.Get(file.Client.Projects).Members() {
			addProject(project.Key)
		}
		if file.Location.Scope == configs.Project {
			addProject(filepath.Dir(file.Path))
		}
	}

	plugins := r.pluginCommands(settings.ConfigDir())
	for _, file := range files {
		for _, e := range file.Entries {
			rules := everyRule
			if e.Project != "" {
				rules = slices.Concat(userRules, projectRules[e.Project])
			}
			if e.Rule = claudeRule(e, rules, m.Env); e.Rule == "" && len(plugins) > 0 {
				if plugin := plugins[strings.Join(m.ExpandAll(e, e.Server), "\x00")]; plugin != "" {
					e.Rule = "the plugin " + plugin + " has the same command; wrapped, its tools would appear twice"
				} else if plugin := plugins[e.URL]; plugin != "" {
					e.Rule = "the plugin " + plugin + " has the same URL; wrapped, its tools would appear twice"
				}
			}
		}
	}
}

func claudeRule(e *Entry, rules []claude.Rule, env []string) string {
	allowedAsWrapped := e.Wrapped() && slices.ContainsFunc(rules, func(rule claude.Rule) bool {
		return !rule.Deny && rule.MatchesCommand(e.Argv(), env)
	})
	for _, rule := range rules {
		switch {
		case e.URL != "" && rule.MatchesURL(e.URL, env):
			return "its URL is matched by " + rule.String()
		case e.Remote() && (rule.MatchesURL(e.WrittenURL(), env) || rule.MatchesURL(port.LocalURL(port.FirstPort, e.URL), env)):
			return "its URL at a local port is matched by " + rule.String()
		case rule.MatchesCommand(e.Server, env) && (rule.Deny || !allowedAsWrapped):
			return "its command is named by " + rule.String()
		}
	}
	return ""
}

// pluginCommands maps the command lines and URLs of installed plugins' servers to the plugins' names.
func (r *Result) pluginCommands(configDir string) map[string]string {
	commands := map[string]string{}
	for _, plugin := range r.readRules(filepath.Join(configDir, "plugins", "installed_plugins.json")).Get("plugins").Members() {
		installs := plugin.Members()
		if plugin.Kind == document.Table {
			installs = []*document.Node{plugin}
		}
		for _, install := range installs {
			root := install.Get("installPath").Text()
			if root == "" {
				continue
			}
			env := append(slices.Clip(r.Machine.Env), "CLAUDE_PLUGIN_ROOT="+root)
			for _, server := range r.pluginServers(root) {
				argv := server.Argv()
				for i, word := range argv {
					argv[i] = claude.Expand(word, env)
				}
				if argv != nil {
					commands[strings.Join(argv, "\x00")] = plugin.Key
				} else if url := server.Get("url").Text(); url != "" {
					commands[url] = plugin.Key
				}
			}
		}
	}
	return commands
}

// pluginServers reads a plugin's .mcp.json and its manifest, which holds servers or the paths of more files.
func (r *Result) pluginServers(root string) (servers []*document.Node) {
	declared := r.readRules(filepath.Join(root, ".claude-plugin", "plugin.json")).Get("mcpServers")
	sources := []*document.Node{{Kind: document.String, Str: ".mcp.json"}, declared}
	if declared.Is(document.Array) {
		sources = append(sources[:1], declared.Members()...)
	}
	for _, source := range sources {
		if source.Is(document.String) {
			source = r.readRules(filepath.Join(root, source.Str))
		}
		servers = slices.Concat(servers, source.Members(), source.Get("mcpServers").Members())
	}
	return servers
}

// addCodexProjects reads the projects that Codex trusts, as it merges their entries with the user's.
func (r *Result) addCodexProjects() {
	for _, file := range r.filesUnder("codex") {
		for _, project := range file.Doc.Root.Get("projects").Members() {
			for _, location := range file.Client.Files {
				if location.Scope == configs.Project && project.Get("trust_level").Text() == "trusted" {
					path := filepath.Join(project.Key, location.Path)
					r.ruleFrom = append(r.ruleFrom, path)
					r.add(path, file.Client, location)
				}
			}
		}
	}
}

func (r *Result) applyCodexRules() {
	files := r.filesUnder("codex")
	if len(files) == 0 {
		return
	}
	markMerged(files)
	r.markPinned(files)
}

// markMerged finds the entries whose command and args, or URL and login, may come from different layers.
func markMerged(files []*File) {
	layers := map[string][]*Entry{}
	for _, file := range files {
		for _, e := range file.Entries {
			// A file from some other place is no layer of this Codex.
			if file.Location.Path != "" {
				layers[e.Name] = append(layers[e.Name], e)
			}
		}
	}
	for _, entries := range layers {
		for _, e := range entries {
			for _, other := range entries {
				// Two projects are never merged with each other.
				merged := e != other && (e.File.Location.Scope != configs.Project || other.File.Location.Scope != configs.Project)
				if merged && e.Remote() {
					e.Rule = "remote, and Codex merges it with the entry in " + other.File.Path
				} else if merged && launches(e) && launches(other) && (isPartial(e) || isPartial(other)) {
					e.Rule = fmt.Sprintf("Codex merges it with the entry in %s, and one of them sets only command or only args", other.File.Path)
				}
			}
		}
	}
}

func (r *Result) markPinned(files []*File) {
	for _, location := range files[0].Client.Files {
		if location.Scope != configs.System || !r.Machine.has(location) {
			continue
		}
		_, looked := r.Machine.find(location.Path)
		path := filepath.Join(filepath.Dir(looked), "requirements.toml")
		required := r.readRules(path).Get("mcp_servers")
		for _, file := range files {
			for _, e := range file.Entries {
				if identity := required.Get(e.Name, "identity"); identity != nil && (!e.Wrapped() || identity.Get(document.CommandKey).Text() != e.Prefix[0]) {
					e.Rule = "its identity is pinned by " + path
				}
			}
		}
	}
}

func launches(e *Entry) bool {
	return e.Node.Get(document.CommandKey) != nil || e.Node.Get(document.ArgsKey) != nil
}

func isPartial(e *Entry) bool {
	return e.Node.Get(document.CommandKey) == nil || e.Node.Get(document.ArgsKey) == nil
}
