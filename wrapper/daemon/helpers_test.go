package daemon_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/status"
)

// world is a throwaway home with one mock server under the shared policy.
type world struct {
	*testing.T
	home   testkit.Home
	server *mcptest.Mock
}

func newWorld(t *testing.T, script mock.Script) *world {
	t.Parallel()
	home := testkit.NewHome(t)
	mcptest.StopDaemonAfter(t, home)
	return &world{T: t, home: home, server: mcptest.NewMock(t, home, script)}
}

func bothEras(t *testing.T, test func(*world)) {
	t.Parallel()
	for name, modern := range map[string]bool{"old": false, "new": true} {
		t.Run(name, func(t *testing.T) { test(newWorld(t, mock.Script{Modern: modern})) })
	}
}

func (w *world) command(flags ...string) *exec.Cmd {
	return w.home.Command(testkit.Program(w, "cmd/lazymcp-run"),
		slices.Concat([]string{"--name", "srv", "--policy", "shared"}, flags, []string{"--"}, w.server.Command)...)
}

// open opens a session with more variables in its environment.
func (w *world) open(env ...string) *mcptest.Client {
	w.Helper()
	cmd := w.command()
	cmd.Env = append(cmd.Env, env...)
	return connect(w, cmd)
}

func connect(tb testing.TB, cmd *exec.Cmd) *mcptest.Client {
	tb.Helper()
	c := mcptest.Start(tb, cmd)
	c.Open()
	c.Tools()
	return c
}

// pair returns two sessions that share a process.
func (w *world) pair() (a, b *mcptest.Client) {
	w.Helper()
	a, b = w.open(), w.open()
	testkit.Equal(w, pid(a), pid(b))
	return a, b
}

func pid(c *mcptest.Client) int {
	n, _ := strconv.Atoi(c.Call("pid", ""))
	return n
}

func kill(tb testing.TB, pid int) {
	tb.Helper()
	p, err := os.FindProcess(pid)
	testkit.Equal(tb, err, nil)
	testkit.Equal(tb, p.Kill(), nil)
}

// lazymcp runs a command that must end with a status and say want.
func (w *world) lazymcp(exit int, want string, args ...string) string {
	w.Helper()
	cmd := w.home.Command(testkit.Program(w, "cmd/lazymcp"), args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exit || !strings.Contains(string(out), want) {
		w.Fatalf("lazymcp %v: got status %d and %q, want %d and %q", args, cmd.ProcessState.ExitCode(), out, exit, want)
	}
	return string(out)
}

// status waits for a report that holds.
func (w *world) status(what string, holds func(status.Report) bool, flags ...string) (r status.Report) {
	w.Helper()
	testkit.Eventually(w, "status shows "+what, func() bool {
		r = status.Report{}
		testkit.Equal(w, json.Unmarshal([]byte(w.lazymcp(0, "", append([]string{"status", "--json"}, flags...)...)), &r), nil)
		return holds(r)
	})
	return r
}

func (w *world) daemonPID() int {
	w.Helper()
	return w.status("a daemon", func(r status.Report) bool { return r.Daemon != nil }).Daemon.PID
}
