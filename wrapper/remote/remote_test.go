package remote_test

import (
	"cmp"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/jsonrpc"
)

func TestAnswersEqualTheServersOwn(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		kind    webtest.Kind
		version string
	}{
		{webtest.SSE, "2024-11-05"}, {webtest.Sessions, "2025-03-26"}, {webtest.SessionsJSON, "2025-06-18"},
		{webtest.Sessions, "2025-11-25"}, {webtest.Sessions, ""}, {webtest.Modern, ""},
	} {
		t.Run(string(c.kind)+"/"+cmp.Or(c.version, "newest"), func(t *testing.T) {
			b := newBridge(t, c.kind, "--policy", "idle", "--idle-timeout", "10ms")
			d := webtest.SDKDifferential(c.version, seed)
			d.Direct = webtest.Transport(c.kind, b.url)
			d.Wrapped = func() mcp.Transport { return &mcp.CommandTransport{Command: b.command()} }
			d.Sleep = func() { mcptest.AwaitAsleep(t, b.home, "web") }
			d.Run(t)
		})
	}
}

func TestWarmSessionSendsNothingUntilItsFirstCall(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		b.open().Close()
		before := len(b.Requests(""))
		c := b.open()
		c.Result(jsonrpc.Ping, "")
		b.Want("", before)
		echoes(t, c)
	}, webtest.Sessions, webtest.Modern, webtest.SSE)
}

func TestWarmSessionOpensOfflineAndKeepsItsCatalog(t *testing.T) {
	eachKind(t, func(_ *testing.T, b *bridge) {
		b.open().Close()
		_ = b.Config.Close()
		for range 2 {
			c := b.open()
			c.Refused("echo", "", "cannot reach "+b.Listener.Addr().String(), "not sent")
			c.WantNothingMore()
		}
	}, webtest.Sessions, webtest.Modern, webtest.SSE)
}

func TestHeadersComeFromTheEnvironmentAndKeyTheCatalog(t *testing.T) {
	b := newBridge(t, webtest.Sessions, "--header", "authorization: Bearer ${TOKEN}", "--header", "X-Team:$TEAM")
	b.url += "?key=in-the-query"
	for i, token := range []string{"first-secret", "second-secret"} {
		b.env = []string{"TOKEN=" + token, "TEAM=blue"}
		before := len(b.Requests(""))
		b.open().Close()
		b.Want(jsonrpc.Initialize, i+1)
		for _, r := range b.Requests("")[before:] {
			testkit.Equal(t, r.Header.Get("Authorization")+" "+r.Header.Get("X-Team")+" "+r.RequestURI, "Bearer "+token+" blue /mcp?key=in-the-query")
		}
	}
	report, err := b.command("--inspect").Output()
	if err != nil {
		t.Fatal(err)
	}
	states := gjson.GetBytes(report, "catalogs.#.state").Raw
	testkit.Contains(t, states, `"matches"`)
	testkit.Contains(t, states, `"differs in the header Authorization"`)
	stored := string(report)
	_ = filepath.WalkDir(string(b.home), func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		stored += path + string(data)
		return nil
	})
	testkit.Lacks(t, stored, "-secret")
	testkit.Lacks(t, stored, "in-the-query")
}

func TestRefreshCacheAsksTheServerAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		b.open().Close()
		b.MCP.RemoveTools("fail")
		out, err := b.command("--refresh-cache").CombinedOutput()
		testkit.Equal(t, err, nil)
		testkit.Contains(t, string(out), "3 tools")
		testkit.Lacks(t, strings.Join(b.open().Tools(), " "), "fail")
	}, webtest.Sessions, webtest.Modern)
}

func TestBadCommandLinesAreNamed(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:1/"
	for want, args := range map[string][]string{
		"URL is not valid":        {"--url", "example.com/hunter2"},
		"need --url":              {"--header", "A: hunter2", "--", "cat"},
		"'Name: value'":           {"--url", url, "--header", "Bearer hunter2"},
		"given twice":             {"--url", url, "--header", "a: hunter2", "--header", "A: 2"},
		"has a line break":        {"--url", url, "--header", "A: hunter2\r\nB: 2"},
		"ABSENT is not set":       {"--url", url, "--header", "A: ${ABSENT}"},
		"use streamable-http":     {"--url", url, "--protocol", "grpc"},
		"--config FILE or --url ": {"--url", url, "--", "cat"},
	} {
		out, err := testkit.NewHome(t).Command(testkit.Program(t, "cmd/lazymcp"), append([]string{"run"}, args...)...).CombinedOutput()
		testkit.Equal(t, err != nil, true)
		testkit.Contains(t, string(out), want)
		testkit.Lacks(t, string(out), "hunter2")
	}
}

func TestProxyVariablesAreHonoured(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	// The name is never looked up: the proxy answers for it.
	b.url, b.env = "http://mcp.invalid/mcp", []string{"HTTP_PROXY=" + b.URL}
	echoes(t, b.open())
	testkit.Equal(t, b.Await(call, 1).RequestURI, b.url)
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	b := newBridge(t, webtest.Sessions, "--header", "X-Api-Key: secret")
	other := webtest.New(t, webtest.Sessions)
	c := b.open()
	b.Once(call, webtest.Status(http.StatusTemporaryRedirect, "", "Location", "/moved"))
	echoes(t, c)
	moved := b.Await(call, 2)
	testkit.Equal(t, moved.RequestURI+" "+moved.Header.Get("X-Api-Key"), "/moved secret")

	b.Once(call, webtest.Status(http.StatusTemporaryRedirect, "", "Location", other.URL), webtest.Status(http.StatusFound, "", "Location", "/get"))
	c.Refused("echo", "", "307", other.URL)
	c.Refused("echo", "", "302", "same method")
	other.Want("", 0)
}

func TestLargeMessagesPassAndLargerOnesAreRefused(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	text := strings.Repeat("0123456789", 200_000)
	b.Once(call, func(w webtest.Reply, r webtest.Request) {
		w.Stream(webtest.Event(webtest.Said(r, r.Message.Param("arguments.text").Str)))
	}, webtest.Status(http.StatusOK, "{", "Content-Length", "70000000"))
	testkit.Equal(t, c.Call("echo", text), text)
	c.Refused("echo", "", "limit of 64 MiB")
	echoes(t, c)
}

func TestCallsReuseTheirConnection(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		c := b.open()
		const calls = 100
		for range calls {
			echoes(t, c)
		}
		peers := map[string]bool{}
		for _, r := range b.Requests(call) {
			peers[r.RemoteAddr] = true
		}
		if len(peers) > calls/4 {
			t.Fatalf("%d calls took %d connections", calls, len(peers))
		}
	}, webtest.Sessions, webtest.SessionsJSON)
}

func TestDaemonServesARemoteServerByName(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	webtest.Daemon(t, b.home, "--config", webtest.ServerFile(t, b.home, b.url, 0, `"sharing": "shared", "headers": {"X-Key": "k"}`))
	c := mcptest.Start(t, b.home.Command(testkit.Program(t, "cmd/lazymcp"), "client", "--name", "web"))
	c.Open()
	echoes(t, c)
	testkit.Equal(t, b.Await(call, 1).Header.Get("X-Key"), "k")
}
