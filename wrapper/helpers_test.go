package wrapper_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
)

// world is a throwaway home with one mock server, named "srv", behind the real lazymcp-run.
type world struct {
	*testing.T
	home   testkit.Home
	server *mcptest.Mock
	flags  []string
	env    []string
	dir    string
}

// quickIdle makes a server sleep as soon as it may.
var quickIdle = []string{"--policy", "idle", "--idle-timeout", "20ms"}

func newWorld(t *testing.T, script mock.Script, flags ...string) *world {
	t.Parallel()
	home := testkit.NewHome(t)
	mcptest.StopDaemonAfter(t, home)
	return &world{T: t, home: home, server: mcptest.NewMock(t, home, script), flags: flags, dir: string(home)}
}

// bothEras runs a test with a server of each protocol era.
func bothEras(t *testing.T, script mock.Script, flags []string, test func(*world)) {
	t.Parallel()
	for name, modern := range map[string]bool{"old": false, "new": true} {
		t.Run(name, func(t *testing.T) {
			script := script
			script.Modern = modern
			test(newWorld(t, script, flags...))
		})
	}
}

func (w *world) command() *exec.Cmd {
	cmd := w.home.Command(testkit.Program(w, "cmd/lazymcp-run"), slices.Concat([]string{"--name", "srv"}, w.flags, []string{"--"}, w.server.Command)...)
	cmd.Env, cmd.Dir = append(cmd.Env, w.env...), w.dir
	return cmd
}

func (w *world) start() *mcptest.Client { return mcptest.Start(w, w.command()) }

// open starts a session and lists the tools, as a client does when it connects.
func (w *world) open() *mcptest.Client {
	w.Helper()
	c := w.start()
	c.Open()
	c.Tools()
	return c
}

// warm records the catalog, and returns a session whose server is asleep.
func (w *world) warm() *mcptest.Client {
	w.Helper()
	w.open().Close()
	starts := w.server.Starts()
	c := w.open()
	w.wantStarts(starts)
	return c
}

func (w *world) wantStarts(want int) {
	w.Helper()
	if got := w.server.Starts(); got != want {
		w.Fatalf("the server has been started %d times, want %d\n%s", got, want, w.log())
	}
}

func (w *world) log() string { return mcptest.Log(w.home, "srv") }

func (w *world) wantLog(want string) {
	w.Helper()
	testkit.Eventually(w, "the log says "+want, func() bool { return strings.Contains(w.log(), want) })
}

func (w *world) awaitAsleep() {
	w.Helper()
	mcptest.AwaitAsleep(w, w.home, "srv")
	w.server.AwaitGone()
}

func (w *world) pid(c *mcptest.Client) int {
	w.Helper()
	pid, _ := strconv.Atoi(c.Call("pid", ""))
	return pid
}

// outlastIdle returns once quickIdle has had time to stop a server: another one, in a
// home of its own, has gone through a wake and an idle stop several times as long.
func (w *world) outlastIdle() {
	w.Helper()
	home := testkit.NewHome(w)
	other := &world{T: w.T, home: home, server: mcptest.NewMock(w, home, mock.Script{}), dir: string(home),
		flags: []string{"--policy", "idle", "--idle-timeout", "100ms"}}
	other.open().Call("echo", "")
	other.awaitAsleep()
}
