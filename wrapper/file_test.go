package wrapper_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

func (w *world) serverFile(members string) string {
	command, _ := json.Marshal(w.server.Command[0])
	args, _ := json.Marshal(w.server.Command[1:])
	return w.home.Write(w, "files/srv.json", "\ufeff{ // as an editor saves it\r\n"+`"command":`+string(command)+`,"args":`+string(args)+","+members+",\r\n}")
}

func TestServerFile(t *testing.T) {
	w := newWorld(t, mock.Script{Framed: true, Modern: true, Banner: "starting"})
	file := w.serverFile(`"env":{"GREETING":"${HOME}/$ok pa$$"},"cwd":".","real_framing":"header","real_protocol_version":"2024-11-05",` +
		`"cache_dir":"cache","log_file":"srv.log"`)
	open := func() *mcptest.Client {
		c := mcptest.Start(t, w.home.Command(testkit.Program(t, "cmd/lazymcp-run"), "--config", file))
		testkit.Equal(t, gjson.Get(c.Open(), "protocolVersion").Str, "2024-11-05")
		c.WantTools("echo")
		return c
	}
	open().Close()
	c := open()
	w.wantStarts(1)
	testkit.Equal(t, c.Call("env", "GREETING"), string(w.home)+"/$ok pa$$")
	testkit.Equal(t, c.Call("cwd", ""), filepath.Dir(file))
	testkit.Equal(t, len(w.server.Events(jsonrpc.Discover)), 0)
	for _, name := range []string{"cache", "srv.log"} {
		_, err := os.Stat(w.home.Path("files", name))
		testkit.Equal(t, err, nil)
	}
}

func TestDisabledCacheAlwaysAsksTheServer(t *testing.T) {
	w := newWorld(t, mock.Script{})
	for starts := range 2 {
		c := mcptest.Start(t, w.home.Command(testkit.Program(t, "cmd/lazymcp-run"), "--config", w.serverFile(`"disable_cache":true`)))
		c.Open()
		w.wantStarts(starts + 1)
	}
}

func TestServerFilePolicy(t *testing.T) {
	w := newWorld(t, mock.Script{})
	for members, want := range map[string]wrapper.Policy{
		`"name":"a"`:          "",
		`"sharing":"session"`: "",
		`"sharing":"session","idle_timeout":"15s"`: wrapper.Idle,
		`"sharing":"shared"`:                       wrapper.Shared,
	} {
		spec, err := wrapper.ReadFile(w.serverFile(members), wrapper.Spec{})
		testkit.Equal(t, err, nil)
		testkit.Equal(t, spec.Policy, want)
	}
}

func TestExampleServerFilesLoad(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(testkit.Root(), "configs", "examples", "servers", "*.json"))
	testkit.Equal(t, len(files) > 0, true)
	for _, file := range files {
		if _, err := wrapper.ReadFile(file, wrapper.Spec{Env: []string{"MASTERGO_TOKEN=x"}}); err != nil {
			t.Error(err)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	w := newWorld(t, mock.Script{})
	check := func(status int, want string, args ...string) {
		t.Helper()
		cmd := w.home.Command(testkit.Program(t, "cmd/lazymcp-run"), args...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
			t.Errorf("%v: got status %d and %q, want %d and %q", args, cmd.ProcessState.ExitCode(), out, status, want)
		}
	}
	for members, want := range map[string]string{
		`"idle_timout":"5s"`:       `unknown key "idle_timout"`,
		`"idle_timeout":15`:        `"idle_timeout": "15" is not a positive duration`,
		`"sharing":"yes"`:          "must be shared or session",
		`"env":{"PORT":80}`:        `"PORT" must be a string`,
		`"env":{"A":"${NOT_SET}"}`: "NOT_SET is not set",
		`"command":"again"`:        "appears twice",
		`"url":"http://localhost"`: `either "command" or "url"`,
		`"name" "x"`:               "line 2",
	} {
		check(1, want, "--config", w.serverFile(members))
	}
	check(1, "absent.json", "--config", "absent.json")
	check(2, "after --")
	check(2, "lazymcp setup status", "-y", "some-package")
	check(2, "use keep, idle or shared", "--policy", "lazy", "--", "x")
	check(2, "duration", "--idle-timeout", "5", "--", "x")
	check(0, "Example", "--help")
}

func TestInspectAndLogs(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.server.Command = append(w.server.Command, "--api-key", "hunter2")
	lazymcp := func(args ...string) string {
		out, err := w.home.Command(testkit.Program(t, "cmd/lazymcp"), args...).Output()
		testkit.Equal(t, err, nil)
		testkit.Equal(t, strings.Contains(string(out), "hunter2"), false)
		return string(out)
	}
	inspect := []string{"run", "--inspect", "--config", w.serverFile(`"env":{"PLAIN":"hunter2"}`)}
	testkit.Equal(t, gjson.Get(lazymcp(inspect...), "catalogs.#").Int(), 0)
	w.wantStarts(0)

	c := w.open()
	c.Call("echo", "hunter2")
	c.Close()
	report := lazymcp(inspect...)
	testkit.Equal(t, gjson.Get(report, "[name,policy,env.PLAIN]").Raw, `["srv","keep","***"]`)
	testkit.Equal(t, strings.Contains(gjson.Get(report, "catalogs.0.state").Str, "differs in $PLAIN"), true)
	testkit.Equal(t, strings.Contains(report, `"tools/list": "1 listed"`), true)
	testkit.Equal(t, strings.Contains(lazymcp("logs", "srv"), "nothing has been recorded yet"), true)
}
