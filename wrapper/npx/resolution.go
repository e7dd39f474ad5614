package npx

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper/process"
)

const (
	formatVersion = 1
	// storedLife is when a resolution is pruned. One still in use is simply learned again.
	storedLife = 30 * 24 * time.Hour
)

// resolution is one start by npx, and what it depended on.
type resolution struct {
	Version int       `json:"version"`
	Doubt   string    `json:"doubt,omitempty"` // why the start cannot be repeated; nothing else is set
	Learned time.Time `json:"learned"`

	Name      string     `json:"name"` // the command that npm gave to the shell
	Program   string     `json:"program"`
	Dir       string     `json:"dir"`
	AddedPath string     `json:"addedPath"`
	Variables []variable `json:"variables"`

	SettingsFiles []string `json:"settingsFiles"`
	Salt          uint64   `json:"salt,string"`
	SettingsHash  string   `json:"settingsHash"`
	Files         []stamp  `json:"files"`
}

// variable is one that npm sets. Its value is a slice of the settings, followed by Text.
type variable struct {
	Name string `json:"name"`
	From int    `json:"from,omitempty"`
	To   int    `json:"to,omitempty"`
	Text string `json:"text,omitempty"`
}

// stamp tells whether a file has changed. That of a missing file has only the path.
type stamp struct {
	Path     string `json:"path"`
	Size     int64  `json:"size,omitempty"`
	Modified int64  `json:"modified,omitempty"`
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{Path: path}
	}
	return stamp{path, info.Size(), info.ModTime().UnixNano()}
}

// file is where the call's resolution is kept. Clients pass on different variables, and the
// names of those keep their resolutions apart.
func (k *call) file(dir state.Dir) string {
	key := fmt.Appendf(nil, "%q %q %q %q %q", k.npx, k.node, k.dir, k.own, k.steeringNames())
	return dir.Path("npx", fmt.Sprintf("%.16x.json", sha256.Sum256(key)))
}

func (r *resolution) hash(settings string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %s", r.Salt, settings)))
}

var errUnknown = errors.New("it has not yet resolved this package with this directory, Node and environment")

func load(path string) (*resolution, error) {
	var r resolution
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Version != formatVersion {
		return nil, errUnknown
	}
	if r.Doubt != "" {
		return nil, errors.New(r.Doubt)
	}
	return &r, nil
}

func (r *resolution) save(path string) error {
	state.Prune(filepath.Dir(path), storedLife)
	r.Version = formatVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return state.WriteFile(path, data)
}

// replay returns the command that npx would run now, or why that is not certain.
func (r *resolution) replay(k *call, now time.Time) (process.Command, error) {
	direct := k.Command
	if age := now.Sub(r.Learned); !k.pinned() && (age < 0 || age >= unpinnedLife) {
		return direct, errors.New("the package is not pinned, and npx last looked for an update over a day ago")
	}
	for _, file := range r.Files {
		if stampOf(file.Path) != file {
			return direct, fmt.Errorf("%q has changed", file.Path)
		}
	}
	settings := k.settings(r.SettingsFiles)
	if r.hash(settings) != r.SettingsHash {
		return direct, errors.New("npm's settings have changed: an .npmrc, a package.json or a variable")
	}
	path, _ := k.Getenv("PATH")
	set := []string{pathName(k.Env) + "=" + r.AddedPath + listSeparator + path}
	for _, v := range r.Variables {
		if v.From < 0 || v.From > v.To || v.To > len(settings) {
			return direct, errUnknown
		}
		set = append(set, v.Name+"="+settings[v.From:v.To]+v.Text)
	}
	direct.Name, direct.Args, direct.Dir, direct.Env = r.Name, k.server, r.Dir, slices.Concat(k.Env, set)
	if program, _ := process.LookPath(direct); program != r.Program || program == "" {
		return direct, fmt.Errorf("%q is no longer the program that it would find", r.Program)
	}
	if !onWindows {
		// npm starts it through sh, which leaves its own marks on the environment.
		direct.Name, direct.Args = "sh", slices.Concat([]string{"-c", `exec "$0" "$@"`, r.Name}, k.server)
	}
	return direct, nil
}

// pathName keeps the spelling of PATH, which on Windows is mostly "Path".
func pathName(env []string) string {
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); onWindows && strings.EqualFold(name, "PATH") {
			return name
		}
	}
	return "PATH"
}
