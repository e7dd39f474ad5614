package scanner

import (
	"maps"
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
	// An entry of the user's runs in every project, so each project's rules bear on it.
	var everyProject []claude.Rule
	projectRules := map[string][]claude.Rule{}
	addProject := func(dir string) {
		if _, done := projectRules[dir]; done || !exists(filepath.Join(dir, ".claude")) {
			return
		}
		r.ruleFrom = append(r.ruleFrom, claude.ProjectFiles(dir)...)
		projectRules[dir] = claude.Rules(claude.ProjectFiles(dir))
		everyProject = append(everyProject, projectRules[dir]...)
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

	for _, file := range files {
		userRules, plugins := r.claudeSettings(file)
		everyRule := slices.Concat(userRules, everyProject)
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

// claudeSettings reads the rules and plugins of this environment's Claude Code folder, and of
// the file's own, which may be another shell's CLAUDE_CONFIG_DIR.
func (r *Result) claudeSettings(file *File) (rules []claude.Rule, plugins map[string]string) {
	m := r.Machine
	settings := claude.Settings{Home: m.Home, Env: m.Env, Managed: m.Root + claude.ManagedDir(m.OS)}
	dirs := []string{settings.ConfigDir()}
	if own := filepath.Dir(file.Path); own == m.Home && file.Location.Scope == configs.User {
		dirs = append(dirs, filepath.Join(own, ".claude"))
	} else if file.Location.Scope == configs.User {
		dirs = append(dirs, own)
	}
	plugins = map[string]string{}
	for _, dir := range slices.Compact(dirs) {
		settings.Env = []string{"CLAUDE_CONFIG_DIR=" + dir}
		paths := settings.UserFiles()
		r.ruleFrom, rules = append(r.ruleFrom, paths...), append(rules, claude.Rules(paths)...)
		maps.Copy(plugins, r.pluginCommands(dir))
	}
	return rules, plugins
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
