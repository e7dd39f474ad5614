package mcptest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
)

// Mock is a test's handle on a mock server, whichever program starts it.
type Mock struct {
	// Command is the command line that runs it.
	Command []string

	tb  testing.TB
	dir string
}

// NewMock sets up a mock server in a home.
func NewMock(tb testing.TB, home testkit.Home, script mock.Script) *Mock {
	tb.Helper()
	dir, err := os.MkdirTemp(string(home), "mock")
	if err != nil {
		tb.Fatal(err)
	}
	m := &Mock{Command: []string{testkit.Program(tb, "internal/mcptest/mockserver"), dir}, tb: tb, dir: dir}
	m.Set(script)
	return m
}

// Set changes the script for later starts.
func (m *Mock) Set(script mock.Script) {
	data, _ := json.Marshal(script)
	m.write(mock.ScriptFile, data)
}

// Open makes the file that a gate or a held call waits for.
func (m *Mock) Open(gate string) { m.write(gate, nil) }

func (m *Mock) write(name string, data []byte) {
	if err := state.WriteFile(filepath.Join(m.dir, name), data); err != nil {
		m.tb.Fatal(err)
	}
}

// Event is a start, a message or the end of input, in one process.
type Event struct {
	PID     int
	Text    string
	Message jsonrpc.Message
}

// Events returns what has happened so far. A what of "start" or "eof" selects those, a
// method selects its messages, and "" selects everything.
func (m *Mock) Events(what string) []Event {
	data, _ := os.ReadFile(filepath.Join(m.dir, mock.EventsFile))
	var events []Event
	for line := range strings.Lines(string(data)) {
		owner, text, _ := strings.Cut(line, " ")
		pid, _ := strconv.Atoi(owner)
		if e := (Event{pid, strings.TrimSpace(text), jsonrpc.Parse(text)}); what == "" || what == e.Text || what == e.Message.Method {
			events = append(events, e)
		}
	}
	return events
}

// Starts returns how often the server has been started.
func (m *Mock) Starts() int { return len(m.Events("start")) }

// Await waits until there have been n events of a kind, and returns them.
func (m *Mock) Await(what string, n int) []Event {
	m.tb.Helper()
	testkit.Eventually(m.tb, "the server has had "+what, func() bool { return len(m.Events(what)) >= n })
	return m.Events(what)
}

// AwaitGone waits until none of the server's processes is running.
func (m *Mock) AwaitGone() {
	m.tb.Helper()
	testkit.Eventually(m.tb, "the server is gone", func() bool {
		return !slices.ContainsFunc(m.Events("start"), func(e Event) bool { return process.Alive(e.PID) })
	})
}

// StopDaemonAfter stops a home's daemon at the end of the test, so that it cannot outlive the home.
func StopDaemonAfter(tb testing.TB, home testkit.Home) {
	tb.Cleanup(func() { _, _ = daemon.Stop(daemon.Find(state.In(string(home)))) })
}
