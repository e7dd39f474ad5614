package daemon_test

import (
	"encoding/json"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/status"
)

func (w *world) serverFile(name, sharing, version string) string {
	command, _ := json.Marshal(w.server.Command[0])
	args, _ := json.Marshal(w.server.Command[1:])
	return w.home.Write(w, "etc/"+name+".json",
		`{"command":`+string(command)+`,"args":`+string(args)+`,"sharing":"`+sharing+`","env":{"VERSION":"`+name+version+`"}}`)
}

// foreground starts a daemon, and returns the flag that reaches it.
func (w *world) foreground(args ...string) (daemon *mcptest.Client, socket string) {
	w.Helper()
	daemon = mcptest.Start(w, w.home.Command(testkit.Program(w, "cmd/lazymcp"), append([]string{"daemon"}, args...)...))
	w.Cleanup(func() { _ = daemon.Cmd.Process.Kill() })
	testkit.Eventually(w, "the daemon is listening", func() bool { return strings.Contains(daemon.Stderr(), "listening") })
	return daemon, "--socket=" + w.home.Path("etc", "d.sock")
}

func (w *world) client(socket, name string) *mcptest.Client {
	w.Helper()
	return connect(w, w.home.Command(testkit.Program(w, "cmd/lazymcp"), "client", socket, "--name", name))
}

func TestNamedServers(t *testing.T) {
	w := newWorld(t, mock.Script{})
	daemon, socket := w.foreground("--socket", w.home.Path("etc", "d.sock"),
		"--config", w.serverFile("one", "shared", ""), "--config", w.serverFile("own", "session", ""))
	testkit.Equal(t, w.server.Starts(), 0)

	first := pid(w.client(socket, "own"))
	testkit.Equal(t, pid(w.client(socket, "own")) != first, true)
	c := w.client(socket, "one")
	shared := pid(c)
	testkit.Equal(t, c.Close(), 0)
	w.status("the process waiting out its idle time", func(r status.Report) bool {
		s := r.Servers[0]
		return s.Name == "one" && s.PID == shared && s.Sessions == 0 && s.Calls == 1
	}, socket)
	testkit.Equal(t, pid(w.client(socket, "one")), shared)

	w.lazymcp(1, "it has one, own", "client", socket, "--name", "other")
	w.lazymcp(1, "nothing to reload from", "reload", socket)
	w.lazymcp(1, "already running", "daemon", socket)
	w.lazymcp(1, "is not a socket", "daemon", "--socket", w.serverFile("file", "shared", ""))
	w.lazymcp(0, "Stopped", "stop", socket)
	for _, start := range w.server.Events("start") {
		testkit.Equal(t, process.Alive(start.PID), false)
	}
	testkit.Equal(t, daemon.Close(), 0)
	w.lazymcp(1, "no daemon is running", "client", socket, "--name", "one")
}

func TestReload(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.serverFile("same", "shared", "")
	w.serverFile("edited", "shared", "1")
	config := w.home.Write(t, "etc/daemon.json", `{"socket":"d.sock","configs":["same.json","edited.json"]}`)
	_, socket := w.foreground("--daemon-config", config)
	w.status("its config", func(r status.Report) bool { return r.Daemon.ConfigPath == config }, socket)

	same, old := w.client(socket, "same"), w.client(socket, "edited")
	unchanged := pid(same)
	w.serverFile("edited", "shared", "2")
	w.lazymcp(1, "busy", "reload", socket)
	w.lazymcp(0, "1 changed", "reload", socket, "--graceful")
	testkit.Equal(t, old.Call("env", "VERSION"), "edited1")
	fresh := w.client(socket, "edited")
	testkit.Equal(t, fresh.Call("env", "VERSION"), "edited2")

	w.serverFile("edited", "sometimes", "3")
	w.lazymcp(1, `"sharing"`, "reload", socket, "--force")
	testkit.Equal(t, fresh.Call("env", "VERSION"), "edited2")

	w.serverFile("edited", "shared", "3")
	open := fresh.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
	replaced := pid(fresh)
	w.lazymcp(0, "1 unchanged", "reload", socket, "--force")
	mcptest.WantError(t, fresh.Reply(open), "unknown", "reloaded")
	testkit.Eventually(t, "the old process is gone", func() bool { return !process.Alive(replaced) })
	testkit.Equal(t, fresh.Call("env", "VERSION"), "edited3")
	testkit.Equal(t, pid(same), unchanged)
}

func TestForegroundDaemonTakesOverFromAnOnDemandOne(t *testing.T) {
	w := newWorld(t, mock.Script{})
	early := w.open()
	first, onDemand := pid(early), w.daemonPID()
	resident, _ := w.foreground()
	testkit.Equal(t, w.daemonPID(), resident.Cmd.Process.Pid)
	testkit.Equal(t, pid(early), first)
	early.Close()
	testkit.Eventually(t, "the drained daemon exits", func() bool { return !process.Alive(onDemand) })
	w.pair()
	testkit.Equal(t, w.daemonPID(), resident.Cmd.Process.Pid)
}
