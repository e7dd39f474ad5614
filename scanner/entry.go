package scanner

import (
	"slices"
	"strconv"
	"strings"

	"lazymcp/configs"
	"lazymcp/scanner/document"
)

// Entry is one server in one file.
type Entry struct {
	File    *File
	Name    string
	Project string   // the folder, for an entry that a user's file holds for one project
	Path    []string // the keys that lead to it
	Node    *document.Node

	// Prefix is the wrapper's part of the command line, up to and with "--". A direct entry has none.
	// That of a remote entry is one word: the local port's address, which stands before its URL.
	Prefix []string
	// Server is the server's own command line, as written.
	Server []string
	// URL is the remote server's own, and URLKey the key that holds it.
	URL, URLKey string

	// HalfEdited says which of command and args was replaced in a wrapped entry, and how to finish the edit.
	HalfEdited string
	// Obstacle says why a direct entry cannot be wrapped.
	Obstacle string
	// Rule names a rule of the client that wrapping breaks or slips past.
	Rule string
}

func newEntry(file *File, project string, parent []string, node *document.Node) *Entry {
	e := &Entry{File: file, Name: node.Key, Project: project, Path: append(slices.Clip(parent), node.Key), Node: node}
	e.readPrefix(node.Argv())
	e.readURL()
	return e
}

// Wrapped says whether the entry starts its server through the runtime, or reaches it through a local port.
func (e *Entry) Wrapped() bool { return len(e.Prefix) > 0 }

// Argv returns the whole command line, as written.
func (e *Entry) Argv() []string { return slices.Concat(e.Prefix, e.Server) }

// Key tells the entry from the others of its file.
func (e *Entry) Key() string {
	if e.Project == "" {
		return e.Name
	}
	return e.Name + " in " + e.Project
}

// Env returns the variables that the entry sets, as NAME=value.
func (e *Entry) Env() (env []string) {
	for _, variable := range e.Node.Get(e.File.Client.Env).Members() {
		env = append(env, variable.Key+"="+variable.Str)
	}
	return env
}

// Cwd returns the working directory that the entry sets, if its client obeys one.
func (e *Entry) Cwd() string {
	if e.File.Client.IgnoresCwd {
		return ""
	}
	return e.Node.Get("cwd").Text()
}

// Disabled says whether the entry is switched off.
func (e *Entry) Disabled() bool {
	key, value, ok := strings.Cut(e.File.Client.Off, "=")
	return ok && e.Node.Get(key).Text() == value
}

func isSet(value *document.Node) bool {
	return value != nil && value.Str != "false" && value.Str != "null" && (value.Str != "" || len(value.Members()) > 0)
}

func (m Machine) obstacle(e *Entry) string {
	file := e.File
	switch {
	case file.Location.Scope == configs.Unused:
		return "unused: " + file.Client.Name + " does not read servers from this file"
	case file.Location.Scope == configs.System:
		return "in a file of the administrator's"
	case e.HalfEdited != "":
		return e.HalfEdited
	case e.Disabled():
		return "disabled"
	case e.Remote() && e.remoteObstacle() != "":
		return e.remoteObstacle()
	case e.Remote():
	case e.URL != "":
		return "it has both a command and a URL"
	case e.Node.Get(document.CommandKey) == nil:
		return "has no command"
	case len(e.Server) == 0:
		return "its command or args hold something other than strings"
	case strings.TrimSpace(e.Server[0]) == "":
		return "its command is empty"
	case !slices.Contains([]string{"", "null", "stdio", "local"}, e.Node.Get("type").Text()):
		return "its type is " + strconv.Quote(e.Node.Get("type").Text()) + ", not stdio"
	case m.isCommandLine(e) && strings.ContainsAny(strings.Fields(e.Server[0])[0], `/\`):
		return "a whole command line is in `command`, or it does not exist; move any arguments to `args`"
	case m.isCommandLine(e):
		return "a whole command line is in `command`; move the arguments to `args`"
	}
	for _, exception := range file.Client.Direct {
		if exception.Name != "" && exception.Name == e.Name || exception.Key != "" && isSet(e.Node.Get(exception.Key)) ||
			exception.Setting != "" && isSet(file.Doc.Root.Get(strings.Split(exception.Setting, ".")...)) {
			return exception.Reason
		}
	}
	if !file.Wrappable() {
		return "in a project's file; --project wraps it"
	}
	return ""
}
