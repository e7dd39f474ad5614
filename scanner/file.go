package scanner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"lazymcp/configs"
	"lazymcp/scanner/document"
)

// MaxSize is the largest config that is read.
const MaxSize = 256 << 20

// File is one config of one client.
type File struct {
	Path     string
	Client   *configs.Client
	Location configs.Location
	// Linked holds the other clients whose paths lead to the same file.
	Linked []*configs.Client
	// Named says that the request named the file or its project.
	Named bool
	// Known says that setup has edited the file before.
	Known   bool
	Entries []*Entry
	// Doc is nil, and Err says why, if the file could not be read.
	Doc *document.Document
	Err error
}

// Wrappable says whether setup may wrap the file's entries, or change their policies.
func (f *File) Wrappable() bool {
	return f.Location.Scope != configs.System && (f.Location.Scope != configs.Project || f.Named)
}

// Editable says whether setup may at least unwrap and repair the file's entries.
func (f *File) Editable() bool {
	return f.Wrappable() || f.Known && f.Location.Scope == configs.Project
}

// Clients returns every client that reads the file.
func (f *File) Clients() []*configs.Client { return append([]*configs.Client{f.Client}, f.Linked...) }

// ProjectDir returns the folder of a project's file.
func (f *File) ProjectDir() string {
	return filepath.Clean(strings.TrimSuffix(f.Path, filepath.FromSlash(f.Location.Path)))
}

// Travels says whether a file from another place is in a repository, and so may reach other machines.
func (f *File) Travels() bool { return f.Location.Path == "" && inRepository(f.Path) }

// Warnings says what the client itself will not accept in the file.
func (f *File) Warnings() (warnings []string) {
	if f.Doc == nil {
		return nil
	}
	if f.Client.RefusesBOM && strings.HasPrefix(f.Doc.Text, document.BOM) {
		warnings = append(warnings, f.Client.Name+" drops every server of a file that starts with a byte order mark; save it as UTF-8 without one")
	}
	if f.Client.StrictJSON && f.Doc.Loose {
		warnings = append(warnings, f.Client.Name+" does not accept the comments or trailing commas in this file")
	}
	return warnings
}

// Read reads and parses a config. One that was written a moment ago and is empty or
// broken may be half-written, and is tried again briefly.
func Read(path string) (*document.Document, error) {
	for attempt := 0; ; attempt++ {
		text, modified, err := ReadText(path)
		if err != nil {
			return nil, err
		}
		doc, err := Parse(path, text)
		if err == nil && text != "" || attempt == 5 || time.Since(modified) > time.Second {
			return doc, err
		}
		time.Sleep(30 * time.Millisecond)
	}
}

// Parse parses text in the format of the config at path.
func Parse(path, text string) (*document.Document, error) {
	format := document.TOML
	first := strings.TrimLeft(text, document.BOM+" \t\r\n")
	if extension := strings.ToLower(filepath.Ext(path)); strings.HasPrefix(extension, ".json") ||
		extension != ".toml" && strings.IndexAny(first, "{/") == 0 {
		format = document.JSON
	}
	return document.Parse(format, text)
}

// ReadText reads a config without parsing it. Its errors leave the path to the caller.
func ReadText(path string) (text string, modified time.Time, err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
	}()
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", modified, err
	case !info.Mode().IsRegular():
		return "", modified, errors.New("it is not a regular file")
	case info.Size() > MaxSize:
		return "", modified, fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", modified, err
	}
	defer func() { _ = file.Close() }()
	var out strings.Builder
	out.Grow(int(info.Size()))
	_, err = io.Copy(&out, file)
	return out.String(), info.ModTime(), err
}

// Load takes the file's entries from doc, which may be newer than the scan.
// A key that is repeated on the way to an entry is an error: programs differ on which one counts.
func (f *File) Load(doc *document.Document) error {
	var entries []*Entry
	var repeated *document.Node
	check := func(tables ...*document.Node) {
		for _, table := range tables {
			if repeated == nil {
				repeated = table.Repeated()
			}
		}
	}
	read := func(project string, path ...string) {
		servers := doc.Root.Get(path...)
		if !servers.Is(document.Table) {
			return
		}
		check(servers)
		for _, node := range servers.Members() {
			if check(node, node.Get(f.Client.Env)); node.Kind == document.Table {
				entries = append(entries, newEntry(f, project, path, node))
			}
		}
	}
	check(doc.Root)
	read("", f.Client.Servers)
	if projects := doc.Root.Get(f.Client.Projects); f.Client.Projects != "" && projects.Is(document.Table) {
		check(projects)
		for _, project := range projects.Members() {
			check(project)
			read(project.Key, f.Client.Projects, project.Key, f.Client.Servers)
		}
	}
	if repeated != nil {
		return fmt.Errorf("line %d: the key %q appears twice; remove one", doc.Line(repeated.KeyStart), repeated.Key)
	}
	f.Doc, f.Entries = doc, entries
	return nil
}
