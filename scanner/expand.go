package scanner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"lazymcp/configs"
	"lazymcp/internal/claude"
	"lazymcp/internal/environ"
	"lazymcp/scanner/document"
)

var placeholders = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"shell":    regexp.MustCompile(`\$(\w+|\{[^}]+\})`),
		"editor":   regexp.MustCompile(`\$\{[^}]+\}`),
		"opencode": regexp.MustCompile(`\{(env|file):[^}]+\}`),
	}
})

// Expand fills in placeholders as the entry's client does. Those that only the
// client can fill in, such as VS Code's ${input:x}, stay as written.
func (m Machine) Expand(e *Entry, text string) string {
	style := e.File.Client.Placeholders
	switch {
	case style == "" || !strings.ContainsAny(text, "${"):
		return text
	case style == "claude":
		return claude.Expand(text, m.Env)
	}
	return placeholders()[style].ReplaceAllStringFunc(text, func(written string) string {
		name := strings.Trim(written, "${}")
		if style == "shell" {
			if value := claude.Expand("${"+name+"}", m.Env); value != "${"+name+"}" {
				return value
			}
			return written
		}
		switch kind, argument, _ := strings.Cut(name, ":"); kind {
		case "env":
			value, _ := environ.Lookup(m.Env, argument)
			return value
		case "file":
			if data, err := os.ReadFile(m.resolve(filepath.Dir(e.File.Path), argument)); err == nil {
				return strings.TrimSpace(string(data))
			}
		case "userHome":
			return m.Home
		case "workspaceFolder":
			return m.ProjectDir(e)
		case "workspaceFolderBasename":
			return filepath.Base(m.ProjectDir(e))
		case "pathSeparator", "/":
			return string(filepath.Separator)
		}
		return written
	})
}

// ExpandAll is Expand for each of several words.
func (m Machine) ExpandAll(e *Entry, words []string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = m.Expand(e, word)
	}
	return expanded
}

// ProjectDir returns the folder of the entry's project, or else the working directory.
func (m Machine) ProjectDir(e *Entry) string {
	if e.File.Location.Scope == configs.Project {
		return e.File.ProjectDir()
	}
	return cmp.Or(e.Project, m.Dir)
}

// WorkDir returns the folder that the client would start the entry in.
func (m Machine) WorkDir(e *Entry) string { return m.resolve(m.ProjectDir(e), m.Expand(e, e.Cwd())) }

func (m Machine) resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(m.Home, rest)
	}
	m.Dir = dir
	return m.abs(path)
}

// isCommandLine tells "npx -y server" from a program whose path has a space.
func (m Machine) isCommandLine(e *Entry) bool {
	command := m.Expand(e, e.Server[0])
	if !strings.ContainsAny(command, " \t\n") {
		return false
	}
	for _, extension := range []string{"", ".exe", ".cmd", ".bat"} {
		if exists(m.resolve(m.WorkDir(e), command) + extension) {
			return false
		}
	}
	return true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Environment returns the variables that the client would start the entry with.
func (m Machine) Environment(e *Entry) ([]string, error) {
	env := slices.Clone(m.Env)
	// Windows programs need much of the environment to run at all.
	if passed := e.File.Client.PassesEnv; passed != nil && m.OS != "windows" {
		asked, _ := e.Node.Get("env_vars").Strings()
		env = slices.DeleteFunc(env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !slices.Contains(passed, name) && !slices.Contains(asked, name)
		})
	}
	own, err := m.OwnEnv(e)
	for _, variable := range own {
		name, _, _ := strings.Cut(variable, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), variable)
	}
	return env, err
}

// OwnEnv returns the variables that the entry and its envFile set, with placeholders filled in.
func (m Machine) OwnEnv(e *Entry) (own []string, err error) {
	if name := e.Node.Get("envFile").Text(); name != "" {
		data, err := os.ReadFile(m.resolve(m.ProjectDir(e), m.Expand(e, name)))
		if err != nil {
			return nil, fmt.Errorf("its envFile: %w", err)
		}
		for line := range strings.Lines(strings.TrimPrefix(string(data), document.BOM)) {
			if name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); ok && !strings.HasPrefix(name, "#") {
				own = append(own, strings.TrimSpace(name)+"="+strings.Trim(value, ` "'`))
			}
		}
	}
	return append(own, m.ExpandAll(e, e.Env())...), nil
}
