package gateway_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // each snapshot waits for its servers to be quiet
	m.Run()
}

// world is a throwaway home with a gateway config, run by the real lazymcp.
type world struct {
	*testing.T
	home    testkit.Home
	entries []string
	env     []string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{T: t, home: testkit.NewHome(t)}
}

// allTools are the mock's, which the gateway lets through only if they are listed.
var allTools = tools("echo pid env cwd count level roots crash hold progress ask log touch grow task input result send deaf flood")

func tools(names string) []string {
	var definitions []string
	for name := range strings.FieldsSeq(names) {
		definitions = append(definitions, mock.Tool(name))
	}
	return definitions
}

var (
	oldServer = mock.Script{Tools: allTools}
	newServer = mock.Script{Tools: allTools, Modern: true, OnlyModern: true}
)

// mock adds a mock server to the config. Keys are further members of its entry.
func (w *world) mock(alias string, script mock.Script, keys ...string) *mcptest.Mock {
	m := mcptest.NewMock(w, w.home, script)
	w.add(alias, m.Command, keys...)
	return m
}

func (w *world) add(alias string, command []string, keys ...string) {
	keys = append(keys, `"command":`+encode(command[0]), `"args":`+encode(command[1:]), `"catalog":"catalogs/`+alias+`.json"`)
	w.entries = append(w.entries, `"`+alias+`":{`+strings.Join(keys, ",")+`}`)
	w.home.Write(w, "etc/gateway.json", `{"version":1,"servers":{`+strings.Join(w.entries, ",")+`}}`)
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func (w *world) command(verb string, args ...string) *exec.Cmd {
	cmd := w.home.Command(testkit.Program(w, "cmd/lazymcp"), append([]string{"gateway", verb, w.home.Path("etc", "gateway.json")}, args...)...)
	cmd.Env = append(cmd.Env, w.env...)
	return cmd
}

// run runs a command that must succeed, and returns its stdout.
func (w *world) run(verb string, args ...string) string {
	w.Helper()
	var stderr bytes.Buffer
	cmd := w.command(verb, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s%s", verb, err, out, &stderr)
	}
	return string(out)
}

// fails runs a command that must exit with 1, and returns all of its output.
func (w *world) fails(verb string, args ...string) string {
	w.Helper()
	cmd := w.command(verb, args...)
	out, _ := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != 1 {
		w.Fatalf("%s ended with status %d, want 1\n%s", verb, status, out)
	}
	return string(out)
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.home.Path(strings.Split(name, "/")...))
	if err != nil {
		w.Fatal(err)
	}
	return string(data)
}

const everyCallback = `{"roots":{},"sampling":{},"elicitation":{}}`

// serve opens a session in the older protocol, or in 2026-07-28.
func (w *world) serve(modern bool, capabilities string) *mcptest.Client {
	w.Helper()
	c := mcptest.Start(w, w.command("serve"))
	if c.Capabilities = capabilities; modern {
		c.Open()
		testkit.Equal(w, c.Modern, true)
	} else {
		c.Initialize()
	}
	return c
}

// open takes the snapshots, and serves a client of the older protocol.
func (w *world) open() *mcptest.Client {
	w.Helper()
	w.run("snapshot")
	return w.serve(false, everyCallback)
}

// pair is an old and a new server, behind a gateway with a client of one era.
type pair struct {
	*world
	*mcptest.Client
	servers map[string]*mcptest.Mock // "old" and "new"
}

// bothClients runs a test for a client of each era.
func bothClients(t *testing.T, test func(*testing.T, pair)) {
	t.Parallel()
	for name, modern := range map[string]bool{"old client": false, "new client": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			servers := map[string]*mcptest.Mock{"old": w.mock("old", oldServer), "new": w.mock("new", newServer)}
			w.run("snapshot")
			test(t, pair{w, w.serve(modern, everyCallback), servers})
		})
	}
}

// at checks the raw value at a gjson path.
func at(tb testing.TB, text, path, want string) {
	tb.Helper()
	if got := gjson.Get(text, path).Raw; got != want {
		tb.Fatalf("%s is %s, want %s, in %s", path, got, want, text)
	}
}
