package wrapper

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
)

func neutralDir(dir state.Dir) string { return dir.Path("empty") }

// leaveProject moves the server to a neutral directory, unless the project could change what runs.
func (c *Config) leaveProject(executable string) {
	neutral := neutralDir(c.State)
	env := catalog.WithoutDirectory(c.Env)
	if c.TiedBy = c.relativePath(env); c.TiedBy == "" {
		c.TiedBy = c.projectFile(neutral, executable)
	}
	if c.TiedBy == "" && os.MkdirAll(neutral, 0o700) != nil {
		c.TiedBy = "a state folder that cannot be written"
	}
	if c.TiedBy == "" {
		c.Dir, c.Env = neutral, env
	}
}

// relativePath names a part of the launch that is looked up from the working directory.
func (s Spec) relativePath(env []string) string {
	if filepath.Base(s.Command) != s.Command && !filepath.IsAbs(s.Command) {
		return "a relative command"
	}
	for _, arg := range s.Args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if arg != "" && !filepath.IsAbs(arg) && (looksRelative(arg) || exists(filepath.Join(s.Dir, arg))) {
			return "a relative path in the arguments"
		}
	}
	for _, fact := range catalog.Environment(env, s.IgnoreEnv) {
		isPath := strings.HasSuffix(fact.Name, "PATH") || strings.HasSuffix(fact.Name, "_FILE") || strings.HasSuffix(fact.Name, "_DIR")
		if startsRelative(fact.Value) || isPath && slices.ContainsFunc(filepath.SplitList(fact.Value), func(path string) bool {
			return path != "" && !filepath.IsAbs(path) && !strings.ContainsAny(path[:1], `/\~%$`)
		}) {
			return "a relative path in " + fact.Name
		}
	}
	return ""
}

func startsRelative(path string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(strings.TrimPrefix(path, "file:")), "/")
	return first == "." || first == ".." || strings.HasPrefix(first, ".:") // the last is a docker volume
}

// looksRelative also knows the name of a file that the server has yet to make.
func looksRelative(arg string) bool {
	switch filepath.Ext(arg) {
	case ".json", ".jsonl", ".yaml", ".yml", ".toml", ".env", ".db", ".sqlite", ".sqlite3", ".log", ".txt":
		return !strings.Contains(arg, "://")
	}
	return startsRelative(arg)
}

// projectFile returns a file that launchers would find from one directory and not from the other.
func (s Spec) projectFile(neutral, executable string) string {
	names := []string{".npmrc", "bunfig.toml", "uv.toml"}
	if strings.HasPrefix(filepath.Base(s.Command), "uv") {
		names = append(names, "pyproject.toml", ".python-version")
	}
	shimmed := strings.Contains(executable, "shims") || strings.Contains(strings.ToLower(executable), "volta")
	if shimmed {
		names = append(names, ".tool-versions", "mise.toml", ".mise.toml", ".nvmrc", ".node-version", ".python-version")
	}
	home := filepath.Dir(filepath.Dir(neutral))
	mine, theirs := ancestors(home), ancestors(s.Dir)
	for _, dir := range slices.Concat(theirs, mine) {
		if slices.Contains(mine, dir) && slices.Contains(theirs, dir) {
			continue
		}
		for _, name := range names {
			// In the home directory these are the user's own settings, which apply everywhere.
			if path := filepath.Join(dir, name); dir != home && exists(path) {
				return path
			}
		}
		if path := s.localPackage(dir, shimmed); path != "" {
			return path
		}
	}
	return ""
}

// localPackage returns a directory's own copy of a package that the arguments name.
func (s Spec) localPackage(dir string, shimmed bool) string {
	manifest := filepath.Join(dir, "package.json")
	data, _ := os.ReadFile(manifest)
	if shimmed && gjson.GetBytes(data, "volta").Exists() {
		return manifest
	}
	modules := filepath.Join(dir, "node_modules")
	installed := exists(modules)
	if data == nil && !installed {
		return ""
	}
	for _, arg := range s.Args {
		name := strings.TrimPrefix(arg, "--package=")
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		if !filepath.IsLocal(name) || strings.HasPrefix(name, "-") {
			continue
		}
		if gjson.GetBytes(data, "name").Str == name || gjson.GetBytes(data, "bin."+gjson.Escape(name)).Exists() {
			return manifest
		}
		for _, path := range []string{filepath.Join(modules, name), filepath.Join(modules, ".bin", name)} {
			if installed && exists(path) {
				return path
			}
		}
	}
	return ""
}

func ancestors(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
