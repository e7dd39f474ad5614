//go:build e2e

package e2e_test

import (
	"slices"
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

func TestSessionsInDifferentProjectsShareOneProcess(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		m := newMachine(t, client, map[string]e2e.Package{"context7": e2e.Context7})
		m.lazymcp("setup", "--yes")
		testkit.Contains(t, m.config(), "--any-dir")
		m.record("first")
		m.wantStarted("the first session", "context7")
		m.wantNothingRunning()

		a, b := m.session("a"), m.session("b")
		m.wantStarted("opening sessions in other projects")
		queryDocs(t, a, "from a")
		m.wantStarted("the first call", "context7")
		process := m.servers(e2e.Context7)

		queryDocs(t, b, "from b")
		// The server must not belong to the session that happened to start it.
		a.End(t)
		queryDocs(t, b, "after a has gone")
		m.wantStarted("the other session's calls")
		if now := m.servers(e2e.Context7); len(now) != 1 || !slices.Equal(now, process) {
			t.Fatalf("want the one process %v in %v", process, e2e.Processes(m.home))
		}
		b.End(t)
		m.wantNothingRunning()
	})
}
