//go:build e2e && linux

package remote_test

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"lazymcp/internal/e2e"
	"lazymcp/internal/mcptest"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/remote/port"
)

// serve runs a server until the test ends, and returns its origin once it listens at the port.
func serve(t *testing.T, cmd *exec.Cmd, port int) string {
	if err := cmp.Or(e2e.Offline(), cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	address := fmt.Sprint("127.0.0.1:", port)
	testkit.Eventually(t, "the server listens", func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	return "http://" + address
}

func everything(t *testing.T, kind webtest.Kind) string {
	transport, path, port := "streamableHttp", "/mcp", webtest.FreePort(t)
	if kind == webtest.SSE {
		transport, path = "sse", "/sse"
	}
	cmd := testkit.NewHome(t).Command(e2e.Everything.Program(), transport)
	cmd.Env = append(cmd.Env, fmt.Sprint("PORT=", port))
	return serve(t, cmd, port) + path
}

func TestAnswersEqualServerEverythings(t *testing.T) {
	for kind, protocol := range map[webtest.Kind]string{webtest.Sessions: "streamable-http", webtest.SSE: "sse"} {
		t.Run(protocol+"/bridge", func(t *testing.T) {
			t.Parallel()
			b := &bridge{t: t, home: testkit.NewHome(t), url: everything(t, kind), args: []string{"--protocol", protocol, "--policy", "idle", "--idle-timeout", "800ms"}}
			d := mcptest.EverythingDifferential(t)
			d.Direct = webtest.Transport(kind, b.url)
			d.Wrapped = func() mcp.Transport { return &mcp.CommandTransport{Command: b.command()} }
			d.Sleep = func() { mcptest.AwaitAsleep(t, b.home, "web") }
			d.Run(t)
		})
		t.Run(protocol+"/port", func(t *testing.T) {
			t.Parallel()
			url := everything(t, kind)
			d := mcptest.EverythingDifferential(t)
			d.Direct = webtest.Transport(kind, url)
			d.Wrapped = webtest.Transport(webtest.Sessions, webtest.Port(t, testkit.NewHome(t), url, `"protocol": "`+protocol+`"`))
			d.Run(t)
		})
	}
}

// Each client meets each era through each way in: first with no catalog, then with one.
func TestRealClientsCallRemoteTools(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		home, old, modern := testkit.NewHome(t), everything(t, webtest.Sessions), webtest.New(t, webtest.Modern)
		t.Cleanup(func() { e2e.KillAll(home) })
		number := webtest.FreePort(t)
		registered := port.LocalURL(number, modern.URL+"/mcp?key=1")
		testkit.Equal(t, port.Register(state.In(string(home)), "registered", registered), nil)
		webtest.Daemon(t, home, "--config", webtest.ServerFile(t, home, old, number, ""))
		run := []string{testkit.Program(t, "cmd/lazymcp"), "run", "--name", "bridge", "--url"}
		entries := []e2e.Entry{
			{Name: "oldport", URL: port.LocalURL(number, "")},
			{Name: "newport", URL: registered},
			{Name: "oldbridge", Command: slices.Concat(run, []string{old})},
			{Name: "newbridge", Command: slices.Concat(run, []string{modern.URL})},
		}
		home.Write(t, client.ConfigFile(), client.Config(entries...))
		wakes := func() int {
			return strings.Count(mcptest.Log(home, "web")+mcptest.Log(home, "registered")+mcptest.Log(home, "bridge"), "] waking")
		}
		for _, warm := range []bool{false, true} {
			before := wakes()
			session := e2e.Start(t, client, home, e2e.Options{Approve: []string{"oldport", "newport", "oldbridge", "newbridge"}})
			if session.Tools(); warm && wakes() != before {
				t.Errorf("a warm session woke a server:\n%s%s%s", mcptest.Log(home, "web"), mcptest.Log(home, "registered"), mcptest.Log(home, "bridge"))
			}
			for _, entry := range entries {
				arguments := `{"text":"hi there"}`
				if strings.HasPrefix(entry.Name, "old") {
					arguments = `{"message":"hi there"}`
				}
				testkit.Contains(t, session.Call(t, entry.Name, "echo", arguments), "hi there")
			}
			session.End(t)
		}
	})
}

func TestRealClientsReportARefusalThroughAPort(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		home, server := testkit.NewHome(t), webtest.New(t, webtest.Sessions)
		t.Cleanup(func() { e2e.KillAll(home) })
		home.Write(t, client.ConfigFile(), client.Config(e2e.Entry{Name: "web", URL: webtest.Port(t, home, server.URL, "")}))
		session := e2e.Start(t, client, home, e2e.Options{Approve: []string{"web"}})
		session.Tools()
		server.Handle(call, webtest.Status(http.StatusUnauthorized, "", "WWW-Authenticate", `Bearer error="invalid_token"`))
		want := map[e2e.Client]string{e2e.Codex: "Authentication required", e2e.ClaudeCode: "answered 401"}[client]
		testkit.Contains(t, session.Call(t, "web", "echo", `{"text":""}`), want)
		session.End(t)
	})
}

// A port forgets its sessions when the daemon restarts, and a client must get over that.
func TestRealClientsOutliveTheDaemon(t *testing.T) {
	e2e.EachClient(t, func(t *testing.T, client e2e.Client) {
		home, number := testkit.NewHome(t), webtest.FreePort(t)
		t.Cleanup(func() { e2e.KillAll(home) })
		file := webtest.ServerFile(t, home, everything(t, webtest.Sessions), number, "")
		first := webtest.Daemon(t, home, "--config", file)
		home.Write(t, client.ConfigFile(), client.Config(e2e.Entry{Name: "web", URL: port.LocalURL(number, "")}))
		session := e2e.Start(t, client, home, e2e.Options{Approve: []string{"web"}})
		testkit.Contains(t, session.Call(t, "web", "echo", `{"message":"before"}`), "Echo: before")
		_ = first.Cmd.Process.Signal(os.Interrupt)
		first.Close()
		webtest.Daemon(t, home, "--config", file)
		testkit.Contains(t, session.Call(t, "web", "echo", `{"message":"after"}`), "Echo: after")
		session.End(t)
	})
}

// conformance runs all of the official server scenarios, and returns each one's count of passed
// checks, or -1 if one failed.
func conformance(t *testing.T, url string) map[string]int {
	home := testkit.NewHome(t)
	out, _ := home.Command(e2e.Conformance.Program(), "server", "--suite", "all", "--url", url, "--output-dir", "out").CombinedOutput()
	files, _ := filepath.Glob(home.Path("out", "*", "checks.json"))
	if len(files) == 0 {
		t.Fatalf("no scenario ran:\n%s", out)
	}
	scenarios := map[string]int{}
	for _, file := range files {
		data, _ := os.ReadFile(file)
		name := filepath.Base(filepath.Dir(file))
		name = name[len("server-") : len(name)-len("-2026-01-02T03-04-05-678Z")]
		scenarios[name] = len(gjson.GetBytes(data, `#(status=="SUCCESS")#`).Array())
		if gjson.GetBytes(data, `#(status=="FAILURE")`).Exists() {
			scenarios[name] = -1
		}
	}
	return scenarios
}

func TestConformanceThroughAPort(t *testing.T) {
	program := filepath.Join(t.TempDir(), "server")
	if out, err := exec.Command("go", "build", "-o", program, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	sdk := func(t *testing.T) string {
		port := webtest.FreePort(t)
		return serve(t, testkit.NewHome(t).Command(program, "-stateless=false", "-http", fmt.Sprint("127.0.0.1:", port)), port)
	}
	for name, start := range map[string]func(*testing.T) string{
		"go-sdk": sdk, "server-everything": func(t *testing.T) string { return everything(t, webtest.Sessions) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			direct, local := conformance(t, url), webtest.Port(t, testkit.NewHome(t), url, "")
			t.Log("direct:", summary(direct))
			for _, catalog := range []string{"cold", "warm"} {
				through := conformance(t, local)
				t.Log(catalog, "port:", summary(through))
				for _, scenario := range slices.Sorted(maps.Keys(direct)) {
					if got, ran := through[scenario]; direct[scenario] >= 0 && (!ran || got < 0) {
						t.Errorf("%s passes direct, but not through the %s port", scenario, catalog)
					}
				}
			}
		})
	}
}

func summary(scenarios map[string]int) string {
	passed, checks := 0, 0
	for _, n := range scenarios {
		if n >= 0 {
			passed, checks = passed+1, checks+n
		}
	}
	return fmt.Sprintf("%d of %d scenarios pass, with %d checks", passed, len(scenarios), checks)
}
