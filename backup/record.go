package backup

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"lazymcp/internal/state"
)

// Record is what setup remembers. It holds names, choices and salted hashes, and no command line or secret.
// Entries can be unwrapped without it.
type Record struct {
	Version int                    `json:"version"`
	Salt    string                 `json:"salt"`
	Files   map[string]*FileRecord `json:"files"` // by path

	path, saved string
}

// FileRecord is what is remembered of one config.
type FileRecord struct {
	Client  string `json:"client"`
	Project bool   `json:"project,omitempty"`
	// Edited says that setup has written to the file, so it may point at the runtime whatever was done since.
	Edited bool `json:"edited,omitempty"`
	// Passed says that the file was left out or uninstalled, so update leaves it alone.
	Passed  bool                   `json:"passed,omitempty"`
	Entries map[string]EntryRecord `json:"entries,omitempty"`
}

// Choice is what setup last did with an entry.
type Choice string

// The choices.
const (
	Wrapped Choice = "wrapped"
	Skipped Choice = "skipped" // the user wants it direct
	Passed  Choice = "passed"  // the user named others; setup offers it again, update does not
)

// EntryRecord is what is remembered of one entry.
type EntryRecord struct {
	Choice Choice `json:"choice,omitempty"`
	Policy string `json:"policy,omitempty"`
	// Server is a salted hash of the server that was wrapped. Policy and NoLogin hold for no other.
	Server string `json:"server,omitempty"`
	// EmptyArgs tells an args that was empty from one that was absent.
	EmptyArgs bool `json:"emptyArgs,omitempty"`
	// NoLogin is the user's word that the client has no login for a remote entry.
	NoLogin bool `json:"noLogin,omitempty"`
}

// LoadRecord reads the record, which is empty before the first setup.
func LoadRecord(dir state.Dir) (*Record, error) {
	r := &Record{Version: version, Salt: rand.Text(), path: dir.Path("setup.json")}
	data, err := os.ReadFile(r.path)
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read %s: %w; move it away to go on from the entries alone", r.path, err)
	case r.Version > version:
		return nil, fmt.Errorf("%s was written by a newer lazymcp; upgrade this one", r.path)
	case r.Files == nil:
		r.Files = map[string]*FileRecord{}
	}
	for path, file := range r.Files {
		if file == nil {
			delete(r.Files, path)
		} else if file.Entries == nil {
			file.Entries = map[string]EntryRecord{}
		}
	}
	r.saved = string(data)
	return r, nil
}

// Save writes the record if it has changed. The caller has held the lock since it was loaded.
func (r *Record) Save() error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if text := string(data) + "\n"; text != r.saved {
		if err := writePrivate(r.path, text); err != nil {
			return err
		}
		r.saved = text
	}
	return nil
}
