package rewriter

import (
	"os/exec"
	"slices"
	"strings"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/internal/procs"
	"lazymcp/scanner"
	"lazymcp/service"
)

// Label names the entry among those of every client.
func (it *Item) Label() string { return it.File.Client.ID + ":" + it.Key() }

// shellWord quotes a name for a command that the user may paste.
func shellWord(word string) string {
	if strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_-.:=/@") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// scopeFlag returns what a command needs in order to change the entry's file.
func (it *Item) scopeFlag() string {
	if it.File.Location.Scope != configs.Project {
		return ""
	}
	return "--project " + shellWord(it.File.ProjectDir()) + " "
}

// Untouched explains the entries that the user would expect to change, and that will not.
func (p *Plan) Untouched() (notes []string) {
	r := p.Request
	for _, it := range p.Items() {
		policy, set := r.policyFor(it.Entry)
		switch {
		case r.Mode == Uninstall && r.reaches(it.Entry) && it.Wrapped() && it.Fixed && it.File.Location.Scope == configs.Project:
			notes = append(notes, it.Label()+" stays wrapped, as "+it.File.Path+" is a project's file; `lazymcp setup uninstall "+
				strings.TrimSpace(it.scopeFlag())+"` unwraps it.")
		case r.Mode == Setup && it.Fixed && it.Prefix == nil && (r.Names(it.Entry) || set && policy != Direct):
			notes = append(notes, it.Label()+" stays direct: "+it.Reason+".")
		}
	}
	return notes
}

func onPath() bool {
	_, err := exec.LookPath(service.Runtime)
	return err == nil
}

// Notes says what the user should know before and after some entries change.
func Notes(changes []*Item, processes func() *procs.Table) (notes []string) {
	add := func(note string) {
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	seen := map[*scanner.File]bool{}
	for _, it := range changes {
		file := it.File
		if seen[file] {
			continue
		}
		seen[file] = true
		add(file.Location.Note)
		if file.Location.Scope == configs.Project && it.choice == backup.Wrapped {
			add("Project files name lazymcp-run without a path. If you commit them, your teammates need lazymcp installed and on their PATH.")
			if !onPath() {
				add("lazymcp-run is not on your own PATH yet; add ~/.lazymcp/bin to it.")
			}
		}
		if it.choice == backup.Wrapped && file.Travels() {
			add(file.Path + " is in a Git repository, and its wrapped entries work on this machine only. Unwrap them before you commit it.")
		}
		for _, client := range file.Clients() {
			if scanner.Overwriting(processes(), client) {
				add(client.Name + " is running, and may overwrite its config. Quit it fully, also from the tray or menu bar, then check with `lazymcp setup status`.")
			}
		}
	}
	return notes
}
