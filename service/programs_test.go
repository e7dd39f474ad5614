package service

import (
	"os"
	"strings"
	"testing"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
)

func TestInstallReplacesARunningProgram(t *testing.T) {
	t.Parallel()
	home := testkit.NewHome(t)
	programs := Programs{From: home.Path("download"), State: state.In(string(home))}
	home.Write(t, "download/"+CLI+suffix, "cli")
	if err := programs.Install(); err == nil || !strings.Contains(err.Error(), "install the two together") || programs.Check() != Missing {
		t.Fatalf("without the runtime: %v, %s", err, programs.Check())
	}

	// Any program that waits for its input will do.
	program, err := os.ReadFile(testkit.Program(t, "internal/demoserver"))
	if err != nil {
		t.Fatal(err)
	}
	home.Write(t, "download/"+Runtime+suffix, string(program))
	if err := programs.Install(); err != nil || programs.Check() != Current {
		t.Fatalf("got %v, %s", err, programs.Check())
	}
	running := home.Command(programs.Path(Runtime), "stateless")
	stdin, err := running.StdinPipe()
	if err == nil {
		err = running.Start()
	}
	if err != nil {
		t.Fatal(err)
	}

	home.Write(t, "download/"+Runtime+suffix, "newer")
	if got := programs.Check(); got != Outdated {
		t.Errorf("before the upgrade: %s", got)
	}
	err = programs.Install()
	if got, _ := os.ReadFile(programs.Path(Runtime)); err != nil || string(got) != "newer" {
		t.Errorf("upgrading: %v", err)
	}
	_ = stdin.Close()
	if err := running.Wait(); err != nil {
		t.Errorf("the running copy: %v", err)
	}
}
