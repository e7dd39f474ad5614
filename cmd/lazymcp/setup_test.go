package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"lazymcp/internal/testkit"
)

// setupProgram returns lazymcp, with the runtime beside it.
func setupProgram(tb testing.TB) string {
	testkit.Program(tb, "cmd/lazymcp-run")
	return testkit.Program(tb, "cmd/lazymcp")
}

func sampleHome() string { return filepath.Join(testkit.Root(), "testdata", "home") }

func TestSetupScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts spell out Unix paths")
	}
	t.Parallel()
	bin := filepath.Dir(setupProgram(t))
	testkit.Program(t, "internal/demoserver")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testkit.Root(), "testdata", "scripts", "setup"),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, testkit.Home(env.WorkDir).Env()...)
			env.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
			env.Setenv("SAMPLES", sampleHome())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS ARGS... runs lazymcp and checks its exact status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("lazymcp", args[1:]...)); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("the exit status is %d", status)
				}
			},
			// edit FILE OLD NEW replaces text, as a person would.
			"edit": func(ts *testscript.TestScript, _ bool, args []string) {
				text := ts.ReadFile(args[0])
				if !strings.Contains(text, args[1]) {
					ts.Fatalf("%s has no %s", args[0], args[1])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o600))
			},
			// await FILE TEXT waits until a file holds text.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(5 * time.Millisecond) {
					if data, _ := os.ReadFile(ts.MkAbs(args[0])); strings.Contains(string(data), args[1]) {
						return
					} else if time.Now().After(deadline) {
						ts.Fatalf("%s never held %s:\n%s", args[0], args[1], data)
					}
				}
			},
		},
	})
}

func TestEveryHelpHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}

func copySamples(tb testing.TB) testkit.Home {
	home := testkit.NewHome(tb)
	if err := os.CopyFS(string(home), os.DirFS(sampleHome())); err != nil {
		tb.Fatal(err)
	}
	return home
}

func mustSetup(tb testing.TB, home testkit.Home, args ...string) *os.ProcessState { //nolint:unparam // the Linux benchmark reads it
	tb.Helper()
	cmd := home.Command(setupProgram(tb), append([]string{"setup"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("setup %v: %v\n%s", args, err, out)
	}
	return cmd.ProcessState
}

// configsIn returns the files of a home but lazymcp's own, with the home's path taken out of them.
func configsIn(home testkit.Home) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(string(home)), ".", func(name string, entry fs.DirEntry, _ error) error {
		if name == ".lazymcp" {
			return fs.SkipDir
		}
		if data, _ := os.ReadFile(home.Path(name)); !entry.IsDir() {
			files[name] = strings.ReplaceAll(string(data), filepath.Base(string(home)), "")
		}
		return nil
	})
	return files
}

func TestSetupKilledAtAnyPointLeavesWholeFiles(t *testing.T) {
	t.Parallel()
	whole := copySamples(t)
	before := configsIn(whole)
	mustSetup(t, whole, "--yes")
	after := configsIn(whole)

	// Each of these appears at another stage of the run.
	for _, stage := range []string{".lazymcp/setup.lock", ".lazymcp/setup.json", ".lazymcp/backups", ".claude.json.lock"} {
		home := copySamples(t)
		cmd := home.Command(setupProgram(t), "setup", "--yes")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for _, err := os.Stat(home.Path(stage)); err != nil && len(ended) == 0; _, err = os.Stat(home.Path(stage)) {
			time.Sleep(100 * time.Microsecond)
		}
		_ = cmd.Process.Kill()
		t.Log(stage, <-ended)
		killed := configsIn(home)
		for name := range before {
			if killed[name] != before[name] && killed[name] != after[name] {
				t.Errorf("killed at %s, %s is neither old nor new:\n%s", stage, name, killed[name])
			}
		}
		_ = os.Chtimes(home.Path(".claude.json.lock"), time.Time{}, time.Now().Add(-time.Hour)) // spares the wait
		mustSetup(t, home, "--yes")
		if got := configsIn(home); fmt.Sprint(got) != fmt.Sprint(after) {
			t.Errorf("killed at %s, a second run left %v", stage, got)
		}
		mustSetup(t, home, "uninstall", "--yes")
		if got := configsIn(home); fmt.Sprint(got) != fmt.Sprint(before) {
			t.Errorf("killed at %s, uninstall left %v", stage, got)
		}
	}
}
