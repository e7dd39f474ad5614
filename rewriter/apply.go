package rewriter

import (
	"errors"
	"fmt"
	"slices"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/internal/state"
	"lazymcp/rewriter/splice"
	"lazymcp/scanner"
	"lazymcp/scanner/document"
)

// attempts is how often an edit starts over because a client wrote to the file meanwhile.
const attempts = 10

// Outcome is what applying a plan did.
type Outcome struct {
	Installed bool
	Changed   []*Item
	// Failures name the files and entries that were left as they were.
	Failures []error
	// Unrecorded says why the user's choices could not be stored.
	Unrecorded error
	// Service says why the service was not installed or removed.
	Service                          error
	ServiceInstalled, ServiceRemoved bool
}

// Files returns the files that changed.
func (o *Outcome) Files() (files []*scanner.File) {
	for _, it := range o.Changed {
		files = append(files, it.File)
	}
	return slices.Compact(files)
}

// Apply carries out the plan. Each file is wholly changed or not at all, and a
// failure in one does not stop the others. An error means that no config changed.
func (p *Plan) Apply() (*Outcome, error) {
	unlock, err := backup.Lock(p.Programs.State)
	if err != nil {
		return nil, err
	}
	defer unlock()
	record, err := backup.LoadRecord(p.Programs.State)
	if err != nil {
		return nil, err
	}
	p.RequireService()
	// A watch that planned in the middle of an uninstall took it for a client's reversal.
	for _, it := range p.Items() {
		if p.Request.Mode == Update && it.Action() == Wrap {
			*it = *p.decide(it.Entry, record)
		}
	}
	outcome := &Outcome{Installed: p.Installs(), Failures: p.halfEdited()}
	// The programs come first, so that no entry ever points at nothing.
	if outcome.Installed {
		if err := p.Programs.Install(); err != nil {
			return nil, err
		}
	}
	p.installService(outcome)
	p.openPorts(outcome)
	for _, file := range p.Files {
		if err := file.Failure(); err != nil {
			outcome.Failures = append(outcome.Failures, err)
		} else if file.Editable() && file.Err == nil {
			if err := p.applyFile(file, record, outcome); err != nil {
				outcome.Failures = append(outcome.Failures, fmt.Errorf("%s: %w", file.Path, err))
			}
		}
	}
	if p.Request.Mode == Setup {
		for _, file := range p.Scan.Files {
			if record.Files[file.Path] == nil && file.Location.Scope == configs.User && !p.Request.covers(file) {
				recordOf(record, file).Passed = true
			}
		}
	}
	outcome.Unrecorded = record.Save()
	p.closePorts(outcome)
	return outcome, nil
}

func recordOf(record *backup.Record, file *scanner.File) *backup.FileRecord {
	if record.Files[file.Path] == nil {
		record.Files[file.Path] = &backup.FileRecord{
			Client: file.Client.ID, Project: file.Location.Scope == configs.Project, Entries: map[string]backup.EntryRecord{},
		}
	}
	return record.Files[file.Path]
}

func (p *Plan) applyFile(file *FilePlan, record *backup.Record, outcome *Outcome) error {
	var done, stale []*Item
	if changes := file.wanted(); len(changes) > 0 {
		// What undo needs is on disk before the edit, in case we are killed between the two.
		known := recordOf(record, file.File)
		known.Edited, known.Passed = true, known.Passed && p.Request.Mode != Setup
		for _, it := range changes {
			if entry, _ := recall(record, it.Entry); it.Action() == Wrap {
				entry.Server = serverHash(record, it.Entry)
				entry.EmptyArgs = len(it.Server) == 1 && it.Node.Get(document.ArgsKey) != nil
				entry.NoLogin = it.noLogin // or the service's watch would unwrap it
				known.Entries[it.Key()] = entry
			}
		}
		if err := record.Save(); err != nil {
			return fmt.Errorf("cannot record the change: %w", err)
		}
		err := rewrite(p.Programs.State, file.File, string(p.Request.Mode), p.Waiting, func(text string) (edited string, err error) {
			edited, done, stale, err = file.edit(text, changes, known)
			return edited, err
		})
		if err != nil {
			return err
		}
	}
	outcome.Changed = append(outcome.Changed, done...)
	for _, it := range stale {
		outcome.Failures = append(outcome.Failures,
			fmt.Errorf("%s: %s changed since it was scanned, and was left alone; run this again", file.Path, it.Key()))
	}
	p.remember(file, record, stale)
	return nil
}

// edit makes the changes to a file's present text, for the entries that are still as planned.
func (f *FilePlan) edit(text string, changes []*Item, known *backup.FileRecord) (edited string, done, stale []*Item, err error) {
	doc := f.Doc
	if text != doc.Text {
		if doc, err = scanner.Read(f.Path); err != nil {
			return "", nil, nil, err
		}
		if doc.Text != text {
			return "", nil, nil, backup.ErrChanged
		}
		if err := (&scanner.File{Client: f.Client}).Load(doc); err != nil {
			return "", nil, nil, err
		}
	}
	var edits []splice.Edit
	for _, it := range changes {
		node := doc.Root.Get(it.Path...)
		now, before, after := node.Argv(), it.Argv(), it.NewArgv()
		edit := splice.Edit{Path: it.Path, Drop: len(it.Entry.Prefix), Prefix: it.Prefix, KeepArgs: known.Entries[it.Key()].EmptyArgs}
		if it.Remote() {
			now, before, after = []string{node.Get(it.URLKey).Text()}, []string{it.WrittenURL()}, []string{it.NewURL()}
			edit.URLKey, edit.Drop = it.URLKey, len(it.WrittenURL())-len(it.URL)
		}
		switch {
		case slices.Equal(now, before):
			done, edits = append(done, it), append(edits, edit)
		case !slices.Equal(now, after): // or else a second setup has just done the same
			stale = append(stale, it)
		}
	}
	if doc, err = splice.Apply(doc, edits); err != nil {
		return "", nil, nil, err
	}
	return doc.Text, done, stale, nil
}

// rewrite snapshots a file and replaces it with what edit makes of its text,
// starting over if it changes in between. The caller holds setup's lock.
func rewrite(dir state.Dir, file *scanner.File, before string, waiting func(lock string), edit func(text string) (string, error)) (err error) {
	if file.Location.Lock {
		unlock, err := backup.LockBeside(file.Path, waiting)
		if err != nil {
			return err
		}
		defer unlock()
	}
	attempt := func() (err error) {
		var text string
		if file.Doc != nil && backup.Holds(file.Path, file.Doc.Text) {
			text = file.Doc.Text // a large file is in memory once
		} else if text, _, err = scanner.ReadText(file.Path); err != nil {
			return err
		}
		edited, err := edit(text)
		if err != nil || edited == text {
			return err
		}
		if err := backup.Take(dir, file.Path, text, before); err != nil {
			return fmt.Errorf("cannot back it up: %w", err)
		}
		return backup.Replace(file.Path, text, edited)
	}
	for range attempts {
		if err = attempt(); !errors.Is(err, backup.ErrChanged) {
			break
		}
	}
	return err
}

// remember records the choices about a file's entries, and forgets the entries that are gone.
func (p *Plan) remember(file *FilePlan, record *backup.Record, stale []*Item) {
	if len(file.Items) == 0 || file.Location.Scope == configs.Unused {
		return
	}
	known := recordOf(record, file.File)
	whole := p.Request.Mode == Uninstall && len(p.Request.Only) == 0
	entries := map[string]backup.EntryRecord{}
	if p.Request.OnlyRemote {
		entries = known.Entries
	}
	for _, it := range file.Items {
		entry, _ := recall(record, it.Entry)
		switch {
		case slices.Contains(stale, it), it.inherits():
			entry = known.Entries[it.Key()]
		case whole && it.choice != backup.Skipped:
			entry = backup.EntryRecord{}
		case it.Prefix != nil:
			entry.Choice, entry.Policy, entry.NoLogin = it.choice, "", it.noLogin
			entry.Server = serverHash(record, it.Entry)
			if it.Policy != it.byRecipe() {
				entry.Policy = string(it.Policy)
			}
		default:
			entry.Choice, entry.NoLogin = it.choice, entry.NoLogin && it.choice == backup.Wrapped
		}
		if entries[it.Key()] = entry; entry == (backup.EntryRecord{}) {
			delete(entries, it.Key())
		}
	}
	known.Entries, known.Passed = entries, known.Passed || whole && len(stale) == 0 && !p.Request.OnlyRemote
}
