package webtest

import (
	"fmt"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
)

// ServerFile writes the server file web.json with a local port and any further members, and returns its path.
func ServerFile(tb testing.TB, home testkit.Home, url string, port int, members string) string {
	return home.Write(tb, "web.json", fmt.Sprintf(`{"url": %q, "local_port": %d, %s}`, url, port, members))
}

// Daemon runs `lazymcp daemon` until the test ends, and returns once it is ready.
func Daemon(tb testing.TB, home testkit.Home, args ...string) *mcptest.Client {
	tb.Helper()
	d := mcptest.Start(tb, home.Command(testkit.Program(tb, "cmd/lazymcp"), append([]string{"daemon"}, args...)...))
	tb.Cleanup(func() { _ = d.Cmd.Process.Kill() })
	testkit.Eventually(tb, "the daemon has spoken", func() bool { return d.Stderr() != "" })
	if !strings.Contains(d.Stderr(), "The daemon is listening") {
		tb.Fatal(d.Stderr())
	}
	return d
}

// Port serves a URL at a local port, as the server "web", and returns the port's URL.
func Port(tb testing.TB, home testkit.Home, url, members string) string {
	tb.Helper()
	port := FreePort(tb)
	Daemon(tb, home, "--config", ServerFile(tb, home, url, port, members))
	return fmt.Sprintf("http://127.0.0.1:%d/", port)
}
