package npx

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// steersNpm knows the variables that npm or Node reads, or that npm sets.
func steersNpm(name string) bool {
	switch name = strings.ToUpper(name); name {
	case "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "COMSPEC", "PREFIX", "DESTDIR",
		"EDITOR", "VISUAL", "CI", "COLOR", "NO_COLOR", "NO_PROXY", "INIT_CWD", "NODE":
		return true
	}
	return strings.HasPrefix(name, "NPM_") || strings.HasPrefix(name, "NODE_")
}

// steeringNames lists those of them that are set.
func (k *call) steeringNames() (names []string) {
	for _, entry := range k.Env {
		if name, _, _ := strings.Cut(entry, "="); steersNpm(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// projectFiles lists every file from which npm could take a project's settings.
func (k *call) projectFiles() (files []string) {
	for dir, below := k.dir, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		files = append(files, filepath.Join(dir, ".npmrc"), filepath.Join(dir, "package.json"))
	}
	return files
}

// settings joins all that npm is told: its arguments, the given files, and the variables
// that steer it or that those files refer to. It holds tokens, and so is never stored.
func (k *call) settings(files []string) string {
	var text strings.Builder
	text.WriteString(strings.Join(k.own, "\x00"))
	names := k.steeringNames()
	for _, file := range files {
		data, err := os.ReadFile(file)
		fmt.Fprintf(&text, "\x00%t\x00%s", err == nil, data)
		for _, after := range strings.Split(string(data), "${")[1:] {
			if end := strings.IndexAny(after, "?}"); end > 0 && filepath.Ext(file) != ".json" {
				names = append(names, after[:end])
			}
		}
	}
	for _, name := range names {
		value, set := k.Getenv(name)
		fmt.Fprintf(&text, "\x00%s\x00%t\x00%s", name, set, value)
	}
	return text.String()
}
