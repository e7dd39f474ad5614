package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/remote/port"
)

const unitFile = ".config/systemd/user/lazymcp.service"

// serviceHome is a home with a fake systemd.
type serviceHome struct {
	testkit.Home
	t       *testing.T
	program string
	command func(string, ...string) *exec.Cmd
}

func newServiceHome(t *testing.T, home testkit.Home) *serviceHome {
	return &serviceHome{home, t, setupProgram(t), home.WithFakeSystemd(t)}
}

// run checks a command's exit status and that its output has some text.
func (h *serviceHome) run(status int, want, args string, env ...string) string {
	h.t.Helper()
	cmd := h.command(h.program, strings.Fields(args)...)
	cmd.Env = append(cmd.Env, env...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		h.t.Fatalf("lazymcp %s: want status %d and %q, got %v:\n%s\n%s", args, status, want, cmd.ProcessState, out, h.read(".lazymcp/logs/service.log"))
	}
	return string(out)
}

func (h *serviceHome) read(name string) string {
	data, _ := os.ReadFile(h.Path(name))
	return string(data)
}

func (h *serviceHome) wantAbsent(names ...string) {
	h.t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(h.Path(name)); err == nil {
			h.t.Fatalf("%s exists", name)
		}
	}
}

func (h *serviceHome) wantNoService() {
	h.t.Helper()
	h.wantAbsent(unitFile, ".config/systemd/user/default.target.wants/lazymcp.service", ".lazymcp/service.json")
	testkit.Equal(h.t, h.daemonPID(), 0)
}

func (h *serviceHome) daemonPID() int {
	if info := daemon.OfService(state.In(string(h.Home))); info != nil {
		return info.PID
	}
	return 0
}

func (h *serviceHome) awaitDaemonAfter(old int) {
	h.t.Helper()
	testkit.Eventually(h.t, "a new daemon answers", func() bool {
		pid := h.daemonPID()
		return pid != 0 && pid != old
	})
}

// upgrade makes lazymcp a program that differs from the installed one.
func (h *serviceHome) upgrade() {
	script := `mkdir new && cp "$0" "$0-run" new && echo >>new/lazymcp`
	if out, err := h.Command("sh", "-c", script, h.program).CombinedOutput(); err != nil {
		h.t.Fatalf("%v\n%s", err, out)
	}
	h.program = h.Path("new", "lazymcp")
}

func (h *serviceHome) connect(transport mcp.Transport) *mcp.ClientSession {
	h.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(h.t.Context(), transport, nil)
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = session.Close() })
	return session
}

func (h *serviceHome) echo(session *mcp.ClientSession) {
	h.t.Helper()
	result, err := session.CallTool(h.t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]string{"text": "hi"}})
	if err != nil || result.IsError {
		h.t.Fatal(result, err)
	}
}

func TestServiceFromInstallToUninstall(t *testing.T) {
	t.Parallel()
	h := newServiceHome(t, testkit.NewHome(t))
	h.run(0, "not installed", "service status")
	h.run(1, "not installed", "service start")
	h.run(0, "Nothing to change", "service uninstall")
	h.wantAbsent("systemctl.log", ".lazymcp")

	h.run(0, "and running", "service install")
	first := h.daemonPID()
	h.run(0, fmt.Sprint("pid ", first), "service install")
	h.run(0, fmt.Sprint("pid ", first), "service start")
	h.run(0, `"running": true`, "setup status --json")

	testkit.Equal(t, syscall.Kill(first, syscall.SIGKILL), nil)
	h.awaitDaemonAfter(first)

	h.run(0, "stays stopped", "stop")
	testkit.Eventually(t, "the service has ended", func() bool { return h.read(".lazymcp/run/service.pid") == "" })
	h.run(0, "Fix: lazymcp service start", "setup status")
	h.run(0, "and running", "service start")
	h.run(0, "stays stopped", "service stop")
	h.run(0, "not running", "service status")

	h.run(0, "service is removed", "service uninstall")
	h.wantNoService()
	for call := range strings.Lines(h.read("systemctl.log")) {
		if !strings.Contains(call, "--user") {
			t.Errorf("systemctl %s", call)
		}
	}
}

func TestAFailedServiceInstallLeavesNothing(t *testing.T) {
	t.Parallel()
	h := newServiceHome(t, testkit.NewHome(t))
	h.Write(t, "socket.json", `{"socket": "x.sock"}`)
	h.Write(t, "missing.json", `{"configs": ["gone.json"]}`)
	h.run(1, "names a socket", "service install --daemon-config socket.json")
	h.run(1, "gone.json", "service install --daemon-config missing.json")
	h.run(1, "no systemd", "service install", "PATH="+h.Path("nowhere"))
	if os.Geteuid() == 0 {
		h.run(1, "without sudo", "service install", "SUDO_UID=1000")
	}
	h.wantAbsent(".lazymcp", ".config")
	for _, verb := range []string{"start", "daemon-reload", "enable"} {
		h.Write(t, "fail-"+verb, "")
		h.run(1, "systemctl failed", "service install")
		h.wantNoService()
		h.wantAbsent(".lazymcp/bin")
	}

	const remote = "[mcp_servers.web]\nurl = 'http://127.0.0.1:1/mcp'\nbearer_token_env_var = 'T'\n"
	h.Write(t, ".codex/config.toml", remote+"[mcp_servers.a]\ncommand = 'a'\n")
	h.Write(t, "fail-show-environment", "")
	h.run(1, "no systemd for this user to run the service (Failed to connect to bus)", "setup --yes --service --remote")
	if got := h.read(".codex/config.toml"); !strings.HasPrefix(got, remote) || !strings.Contains(got, "lazymcp-run") {
		t.Errorf("want only the command wrapped in:\n%s", got)
	}
}

func TestTheUnitHoldsAnyPath(t *testing.T) {
	t.Parallel()
	home := testkit.Home(testkit.NewHome(t).Path("a b 100%h $HOME {{é}}"))
	home.Write(t, "run/keep", "")
	h := newServiceHome(t, home)
	h.run(0, "and running", "service install", "PATH="+h.Path("fake")+`:/q"\%n:`+os.Getenv("PATH"))
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	// It only reads the unit, and fails unless it finds the program. At this level it prints what it understood.
	verify := h.Command("systemd-analyze", "verify", "--user", "--man=no", h.Path(unitFile))
	verify.Env = append(verify.Env, "XDG_RUNTIME_DIR="+h.Path("run"), "SYSTEMD_LOG_LEVEL=debug")
	out, err := verify.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "Environment: PATH="+h.Path("fake")+`:/q"\%n:`) {
		t.Errorf("%v\n%s\n%s", err, h.read(unitFile), out)
	}
}

func TestAnOldDaemonDrainsWhileANewBuildTakesOver(t *testing.T) {
	t.Parallel()
	h, number := newServiceHome(t, testkit.NewHome(t)), webtest.FreePort(t)
	webtest.ServerFile(t, h.Home, webtest.New(t, webtest.Sessions).URL, number, "")
	h.Write(t, "daemon.json", `{"configs": ["web.json"]}`)
	h.run(0, "Named servers", "service install --daemon-config daemon.json")
	old := h.daemonPID()
	named := h.connect(&mcp.CommandTransport{Command: h.command(h.program, "client", "--name", "web")})
	h.echo(named)

	h.upgrade()
	h.run(0, "outdated", "setup status")
	h.run(0, "programs are installed", "setup update --yes")
	h.awaitDaemonAfter(old)
	h.echo(h.connect(webtest.Transport(webtest.Sessions, port.LocalURL(number, ""))()))
	h.echo(named)
	testkit.Equal(t, process.Alive(old), true)
	_ = named.Close()
	testkit.Eventually(t, "the old daemon has ended", func() bool { return !process.Alive(old) })

	// A daemon config that has broken since costs only the named servers.
	h.run(0, "", "service stop")
	h.Write(t, "daemon.json", "{")
	h.run(0, "and running", "service start")
	h.run(0, "No named server is served", "logs service")
	h.Write(t, "daemon.json", `{"configs": ["web.json"]}`)
	h.run(0, "1 added", "reload")
}

func TestTheServiceWrapsNewEntriesUntilItIsPurged(t *testing.T) {
	t.Parallel()
	h := newServiceHome(t, testkit.NewHome(t))
	const config = "[mcp_servers.a]\ncommand = 'a'\n"
	elsewhere := "CODEX_HOME=" + h.Path("codex")
	h.run(0, "service will be installed", "setup --service --dry-run")
	h.wantAbsent(".lazymcp", "systemctl.log")
	h.run(0, "service is installed", "setup --service --watch --yes", elsewhere)
	h.run(0, "", "service stop")
	h.Write(t, "codex/config.toml", config)
	h.run(0, "wraps new entries", "service start")
	testkit.Eventually(t, "the entry is wrapped", func() bool { return strings.Contains(h.read("codex/config.toml"), "lazymcp-run") })
	h.run(0, "service is removed", "setup uninstall --purge --yes", elsewhere)
	h.wantNoService()
	h.wantAbsent(".lazymcp")
	testkit.Equal(t, h.read("codex/config.toml"), config)
}

// One test has all that needs a port from 54300 up, since two homes might choose the same.
func TestSetupRemote(t *testing.T) {
	t.Parallel()
	h, server := newServiceHome(t, testkit.NewHome(t)), webtest.New(t, webtest.Sessions)
	const file = ".codex/config.toml"
	url := server.URL + "/mcp?key=SECRET"
	config := fmt.Sprintf("[mcp_servers]\nweb = {url = '%s', bearer_token_env_var = 'T'} # mine\nopen = {url = '%s/open'}\n", url, server.URL)
	h.Write(t, file, config)
	wrapped := func() int { return strings.Count(h.read(file), "/http://") }

	h.run(0, "--remote wraps it", "setup --yes")
	h.run(0, "add --service", "setup --yes --remote")
	if out := h.run(0, "/http://", "setup --remote --service --dry-run"); strings.Contains(out, "SECRET") {
		t.Errorf("the preview shows a key:\n%s", out)
	}
	h.wantAbsent(".lazymcp")

	term := onSilentTerminal(t, h.command(h.program, "setup"))
	term.at("Which servers", " \r")
	term.at("that you ticked need it", "\r")
	term.at("Make these changes?", "y")
	term.at("Restart Codex", "")
	testkit.Equal(t, term.cmd.Wait(), nil)
	testkit.Equal(t, wrapped(), 1)
	local := strings.Split(h.read(file), "'")[1]
	h.echo(h.connect(webtest.Transport(webtest.Sessions, local)()))

	// Update keeps the choices: it wraps again what was reverted, and nothing else.
	h.run(0, "Nothing to change", "setup update --yes")
	h.run(0, "1 server wrapped", "setup --yes --remote --no-login open")
	both := h.read(file)
	h.Write(t, file, config+"new = {url = 'http://127.0.0.1:1/mcp', bearer_token_env_var = 'T'}\n")
	h.run(0, "2 servers wrapped", "setup update --yes")
	h.Write(t, file, strings.Replace(both, "/open", "/edited", 1))
	h.run(0, "not registered", "setup status")
	h.run(0, "", "setup update --yes")
	h.run(0, `"problems": []`, "setup status --json")
	h.Write(t, file, strings.Replace(both, "bearer_token_env_var", "oauth_resource", 1))
	h.run(0, "1 server unwrapped", "setup update --yes")
	if port.Check(local) == nil {
		t.Error("a URL that no entry has is still served")
	}

	// No entry is pointed at a port that does not answer.
	h.Write(t, file, strings.Replace(both, local, url, 1))
	h.run(0, "", "service stop")
	h.run(0, "nothing answers", "setup status")
	h.run(1, "does not answer", "setup --yes --remote")
	testkit.Equal(t, wrapped(), 1)
	h.run(0, "1 server wrapped", "setup --yes --remote --service")

	// The service stays for as long as an entry may need it.
	h.run(1, "pass --yes", "service uninstall")
	h.Write(t, file, both+"broken")
	h.run(1, "the service stays", "service uninstall --yes")
	h.Write(t, file, both)
	h.run(0, "2 servers unwrapped", "service uninstall --yes")
	testkit.Equal(t, h.read(file), config)
	h.wantNoService()

	h.run(0, "1 server wrapped", "setup --yes --remote --service")
	testkit.Equal(t, os.RemoveAll(h.Path(".lazymcp")), nil)
	h.run(0, "service is removed", "setup uninstall --yes")
	testkit.Equal(t, h.read(file), config)
	h.wantNoService()
}
