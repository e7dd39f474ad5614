package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lazymcp/internal/state"
)

// Kept is how many of a file's latest snapshots are kept, besides its first.
const Kept = 10

const (
	indexName  = "index.json"
	timeLayout = "20060102T150405Z"
)

// Snapshot is a plain copy of a config, named NUMBER-TIME-BEFORE.bak in a folder of that config's own.
type Snapshot struct {
	ID     string    `json:"id"`
	Of     string    `json:"file"`
	Path   string    `json:"path"`
	Time   time.Time `json:"time"`
	Before string    `json:"before"` // the command that was about to change the file
	Size   int64     `json:"bytes"`
	number int
}

type index struct {
	Version int    `json:"version"`
	File    string `json:"file"`
}

// Folder returns where the snapshots are.
func Folder(dir state.Dir) string { return dir.Path("backups") }

// Take stores a config's text, unless its latest snapshot holds the same, and prunes the
// older ones. The caller holds the lock.
func Take(dir state.Dir, path, text, before string) error {
	sum := sha256.Sum256([]byte(path))
	folder := filepath.Join(Folder(dir), fmt.Sprintf("%x-%s", sum[:4], strings.TrimPrefix(filepath.Base(path), ".")))
	snapshots := list(folder)
	number := 1
	if len(snapshots) > 0 {
		latest := snapshots[len(snapshots)-1]
		if Holds(latest.Path, text) {
			return nil
		}
		number = latest.number + 1
	} else {
		data, _ := json.Marshal(index{Version: version, File: path})
		if err := writePrivate(filepath.Join(folder, indexName), string(data)+"\n"); err != nil {
			return err
		}
		snapshots = list(folder) // the index alone may have been lost
		if len(snapshots) > 0 {
			number = snapshots[len(snapshots)-1].number + 1
		}
	}
	// Under a fixed name first, so that what a killed run leaves is cleared by the next.
	pending := filepath.Join(folder, "pending")
	if err := writePrivate(pending, text); err != nil {
		return err
	}
	if err := os.Rename(pending, filepath.Join(folder, fmt.Sprintf("%d-%s-%s.bak", number, time.Now().UTC().Format(timeLayout), before))); err != nil {
		return err
	}
	for i := 1; i <= len(snapshots)-Kept; i++ {
		_ = os.Remove(snapshots[i].Path) // tried again with the next snapshot
	}
	return nil
}

// List returns every snapshot, by file and then oldest first.
func List(dir state.Dir) ([]Snapshot, error) {
	folders, err := os.ReadDir(Folder(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	snapshots := []Snapshot{}
	for _, folder := range folders {
		snapshots = append(snapshots, list(filepath.Join(Folder(dir), folder.Name()))...)
	}
	slices.SortStableFunc(snapshots, func(a, b Snapshot) int { return strings.Compare(a.Of, b.Of) })
	return snapshots, nil
}

// Find returns the snapshot with an id, or the latest of the config at an absolute path.
func Find(dir state.Dir, id, path string) (Snapshot, error) {
	snapshots, err := List(dir)
	if err != nil {
		return Snapshot{}, err
	}
	for _, snapshot := range slices.Backward(snapshots) {
		if snapshot.ID == id || snapshot.Of == path {
			return snapshot, nil
		}
	}
	return Snapshot{}, fmt.Errorf("there is no snapshot %s; `lazymcp setup backups` lists them", id)
}

func list(folder string) (snapshots []Snapshot) {
	var of index
	data, _ := os.ReadFile(filepath.Join(folder, indexName))
	if json.Unmarshal(data, &of) != nil {
		return nil
	}
	hash, _, _ := strings.Cut(filepath.Base(folder), "-")
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		name, isSnapshot := strings.CutSuffix(file.Name(), ".bak")
		parts := strings.SplitN(name, "-", 3)
		info, err := file.Info()
		if !isSnapshot || len(parts) < 3 || err != nil {
			continue
		}
		s := Snapshot{ID: hash + "-" + parts[0], Of: of.File, Path: filepath.Join(folder, file.Name()), Before: parts[2], Size: info.Size()}
		s.number, _ = strconv.Atoi(parts[0])
		s.Time, _ = time.Parse(timeLayout, parts[1])
		snapshots = append(snapshots, s)
	}
	slices.SortFunc(snapshots, func(a, b Snapshot) int { return cmp.Compare(a.number, b.number) })
	return snapshots
}
