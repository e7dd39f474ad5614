package rewriter

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"lazymcp/backup"
	"lazymcp/internal/state"
	"lazymcp/scanner"
	"lazymcp/scanner/document"
)

// Restore is a plan to put a whole file back as a snapshot has it.
type Restore struct {
	Snapshot backup.Snapshot
	// Differences go from the file to the snapshot. They are unknown if Unreadable says why.
	Differences []document.Difference
	Unreadable  error

	machine       scanner.Machine
	dir           state.Dir
	file          *scanner.File
	present, text string
	missing       bool
}

// NewRestore plans to restore a snapshot, given its id or the path of its file.
func NewRestore(m scanner.Machine, dir state.Dir, name string) (*Restore, error) {
	path, _ := filepath.Abs(name)
	snapshot, err := backup.Find(dir, name, path)
	if err != nil {
		return nil, err
	}
	r := &Restore{Snapshot: snapshot, machine: m, dir: dir, file: &scanner.File{Path: snapshot.Of}}
	if r.text, _, err = scanner.ReadText(snapshot.Path); err != nil {
		return nil, fmt.Errorf("%s: %w", snapshot.Path, err)
	}
	then, err := scanner.Parse(snapshot.Of, r.text)
	if err != nil {
		return nil, fmt.Errorf("snapshot %s does not parse: %w; choose another", snapshot.ID, err)
	}
	r.present, _, err = scanner.ReadText(snapshot.Of)
	if r.missing = errors.Is(err, fs.ErrNotExist); !r.missing {
		if err = errors.Join(err, backup.Replaceable(snapshot.Of)); err != nil {
			return nil, fmt.Errorf("%s: %w", snapshot.Of, err)
		}
		if file, err := r.scan(); err == nil {
			r.file.Location = file.Location // says whether its client locks it
		}
	}
	var now *document.Document
	if now, r.Unreadable = scanner.Parse(snapshot.Of, r.present); r.Unreadable == nil {
		r.Differences = document.Diff(now, then)
	}
	return r, nil
}

// scan reads the file as setup would now.
func (r *Restore) scan() (*scanner.File, error) {
	scan, err := scanner.Scan(r.machine, scanner.Request{Configs: []string{r.file.Path}})
	if err != nil {
		return nil, err
	}
	return scan.Files[slices.IndexFunc(scan.Files, func(file *scanner.File) bool { return file.Named })], nil
}

// Changes says whether restoring would change a byte.
func (r *Restore) Changes() bool { return r.missing || r.present != r.text }

// Apply snapshots the file as it is, and replaces it. It refuses if the file has changed since the plan.
func (r *Restore) Apply(waiting func(lock string)) error {
	unlock, err := backup.Lock(r.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if r.missing {
		err = backup.Recreate(r.file.Path, r.text)
	} else {
		err = rewrite(r.dir, r.file, "restore", waiting, func(text string) (string, error) {
			if text != r.present {
				return "", errors.New("it changed since the preview; run this again")
			}
			return r.text, nil
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	if err := r.remember(); err != nil {
		return fmt.Errorf("%s is restored, but `lazymcp setup update` may wrap it again: %w", r.file.Path, err)
	}
	return nil
}

// remember records that the restored direct entries are so by the user's wish, and not by a client's doing.
func (r *Restore) remember() error {
	record, err := backup.LoadRecord(r.dir)
	if err != nil {
		return err
	}
	file, err := r.scan()
	if err != nil {
		return err
	}
	known := recordOf(record, file)
	known.Edited = true
	for _, e := range file.Entries {
		if entry := known.Entries[e.Key()]; !e.Wrapped() && entry.Choice != backup.Skipped {
			entry.Choice = backup.Passed
			known.Entries[e.Key()] = entry
		}
	}
	return record.Save()
}
