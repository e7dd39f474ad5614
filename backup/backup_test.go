package backup

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestPruningKeepsTheFirstSnapshot(t *testing.T) {
	t.Parallel()
	dir := state.In(string(testkit.NewHome(t)))
	for i := range 2 * (Kept + 3) {
		must(t, Take(dir, "/a/config.json", strconv.Itoa(i/2), "setup"))
	}
	snapshots, err := List(dir)
	must(t, err)
	var got []string
	for _, s := range snapshots {
		got = append(got, read(t, s.Path))
	}
	if want := "0 3 4 5 6 7 8 9 10 11 12"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// The files below are as the first release wrote them. Every later one must read them.
func TestReadsFormat1(t *testing.T) {
	t.Parallel()
	home := testkit.NewHome(t)
	home.Write(t, ".lazymcp/backups/0a1b2c3d-my-config.json/index.json", `{"version":1,"file":"/a/my-config.json"}`)
	home.Write(t, ".lazymcp/backups/0a1b2c3d-my-config.json/1-20270102T134807Z-setup.bak", "{}")
	home.Write(t, ".lazymcp/setup.json", `{"version":1,"files":{"/a":{"client":"codex","project":true,"passed":true,
		"entries":{"x":{"choice":"skipped","policy":"idle","emptyArgs":true}}}}}`)
	dir := state.In(string(home))
	s, err := Find(dir, "0a1b2c3d-1", "")
	must(t, err)
	if s.Of != "/a/my-config.json" || s.Before != "setup" || s.Time.Format(time.DateTime) != "2027-01-02 13:48:07" {
		t.Errorf("got %+v", s)
	}
	record, err := LoadRecord(dir)
	must(t, err)
	if f := record.Files["/a"]; f.Client != "codex" || !f.Project || !f.Passed || f.Entries["x"] != (EntryRecord{Choice: Skipped, Policy: "idle", EmptyArgs: true}) {
		t.Errorf("got %+v", f)
	}
}

func TestReplaceRefusesAFileThatChanged(t *testing.T) {
	t.Parallel()
	home := testkit.NewHome(t)
	path := home.Write(t, "config", "theirs")
	if err := Replace(path, "before", "ours"); !errors.Is(err, ErrChanged) || read(t, path) != "theirs" {
		t.Errorf("got %v and %q", err, read(t, path))
	}
	if files, _ := os.ReadDir(string(home)); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
}

func TestTakesOverAnAbandonedLock(t *testing.T) {
	t.Parallel()
	path := testkit.NewHome(t).Write(t, "config", "")
	must(t, os.Mkdir(path+".lock", 0o700))
	must(t, os.Chtimes(path+".lock", time.Time{}, time.Now().Add(-time.Hour)))
	unlock, err := LockBeside(path, nil)
	must(t, err)
	unlock()
	if _, err := os.Stat(path + ".lock"); err == nil {
		t.Error("the lock is still there")
	}
}
