package scanner

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/scanner/document"
)

// The search for layers inside trusted projects stops at these, so that a scan stays quick.
const (
	layerDepth   = 4   // folders below a project
	layerFolders = 400 // in all
	layerNames   = 200 // read in one folder
)

// addCodexProjects reads the projects that Codex trusts, as it merges their entries with the user's.
// Any folder inside one may add a layer, and the nearest are searched first.
func (r *Result) addCodexProjects() {
	var level []string
	for _, file := range r.filesUnder("codex") {
		for _, project := range file.Doc.Root.Get("projects").Members() {
			if project.Get("trust_level").Text() == "trusted" {
				level = append(level, project.Key)
			}
		}
	}
	codex := ClientByID("codex")
	location := codex.Files[slices.IndexFunc(codex.Files, func(l configs.Location) bool { return l.Scope == configs.Project })]
	for depth, left := 0, layerFolders; len(level) > 0; depth++ {
		var next []string
		for _, dir := range level {
			path := filepath.Join(dir, location.Path)
			if depth == 0 {
				r.ruleFrom = append(r.ruleFrom, path)
			}
			if exists(path) {
				r.add(path, codex, location)
			}
			// macOS would ask for leave to read Documents and the like.
			if depth < layerDepth && len(next) < left && (r.Machine.OS != "darwin" || dir != r.Machine.Home) {
				next = append(next, subfolders(dir)...)
			}
		}
		level = next[:min(len(next), left)]
		left -= len(level)
	}
}

// subfolders lists those that people work in.
func subfolders(dir string) (folders []string) {
	file, err := os.Open(dir + string(filepath.Separator))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	entries, _ := file.ReadDir(layerNames)
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && !slices.Contains([]string{"node_modules", "vendor", "target", "venv"}, name) {
			folders = append(folders, filepath.Join(dir, name))
		}
	}
	return folders
}

func (r *Result) applyCodexRules() {
	files := r.filesUnder("codex")
	if len(files) == 0 {
		return
	}
	markMerged(slices.Concat(files, r.codexSiblings(files)))
	r.markPinned(files)
}

// codexHome returns the folder of a user's config or profile, which may be another shell's CODEX_HOME.
func codexHome(file *File) string {
	if file.Location.Scope != configs.User || !strings.HasSuffix("."+filepath.Base(file.Path), ".config.toml") {
		return ""
	}
	return filepath.Dir(file.Path)
}

// codexSiblings reads, for their rules alone, the layers beside the files from other places.
func (r *Result) codexSiblings(files []*File) (siblings []*File) {
	for _, file := range files {
		home := codexHome(file)
		if home == "" || file.Location.Path != "" {
			continue
		}
		names, _ := fs.Glob(os.DirFS(home), "*config.toml")
		for _, name := range names {
			sibling := &File{Path: filepath.Join(home, name), Client: file.Client}
			if slices.ContainsFunc(slices.Concat(files, siblings), func(f *File) bool { return f.Path == sibling.Path }) {
				continue
			}
			r.ruleFrom = append(r.ruleFrom, sibling.Path)
			if doc, err := Read(sibling.Path); err == nil && sibling.Load(doc) == nil {
				siblings = append(siblings, sibling)
			}
		}
	}
	return siblings
}

// merges says whether Codex may read two files in one session.
func merges(a, b *File) bool {
	switch {
	case a == b:
		return false
	case a.Location.Scope == configs.User && b.Location.Scope == configs.User:
		return codexHome(a) == codexHome(b)
	case a.Location.Scope == configs.Project && b.Location.Scope == configs.Project:
		one, other := a.ProjectDir()+string(filepath.Separator), b.ProjectDir()+string(filepath.Separator)
		return strings.HasPrefix(one, other) || strings.HasPrefix(other, one)
	}
	return true
}

// markMerged finds the entries whose command and args, or URL and login, may come from different layers.
func markMerged(files []*File) {
	layers := map[string][]*Entry{}
	for _, file := range files {
		for _, e := range file.Entries {
			if file.Location.Scope != configs.User || codexHome(file) != "" {
				layers[e.Name] = append(layers[e.Name], e)
			}
		}
	}
	for _, entries := range layers {
		for _, e := range entries {
			for _, other := range entries {
				switch {
				case !merges(e.File, other.File):
				case e.Remote():
					e.Rule = "remote, and Codex merges it with the entry in " + other.File.Path
				case launches(e) && launches(other) && (isPartial(e) || isPartial(other)):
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
