//go:build e2e && unix

package npx

import (
	"encoding/json"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"lazymcp/internal/testkit"
	"lazymcp/wrapper/process"
)

// session makes one call through the real lazymcp-run. It returns what the server saw, and
// whether npm was running meanwhile.
func (m *machine) session(flags ...string) (seen sight, throughNpx bool) {
	m.t.Helper()
	c := m.command
	c.Name = testkit.Program(m.t, "cmd/lazymcp-run")
	c.Args = slices.Concat([]string{"--name", "probe"}, flags, []string{"--", m.command.Name}, m.command.Args)
	p, err := process.Start(c)
	if err != nil {
		m.t.Fatal(err)
	}
	defer p.Stop(time.Minute)
	answers := json.NewDecoder(p)
	var answer struct{ Result struct{ Sight sight } }
	for _, request := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"see"}}`,
	} {
		_, _ = io.WriteString(p, request+"\n")
		answer.Result.Sight = sight{}
		if err := answers.Decode(&answer); err != nil || answer.Result.Sight.Version == "" {
			m.t.Fatalf("no answer to %s: %v\n%s", request, err, p.Stderr())
		}
	}
	delete(answer.Result.Sight.Env, "_")
	// The wrapper and npm run with the client's environment, and the rest with npm's or none.
	plain := slices.DeleteFunc(p.Environments(), func(env []string) bool { return slices.Contains(env, "npm_lifecycle_event=npx") })
	return answer.Result.Sight, len(plain) > 1
}

func TestWrapperTakesTheShortcutFromItsSecondStart(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe", "mcp")
	want, _ := m.session()
	check := func(when string, wantNpx bool, flags ...string) {
		t.Helper()
		if got, throughNpx := m.session(flags...); throughNpx != wantNpx || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: through npx: %t; the server sees\n%+v\nand not\n%+v", when, throughNpx, got, want)
		}
	}
	check("second start", false)
	check("turned off", true, "--exact-command")
	m.Write(t, "project/fail-once", "")
	check("after a failed direct start", true)
	check("learned again", false)

	log, err := os.ReadFile(m.dir().Path("logs", "probe.log"))
	if text := string(log); err != nil || !strings.Contains(text, "through npx, because") || !strings.Contains(text, "without npx") {
		t.Errorf("the log does not say which way was taken:\n%s", text)
	} else if !strings.Contains(text, "through npx, because of --exact-command") {
		t.Errorf("the log does not say that the shortcut was turned off:\n%s", text)
	}
}
