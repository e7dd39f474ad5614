//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// machine is a home whose client starts real servers through npx.
type machine struct {
	t      *testing.T
	client e2e.Client
	home   testkit.Home
	names  []string
}

// witness is loaded into every Node process of an entry. A look at the process table
// would miss a server that starts and stops at once.
const witness = `require("fs").appendFileSync(process.env.HOME + "/starts", process.env.ENTRY + "\n")`

func newMachine(t *testing.T, client e2e.Client, servers map[string]e2e.Package) *machine {
	m := &machine{t: t, client: client, home: testkit.NewHome(t)}
	t.Cleanup(func() { e2e.KillAll(m.home) })
	preload := "--require " + m.home.Write(t, "witness.cjs", witness)
	var entries []e2e.Entry
	for name, server := range servers {
		if err := e2e.Install(m.home, server); err != nil {
			t.Fatal(err)
		}
		m.names = append(m.names, name)
		entries = append(entries, e2e.Entry{Name: name, Command: server.Npx(), Env: map[string]string{
			"NODE_OPTIONS": preload, "ENTRY": name, "CONTEXT7_API_URL": e2e.Context7API(),
		}})
	}
	m.home.Write(t, client.ConfigFile(), client.Config(entries...))
	return m
}

// session starts the client in a project folder.
func (m *machine) session(project string) *e2e.Session {
	m.t.Helper()
	dir := filepath.Dir(m.home.Write(m.t, project+"/README.md", ""))
	return e2e.Start(m.t, m.client, m.home, e2e.Options{Dir: dir, Approve: m.names})
}

// record holds the first wrapped session, which fills the catalogs, and returns its tools.
func (m *machine) record(project string) map[string]string {
	m.t.Helper()
	s := m.session(project)
	tools := s.Tools()
	s.End(m.t)
	// On a busy machine Claude Code may give up on server/discover and use the old protocol.
	// Its next session, answered at once, uses the new one, which has yet to be recorded.
	const claudeProbeTimeout = 3 * time.Second
	if m.client == e2e.ClaudeCode && s.FirstRequest > claudeProbeTimeout {
		m.session(project).End(m.t)
	}
	return tools
}

func (m *machine) lazymcp(args ...string) string {
	m.t.Helper()
	testkit.Program(m.t, "cmd/lazymcp-run") // setup installs the one beside it
	out, err := m.home.Command(testkit.Program(m.t, "cmd/lazymcp"), args...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("lazymcp %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (m *machine) config() string {
	m.t.Helper()
	data, err := os.ReadFile(m.home.Path(m.client.ConfigFile()))
	if err != nil {
		m.t.Fatal(err)
	}
	return string(data)
}

// started returns the entries that have started a process since it was last asked.
func (m *machine) started() []string {
	data, _ := os.ReadFile(m.home.Path("starts"))
	m.home.Write(m.t, "starts", "")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(data))))
}

func (m *machine) wantStarted(when string, want ...string) {
	m.t.Helper()
	if got := m.started(); !slices.Equal(got, want) {
		m.t.Fatalf("%s started %v, want %v\n%s", when, got, want, m.lazymcp("logs"))
	}
}

// servers returns the ids of the processes that run a server's own program.
func (m *machine) servers(server e2e.Package) []int {
	var pids []int
	for pid, line := range e2e.Processes(m.home) {
		if argv := strings.Fields(line); filepath.Base(argv[0]) == "node" && strings.Contains(line, filepath.Base(server.Program())) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m *machine) wantNothingRunning() {
	m.t.Helper()
	var left map[int]string
	defer func() {
		if len(left) > 0 {
			m.t.Logf("still running: %v", left)
		}
	}()
	testkit.Eventually(m.t, "nothing is left running", func() bool {
		left = e2e.Processes(m.home)
		return len(left) == 0
	})
}

func queryDocs(t *testing.T, s *e2e.Session, query string) {
	t.Helper()
	testkit.Contains(t, s.Call(t, "context7", "query-docs", `{"libraryId":"/facebook/react","query":"`+query+`"}`), "the manual on "+query)
}
