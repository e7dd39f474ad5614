package port_test

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote/port"
)

func TestAURLThatMayHoldAKeyIsNotServedAtTheRoot(t *testing.T) {
	t.Parallel()
	server := webtest.New(t, webtest.Sessions)
	for _, url := range []string{
		server.URL + "/mcp?key=1", server.URL + "/s/Zk3PqX8vB2nR7tLw9yHc4JdM/mcp", strings.Replace(server.URL, "//", "//me:word@", 1),
	} {
		local := webtest.Port(t, testkit.NewHome(t), url, "")
		newCaller(t, local).echo().want(http.StatusNotFound)
		newCaller(t, local+url).open().echoes()
	}
	user, password, _ := server.Await(call, 3).BasicAuth()
	testkit.Equal(t, user+":"+password, "me:word")
}

func TestBadPortsAreNamed(t *testing.T) {
	t.Parallel()
	home, taken, free := testkit.NewHome(t), webtest.New(t, webtest.Sessions).Listener.Addr().(*net.TCPAddr).Port, webtest.FreePort(t)
	file := func(name, url string, port int) string {
		return "--config=" + home.Write(t, name+".json", fmt.Sprintf(`{"url":%q,"local_port":%d}`, url, port))
	}
	for want, args := range map[string][]string{
		fmt.Sprintf("cannot serve the local port %d", taken): {file("taken", root(1), taken)},
		"a and b both have the local port":                   {file("a", root(1), free), file("b", root(2), free)},
		"would forward to itself":                            {file("loop", root(free), free)},
		"bad: the server's URL is not valid":                 {file("bad", "example.com", 0)},
	} {
		out, ok := lazymcp(t, home, append([]string{"daemon"}, args...)...)
		testkit.Equal(t, ok, false)
		testkit.Contains(t, out, want)
	}
}

func TestPortsFollowAReloadOrStayAsTheyWere(t *testing.T) {
	t.Parallel()
	home, a, b := testkit.NewHome(t), webtest.New(t, webtest.Sessions), webtest.New(t, webtest.Sessions)
	first, second := webtest.FreePort(t), webtest.FreePort(t)
	webtest.ServerFile(t, home, a.URL, first, "")
	webtest.Daemon(t, home, "--daemon-config", home.Write(t, "daemon.json", `{"configs":["web.json"]}`))
	reload := func(url string, port int, succeeds bool) {
		t.Helper()
		webtest.ServerFile(t, home, url, port, "")
		if out, ok := lazymcp(t, home, "reload"); ok != succeeds {
			t.Fatal(out)
		}
	}
	c := newCaller(t, root(first)).open()
	reload(a.URL, first, true)
	reload(a.URL, b.Listener.Addr().(*net.TCPAddr).Port, false)
	reload("", first, false)
	c.echoes()

	release := make(chan struct{})
	a.Once(call, func(reply webtest.Reply, r webtest.Request) {
		reply.Stream(webtest.Event(note("busy")))
		<-release
		reply.Stream(webtest.Event(webtest.Said(r, "finished")))
	})
	running := c.echo()
	running.next()
	reload(b.URL, first, true)
	c.request(jsonrpc.Ping, "").want(http.StatusNotFound)
	close(release)
	testkit.Equal(t, mcptest.Text(running.next()), "finished")
	a.Await(http.MethodDelete, 1)
	newCaller(t, root(first)).open().echoes()
	b.Want(call, 1)

	reload(b.URL, second, true)
	testkit.Contains(t, port.Check(root(first)).Error(), "nothing answers")
	testkit.Equal(t, port.Check(root(second)), nil)
}

func TestOnlyRegisteredURLsAreServedAndNoneIsStored(t *testing.T) {
	t.Parallel()
	home, server := testkit.NewHome(t), webtest.New(t, webtest.Sessions)
	dir, number := state.In(string(home)), webtest.FreePort(t)
	early := port.LocalURL(number, server.URL+"/hunter2/é?key=hunter2&q=it's#part")
	testkit.Equal(t, port.Register(dir, "web", early), nil)
	home.Write(t, ".lazymcp/ports/1-damaged.json", "{")
	testkit.Contains(t, port.Check(early).Error(), "nothing answers")
	testkit.Contains(t, port.Check(server.URL).Error(), "another program")
	webtest.Daemon(t, home)
	before := len(server.Requests(""))
	testkit.Equal(t, port.Check(early), nil)
	server.Want("", before)

	// As a browser's URL parser would send it.
	c := newCaller(t, strings.Replace(early, "'", "%27", 1), "Authorization", "Bearer hunter2").open()
	c.echoes()
	testkit.Equal(t, server.Await(call, 1).RequestURI, "/hunter2/%C3%A9?key=hunter2&q=it%27s")
	newCaller(t, root(number)).echo().want(http.StatusNotFound)

	chosen, err := port.Choose(dir)
	testkit.Equal(t, err, nil)
	late := port.LocalURL(chosen, server.URL+"/late")
	testkit.Contains(t, port.Check(late).Error(), "does not serve this URL")
	testkit.Equal(t, port.Register(dir, "late", late), nil)
	testkit.Equal(t, daemon.RefreshPorts(daemon.Find(dir)), nil)
	newCaller(t, late).open().echoes()
	c.echoes()
	_ = filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); strings.Contains(path+string(data), "hunter2") {
				t.Errorf("%s holds the key", path)
			}
		}
		return nil
	})

	for i, local := range []string{early, late} {
		testkit.Equal(t, port.KeepOnly(dir, []string{late}[i:]), true)
		testkit.Equal(t, port.IsRegistered(dir, local), false)
		testkit.Equal(t, daemon.RefreshPorts(daemon.Find(dir)), nil)
		testkit.Equal(t, port.Check(local) != nil, true)
	}
	testkit.Contains(t, port.Check(late).Error(), "nothing answers")
	server.Await(http.MethodDelete, 2)
}

func TestChooseStartsAtTheFirstPortAndSkipsATakenOne(t *testing.T) {
	t.Parallel()
	dir := state.In(string(testkit.NewHome(t)))
	first, err := port.Choose(dir)
	testkit.Equal(t, err == nil && first >= port.FirstPort, true)
	if l, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", first)); err == nil {
		defer func() { _ = l.Close() }()
		next, _ := port.Choose(dir)
		testkit.Equal(t, next != first, true)
	}
}

func TestALocalURLGivesBackTheOriginal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.IntRange(1, 65535).Draw(t, "port")
		original := rapid.SampledFrom([]string{"http://", "https://", "HTTPS://"}).Draw(t, "scheme") + rapid.String().Draw(t, "rest")
		if gotPort, got, ok := port.ParseLocalURL(port.LocalURL(number, original)); !ok || gotPort != number || got != original {
			t.Fatalf("got %d and %q", gotPort, got)
		}
	})
	for _, direct := range []string{"", "http://127.0.0.1:54300/", "http://127.0.0.1:54300/http", "http://127.0.0.1:054300/http://a", "54300/http://a", "https://a/http://b"} {
		if _, _, ok := port.ParseLocalURL(direct); ok {
			t.Errorf("%q is taken for a local URL", direct)
		}
	}
}
