package rewriter

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"lazymcp/backup"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/scanner"
	"lazymcp/service"
)

const twoServers = `{"count": 0, "mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`

func newHome(t *testing.T) testkit.Home {
	t.Parallel()
	home := testkit.NewHome(t)
	for _, name := range []string{"lazymcp", "lazymcp-run", "lazymcp.exe", "lazymcp-run.exe"} {
		home.Write(t, "download/"+name, name)
	}
	return home
}

func planIn(t *testing.T, home testkit.Home, mode Mode) *Plan {
	t.Helper()
	m := scanner.Machine{OS: "linux", Home: string(home), Dir: string(home), Root: home.Path("root")}
	p, err := NewPlan(m, service.Programs{From: home.Path("download"), State: state.In(string(home))}, Request{Mode: mode})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func apply(t *testing.T, p *Plan) (changed int, failures string) {
	outcome, err := p.Apply()
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	return len(outcome.Changed), fmt.Sprint(outcome.Failures)
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestEditsMadeWhileTheFormIsOpenSurvive(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, ".claude.json", twoServers)
	p := planIn(t, home, Setup)
	home.Write(t, ".claude.json", `{"new": true, "mcpServers": {"b": {"command": "edited"}, "a": {"env": {}, "command": "a"}}}`)
	changed, failures := apply(t, p)
	if changed != 1 || !strings.Contains(failures, "b changed since it was scanned") {
		t.Errorf("changed %d, with %s", changed, failures)
	}
	if got := gjson.Get(read(path), `[new,mcpServers.b.command,mcpServers.a.env,mcpServers.a.args.1]`).Raw; got != `[true,"edited",{},"a"]` {
		t.Errorf("got %s", read(path))
	}
}

func TestAFileThatBrokeSinceTheScanIsNotWritten(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, ".claude.json", twoServers)
	p := planIn(t, home, Setup)
	for _, text := range []string{twoServers[:30], ""} {
		home.Write(t, ".claude.json", text)
		if changed, failures := apply(t, p); changed != 0 || failures == "[]" || read(path) != text {
			t.Errorf("%q became %q, with %s", text, read(path), failures)
		}
	}
}

func TestStartsOverWhenAClientWritesBeforeTheRename(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, "config", "first")
	err := rewrite(state.In(string(home)), &scanner.File{Path: path}, "setup", nil, func(text string) (string, error) {
		if text == "first" {
			home.Write(t, "config", "later")
		}
		return text + ", edited", nil
	})
	if got := read(path); err != nil || got != "later, edited" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoUpdateIsLostBesideClaudeCodeAndASecondSetup(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, ".claude.json", twoServers)
	const writes = 30
	var group sync.WaitGroup
	var changed [3]int
	for i, p := range []*Plan{planIn(t, home, Setup), planIn(t, home, Setup), planIn(t, home, Setup)} {
		group.Go(func() {
			var failures string
			if changed[i], failures = apply(t, p); failures != "[]" {
				t.Error(failures)
			}
		})
	}
	for range writes {
		unlock, err := backup.LockBeside(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		text := read(path)
		text, _ = sjson.Set(text, "count", gjson.Get(text, "count").Int()+1)
		if err := state.WriteFile(path, []byte(text)); err != nil {
			t.Error(err)
		}
		unlock()
	}
	group.Wait()
	if text := read(path); gjson.Get(text, "count").Int() != writes || strings.Count(text, "--name") != 2 || changed[0]+changed[1]+changed[2] != 2 {
		t.Errorf("after changes %v: %s", changed, text)
	}
}

func TestNoBackupMeansNoEdit(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, ".claude.json", twoServers)
	home.Write(t, ".lazymcp/backups", "in the way")
	if _, failures := apply(t, planIn(t, home, Setup)); !strings.Contains(failures, "cannot back it up") || read(path) != twoServers {
		t.Errorf("got %s, with %s", read(path), failures)
	}
	if status := planIn(t, home, Update).Status(); len(status.Problems) != 1 || !strings.Contains(status.Problems[0].What, "not wrapped yet") {
		t.Errorf("got %+v", status.Problems)
	}
}

func TestAnUpdatePlannedDuringAnUninstallDoesNotUndoIt(t *testing.T) {
	home := newHome(t)
	path := home.Write(t, ".claude.json", twoServers)
	apply(t, planIn(t, home, Setup))
	uninstall, wrapped := planIn(t, home, Uninstall), read(path)
	home.Write(t, ".claude.json", twoServers) // as it is between the edit and its record
	update := planIn(t, home, Update)
	home.Write(t, ".claude.json", wrapped)
	apply(t, uninstall)
	if changed, _ := apply(t, update); changed != 0 || read(path) != twoServers {
		t.Errorf("wrapped again: %s", read(path))
	}
}

func TestAWatchEndsAtAPurge(t *testing.T) {
	if testkit.UnderWine() {
		t.Skip("Wine 8 lacks the call with which os.RemoveAll deletes a folder's files")
	}
	home := newHome(t)
	home.Write(t, ".claude.json", twoServers)
	apply(t, planIn(t, home, Setup))
	err := planIn(t, home, Update).Watch(t.Context(), time.Millisecond, func(p *Plan) bool {
		if len(p.Changes()) > 0 {
			t.Fatal("it would wrap again")
		}
		uninstall := planIn(t, home, Uninstall)
		apply(t, uninstall)
		if err := uninstall.Purge(); err != nil {
			t.Fatal(err)
		}
		return true
	})
	if err == nil || !strings.Contains(err.Error(), "has been removed") {
		t.Errorf("got %v", err)
	}
}
