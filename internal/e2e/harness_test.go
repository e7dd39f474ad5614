//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// The harness must see what a client does with a direct server, or the other tests prove nothing.
func TestHarnessKeepsSessionsApart(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		home := testkit.NewHome(t)
		home.Write(t, client.ConfigFile(), client.Config(e2e.Entry{Name: "every-thing", Command: []string{e2e.Everything.Program()}}))
		opts := e2e.Options{Approve: []string{"every-thing"}}
		a, b := e2e.Start(t, client, home, opts), e2e.Start(t, client, home, opts)
		if name := client.ToolName("every-thing", "get-sum"); a.Tools()[name] == "" {
			t.Fatalf("%s is not among %v", name, a.Tools())
		}
		contains(t, b.Call(t, "every-thing", "echo", `{"message":"from b"}`), "Echo: from b")
		contains(t, a.Call(t, "every-thing", "get-sum", `{"a":2,"b":3}`), "is 5")
		contains(t, b.Call(t, "every-thing", "toggle-simulated-logging", `{}`), "Started")
		a.End(t)
		b.End(t)
	})
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("want %q in:\n%s", want, got)
	}
}
