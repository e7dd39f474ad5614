// Package scanner finds the clients' configs, and reads their entries and the rules
// that bear on them. It never writes.
package scanner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"lazymcp/configs"
	"lazymcp/scanner/document"
)

// Request adds to the files that every scan reads.
type Request struct {
	Configs  []string // files of any known shape
	Projects []string // folders
	Known    []Known
}

// Known is a file that setup has edited.
type Known struct {
	Path    string
	Client  string // its id
	Project bool
}

// Result is what a scan found.
type Result struct {
	Machine Machine
	Files   []*File
	// Looked lists the places that were searched, whether or not they exist.
	Looked []*File

	byTarget map[string]*File
	ruleFrom []string
}

// Scan reads the user's files, those of the project in the working directory, and
// those requested. A file that cannot be read is in the result, with its error.
func Scan(m Machine, request Request) (*Result, error) {
	r := &Result{Machine: m, byTarget: map[string]*File{}}
	for _, client := range configs.Clients() {
		r.addUserFiles(client)
	}
	for _, known := range request.Known {
		if file := r.addElsewhere(known); file != nil {
			file.Known = true
		}
	}
	for _, dir := range request.Projects {
		if info, err := os.Stat(m.abs(dir)); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--project %s is not a folder", dir)
		}
		r.addProject(m.abs(dir), true)
	}
	if m.Dir != "" {
		r.addProject(m.Dir, false)
	}
	r.addCodexProjects()
	for _, path := range request.Configs {
		file := r.addElsewhere(Known{Path: m.abs(path), Project: inRepository(m.abs(path))})
		if file == nil {
			return nil, fmt.Errorf("--config %s does not exist", path)
		}
		file.Named = true
	}
	r.sort()
	for _, e := range r.Entries() {
		e.Obstacle = m.obstacle(e)
	}
	r.applyClaudeRules()
	r.applyCodexRules()
	return r, nil
}

// Entries returns the entries of every file.
func (r *Result) Entries() (entries []*Entry) {
	for _, file := range r.Files {
		entries = append(entries, file.Entries...)
	}
	return entries
}

func (r *Result) sort() {
	rank := func(f *File) string {
		return fmt.Sprintf("%03d %s\x00%s", slices.Index(configs.Clients(), f.Client), f.Location.Scope, f.Path)
	}
	slices.SortFunc(r.Files, func(a, b *File) int { return strings.Compare(rank(a), rank(b)) })
}

func (r *Result) addUserFiles(client *configs.Client) {
	replaced := false
	for _, location := range client.Files {
		if location.Scope == configs.Project || !r.Machine.has(location) {
			continue
		}
		if replaced {
			location.Scope, replaced = configs.Unused, false
		}
		paths, looked := r.Machine.find(location.Path)
		r.Looked = append(r.Looked, &File{Path: looked, Client: client})
		for _, path := range paths {
			replaced = r.add(path, client, location) != nil && location.Replaces
		}
	}
}

// addProject reads a project's files, and unless the request named it, those that clients also seek in the folders above it.
func (r *Result) addProject(dir string, named bool) {
	for _, client := range configs.Clients() {
		for _, location := range client.Files {
			if location.Scope != configs.Project {
				continue
			}
			r.Looked = append(r.Looked, &File{Path: filepath.Join(dir, location.Path), Client: client, Named: named})
			for at := dir; ; at = filepath.Dir(at) {
				if file := r.add(filepath.Join(at, location.Path), client, location); file != nil {
					file.Named = file.Named || named
				}
				if named || !location.Ancestors || at == filepath.Dir(at) {
					break
				}
			}
		}
	}
}

// add reads a file, once however many links lead to it. It returns nil if there is none.
func (r *Result) add(path string, client *configs.Client, location configs.Location) *File {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil {
		target = path
	}
	if file := r.byTarget[target]; file != nil {
		if path != file.Path && location.Path != "" && !slices.Contains(file.Clients(), client) {
			file.Linked = append(file.Linked, client)
		}
		return file
	}
	file := &File{Path: path, Client: client, Location: location}
	doc, err := Read(path)
	if client == nil {
		file.Client = clientByShape(doc)
		if err == nil && doc.Root.Get(file.Client.Servers) == nil && doc.Root.Get("projects") == nil && len(doc.Root.Members()) > 0 {
			err = errors.New("it has none of the keys mcpServers, mcp_servers, servers and mcp")
		}
	}
	if err == nil {
		err = file.Load(doc)
	}
	file.Err = err
	r.Files, r.byTarget[target] = append(r.Files, file), file
	return file
}

// addElsewhere reads a file from any place. Unless its client is given, the end of its path or else its keys tell.
func (r *Result) addElsewhere(file Known) *File {
	for _, client := range configs.Clients() {
		for _, location := range client.Files {
			name := location.Path[strings.Index(location.Path, "}")+1:]
			switch {
			case file.Client != "" && file.Client != client.ID, location.Scope != configs.Project && !location.Lock:
			case !strings.HasSuffix(filepath.ToSlash(file.Path), "/"+strings.TrimPrefix(name, "/")):
			case location.Scope == configs.Project && !file.Project:
				return r.add(file.Path, client, configs.Location{})
			default:
				return r.add(file.Path, client, location)
			}
		}
	}
	return r.add(file.Path, ClientByID(file.Client), configs.Location{})
}

func inRepository(path string) bool {
	dir := filepath.Dir(path)
	return dir != path && (exists(filepath.Join(dir, ".git")) || inRepository(dir))
}

// ClientByID returns a supported client, or nil.
func ClientByID(id string) *configs.Client {
	for _, client := range configs.Clients() {
		if client.ID == id {
			return client
		}
	}
	return nil
}

func clientByShape(doc *document.Document) *configs.Client {
	// Several clients share a shape, and the last of them stands for any.
	for _, client := range slices.Backward(configs.Clients()) {
		if doc != nil && doc.Root.Get(client.Servers).Is(document.Table) {
			return client
		}
	}
	return ClientByID(configs.Other)
}
