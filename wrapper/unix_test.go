//go:build unix

package wrapper_test

import (
	"os"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
)

func TestLauncherMayLeaveItsChildToServe(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.server.Command = append([]string{"sh", "-c", `exec 3<&0; "$0" "$1" <&3 &`}, w.server.Command...)
	c := w.open()
	testkit.Equal(t, c.Call("count", ""), "1")
	w.outlastIdle()
	testkit.Equal(t, c.Call("count", ""), "2")
	c.Close()
	w.server.AwaitGone()
}

func TestClosedStderrIsHarmless(t *testing.T) {
	w := newWorld(t, mock.Script{})
	cmd := w.command()
	fifo := w.home.Path("stderr")
	closed := w.home.Command("sh", append([]string{"-c", `mkfifo "$0"; : <"$0" & exec 2>"$0"; wait; exec "$@"`, fifo}, cmd.Args...)...)
	c := mcptest.Start(t, closed)
	c.Open()
	testkit.Equal(t, c.Call("stderr", ""), "flooded")
}

func TestSharedServerGetsItsSessionsUmask(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--policy", "shared")
	w.server.Command = append([]string{"sh", "-c", `umask >>umasks; exec "$0" "$1"`}, w.server.Command...)
	for _, mask := range []string{"0002", "0077"} {
		c := mcptest.Start(t, w.home.Command("sh", append([]string{"-c", `umask "$0"; exec "$@"`, mask}, w.command().Args...)...))
		c.Open()
		c.Call("echo", "")
	}
	masks, _ := os.ReadFile(w.home.Path("umasks"))
	testkit.Equal(t, string(masks), "0002\n0077\n")
}

func TestAnyDirOutlivesTheStateFolder(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--any-dir")
	c := w.warm()
	testkit.Eventually(t, "the folder is gone", func() bool { return os.RemoveAll(w.home.Path(".lazymcp")) == nil })
	testkit.Equal(t, c.Call("echo", "hi"), "hi")
}
