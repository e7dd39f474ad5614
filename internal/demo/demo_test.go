package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lazymcp/internal/testkit"
)

func TestDemo(t *testing.T) {
	testkit.Program(t, "cmd/lazymcp-run")
	runDemo(t, testkit.Program(t, "cmd/lazymcp"))
}

// newDemo has the bundled server on PATH, but none of lazymcp's programs.
func newDemo(t *testing.T, program string) (demo, *strings.Builder) {
	server := testkit.Program(t, "internal/demoserver")
	home := testkit.NewHome(t)
	data, err := os.ReadFile(server)
	if err == nil {
		err = os.WriteFile(home.Path(filepath.Base(server)), data, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", string(home)+string(os.PathListSeparator)+os.Getenv("PATH"))
	out := new(strings.Builder)
	t.Cleanup(func() { t.Log(out) })
	return demo{home, program, out}, out
}

func runDemo(t *testing.T, program string) {
	d, out := newDemo(t, program)
	if err := d.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`list tools +recall, remember .* asleep`, `call recall +buy milk .* awake`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("the output lacks %s", want)
		}
	}
	if strings.Contains(out.String(), "not-a-real-key") {
		t.Error("the output shows the sample's key")
	}
}
