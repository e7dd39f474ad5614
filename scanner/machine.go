package scanner

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/internal/environ"
)

// Machine is what a scan depends on besides files. Tests make their own.
type Machine struct {
	OS   string // as GOOS
	Home string
	Dir  string   // the working directory
	Env  []string // NAME=value
	Root string   // put before system paths such as /etc; empty outside tests
}

// ThisMachine describes the running process's surroundings.
func ThisMachine() (Machine, error) {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.Abs(home)
	}
	if err != nil {
		return Machine{}, fmt.Errorf("cannot find the home directory: %w", err)
	}
	dir, _ := os.Getwd() // a deleted directory just has no project files
	return Machine{OS: runtime.GOOS, Home: home, Dir: dir, Env: os.Environ()}, nil
}

// Short writes the paths in text that are under the home directory with a ~.
func (m Machine) Short(text string) string {
	const separator = string(filepath.Separator)
	text = strings.ReplaceAll(" "+text, " "+m.Home+separator, " ~"+separator)
	return text[1:]
}

func (m Machine) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(m.Dir, path)
}

func (m Machine) has(location configs.Location) bool {
	return location.OS == nil || slices.Contains(location.OS, m.OS)
}

// split parts a location's path into a real folder and the pattern beneath it,
// so that a * or [ in the home's own name is never taken for a pattern.
func (m Machine) split(path string) (dir, pattern string) {
	if variable, ok := strings.CutPrefix(path, "${"); ok {
		variable, pattern, _ = strings.Cut(variable, "}/")
		name, fallback, _ := strings.Cut(variable, ":-")
		if value, _ := environ.Lookup(m.Env, name); value != "" {
			return m.abs(value), pattern
		}
		path = fallback + "/" + pattern
	}
	if pattern, ok := strings.CutPrefix(path, "~/"); ok {
		return m.Home, pattern
	}
	return filepath.FromSlash(m.Root + "/"), path[1:]
}

// find returns the files at a location, and a description of where it looked.
func (m Machine) find(location string) (paths []string, looked string) {
	dir, pattern := m.split(location)
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	looked = filepath.Join(dir, pattern)
	if !strings.Contains(pattern, "*") {
		// Glob would hide a file that exists but cannot be reached.
		paths = []string{looked}
	}
	return paths, looked
}
