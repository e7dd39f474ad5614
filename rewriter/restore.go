package rewriter

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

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
	r := &Restore{Snapshot: snapshot, dir: dir, file: &scanner.File{Path: snapshot.Of}}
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
		// A scan knows whether the file's client locks it.
		scan, err := scanner.Scan(m, scanner.Request{Configs: []string{snapshot.Of}})
		if err != nil {
			return nil, err
		}
		for _, file := range scan.Files {
			if file.Named {
				r.file.Location = file.Location
			}
		}
	}
	var now *document.Document
	if now, r.Unreadable = scanner.Parse(snapshot.Of, r.present); r.Unreadable == nil {
		r.Differences = document.Diff(now, then)
	}
	return r, nil
}

// Changes says whether restoring would change a byte.
func (r *Restore) Changes() bool { return r.missing || r.present != r.text }

// Apply snapshots the file as it is, and replaces it. It refuses if the file has changed since the plan.
func (r *Restore) Apply() error {
	unlock, err := backup.Lock(r.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if r.missing {
		return backup.Recreate(r.file.Path, r.text)
	}
	err = rewrite(r.dir, r.file, "restore", func(text string) (string, error) {
		if text != r.present {
			return "", errors.New("it changed since the preview; run this again")
		}
		return r.text, nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	return nil
}
