//go:build e2e

package e2e_test

import (
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// The harness must see what a client does with a direct server, or the other tests prove nothing.
func TestHarnessSeesDirectServers(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		m := newMachine(t, client, map[string]e2e.Package{"every-thing": e2e.Everything})
		m.wantStarted("installing")
		a, b := m.session("a"), m.session("b")
		m.wantStarted("opening sessions", "every-thing")
		if pids := m.servers(e2e.Everything); len(pids) != 2 {
			t.Fatalf("want a server for each session in %v", e2e.Processes(m.home))
		}
		if name := client.ToolName("every-thing", "get-sum"); a.Tools()[name] == "" {
			t.Fatalf("%s is not among %v", name, a.Tools())
		}
		testkit.Contains(t, b.Call(t, "every-thing", "echo", `{"message":"from b"}`), "Echo: from b")
		testkit.Contains(t, a.Call(t, "every-thing", "get-sum", `{"a":2,"b":3}`), "is 5")
		a.End(t)
		b.End(t)
	})
}
