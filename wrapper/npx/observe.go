package npx

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lazymcp/wrapper/process"
)

const listSeparator = string(filepath.ListSeparator)

// launch is the process that npm started, known by its environment.
type launch struct {
	process.Command
	addedPath string // what npm put in front of PATH
}

func (l launch) get(name string) string {
	value, _ := l.Getenv(name)
	return value
}

// findLaunch picks the first process of the tree that npm has prepared an environment for.
func findLaunch(k *call, environments [][]string) (launch, error) {
	path, _ := k.Getenv("PATH")
	for _, env := range environments {
		l := launch{Command: process.Command{Env: env}}
		var extended bool
		if l.addedPath, extended = strings.CutSuffix(l.get("PATH"), listSeparator+path); extended && l.get("npm_lifecycle_event") == "npx" {
			l.Name = strings.Trim(l.get("npm_lifecycle_script"), `'"`)
			l.Dir = filepath.Dir(l.get("npm_package_json"))
			return l, l.check(k)
		}
	}
	return launch{}, errors.New("the program that npx started could not be seen")
}

// check refuses the starts that could not be repeated faithfully.
func (l launch) check(k *call) error {
	if !isName(l.Name) || !filepath.IsAbs(l.Dir) || l.get("npm_config_userconfig") == "" || l.get("npm_config_globalconfig") == "" {
		return errors.New("this version of npm does not say enough about what it started")
	}
	if node, err := filepath.EvalSymlinks(l.get("npm_node_execpath")); err != nil || node != k.node {
		return fmt.Errorf("%q is a shim, which may choose another Node each time", k.node)
	}
	for _, setting := range []string{"script_shell", "call", "prefer_online", "package"} {
		for _, name := range []string{"npm_config_" + setting, "NPM_CONFIG_" + strings.ToUpper(setting)} {
			if value := l.get(name); value != "" && value != "false" && (setting != "package" || !k.explicit) {
				return fmt.Errorf("npm's setting %q is in use", strings.ReplaceAll(setting, "_", "-"))
			}
		}
	}
	return nil
}

// observe makes a resolution from the environments of a running npx command's processes.
func observe(k *call, environments [][]string, started time.Time) (*resolution, error) {
	l, err := findLaunch(k, environments)
	if err != nil {
		return nil, err
	}
	r := &resolution{Learned: started, Name: l.Name, Dir: l.Dir, AddedPath: l.addedPath, Salt: rand.Uint64()}
	if r.Program, err = process.LookPath(l.Command); err != nil {
		return nil, err
	}
	npm := filepath.Join(l.get("npm_execpath"), "..", "..")
	r.SettingsFiles = append(k.projectFiles(), l.get("npm_config_userconfig"), l.get("npm_config_globalconfig"),
		filepath.Join(npm, "npmrc"), filepath.Join(npm, "package.json"))
	settings := k.settings(r.SettingsFiles)
	r.SettingsHash = r.hash(settings)
	if r.Variables, err = l.changes(k, settings); err != nil {
		return nil, err
	}
	rivals, chosen := l.installations(k)
	// npm may have looked before such a change, and would now choose differently.
	for _, path := range slices.Concat(r.SettingsFiles, rivals) {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(started) && !info.ModTime().After(time.Now()) {
			return nil, fmt.Errorf("%q changed while the server was starting", path)
		}
	}
	for _, path := range slices.Concat([]string{k.npx, k.node, r.Program}, chosen, rivals) {
		r.Files = append(r.Files, stampOf(path))
	}
	return r, nil
}

// installations lists the files that change when a copy of the package is installed, updated
// or removed: those of the project and the global folder, and those of npx's own copy.
func (l launch) installations(k *call) (rivals, chosen []string) {
	manifests := func(modules string) (files []string) {
		for _, s := range k.packages {
			files = append(files, filepath.Join(modules, s.name, "package.json"))
		}
		return files
	}
	for _, bin := range filepath.SplitList(l.addedPath) {
		modules := filepath.Dir(bin)
		if filepath.Base(modules) != "node_modules" {
			continue
		}
		files := append(manifests(modules), modules, bin, filepath.Join(modules, ".package-lock.json"))
		if within(l.Dir, filepath.Dir(modules)) {
			rivals = append(rivals, files...)
		} else {
			chosen = append(chosen, files...)
		}
	}
	bin := l.get("npm_config_global_prefix")
	modules := filepath.Join(bin, "node_modules")
	if !onWindows {
		bin, modules = filepath.Join(bin, "bin"), filepath.Join(bin, "lib", "node_modules")
	}
	rivals = append(rivals, filepath.Join(bin, l.Name), filepath.Join(bin, k.packages[0].name))
	return append(rivals, manifests(modules)...), chosen
}

func within(path, folder string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

// changes lists the variables that npm set. It hands its settings on, and any of them may be
// a secret, so a value is stored as its place in the settings, unless npm made it up.
func (l launch) changes(k *call, settings string) (changed []variable, err error) {
	for _, entry := range l.Env {
		name, value, _ := strings.Cut(entry, "=")
		if before, set := k.Getenv(name); set && before == value || setAtEachStart(name) {
			continue
		}
		stem := strings.TrimSuffix(value, "/") // npm ends a registry's address with one
		switch at := strings.Index(settings, stem); {
		case at >= 0:
			changed = append(changed, variable{Name: name, From: at, To: at + len(stem), Text: value[len(stem):]})
		case madeByNpm(name) || filepath.IsAbs(value):
			changed = append(changed, variable{Name: name, Text: value})
		default:
			return nil, fmt.Errorf("npm passes on %q, which may hold a secret and so cannot be stored", name)
		}
	}
	return changed, nil
}

// setAtEachStart knows PATH, and what the shell or the system adds by itself.
func setAtEachStart(name string) bool {
	switch strings.ToUpper(name) {
	case "PATH", "PWD", "OLDPWD", "SHLVL", "_", "__CF_USER_TEXT_ENCODING", "", "PROMPT", "PATHEXT", "COMSPEC":
		return true
	}
	return false
}

func madeByNpm(name string) bool {
	switch name {
	case "COLOR", "EDITOR", "npm_command", "npm_lifecycle_event", "npm_lifecycle_script", "npm_config_user_agent",
		"npm_config_npm_version", "npm_config_loglevel", "npm_config_package":
		return true
	}
	return false
}
