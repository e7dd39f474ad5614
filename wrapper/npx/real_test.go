//go:build e2e && unix

package npx

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/process"
)

// probe is the program of the package @test/probe. It prints what it sees, or with the
// argument "mcp" answers every request with that.
const probe = `#!/usr/bin/env node
const { argv, env, execPath } = process
const sight = { version: require('./package.json').version, argv, env, execPath, dir: process.cwd() }
const fs = require('fs')
if (fs.existsSync('fail-once')) { fs.unlinkSync('fail-once'); process.exit(1) }
if (argv[2] !== 'mcp') console.log(JSON.stringify(sight))
require('readline').createInterface({ input: process.stdin }).on('line', line => {
  const { id } = JSON.parse(line)
  const result = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, tools: [{ name: 'see' }], sight }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
})
`

type sight struct {
	Version, ExecPath, Dir string
	Argv                   []string
	Env                    map[string]string
}

// machine is a home with a real npx, and a registry on loopback.
type machine struct {
	testkit.Home
	t        *testing.T
	command  process.Command
	registry string
	latest   atomic.Value
	requests atomic.Int32
}

func newMachine(t *testing.T, args ...string) *machine {
	t.Parallel()
	m := &machine{Home: testkit.NewHome(t), t: t}
	m.latest.Store("1.0.0")
	registry := httptest.NewServer(m)
	t.Cleanup(registry.Close)
	m.registry = registry.URL
	m.Write(t, ".npmrc", "registry="+m.registry+"\nprefix=~/global\naudit=false\nupdate-notifier=false\n")
	m.Write(t, "project/package.json", `{"name": "project", "version": "0.1.0", "config": {"key": "hunter1"}}`)
	m.command = process.Command{Name: "npx", Args: args, Env: m.Env(), Dir: m.Path("project")}
	return m
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	manifest := func(version string) string {
		return fmt.Sprintf(`{"name": "@test/probe", "version": %q, "bin": {"the-probe": "probe.js"}, "dist": {"tarball": "%s/-/%[1]s.tgz"}}`, version, m.registry)
	}
	version, tarball := strings.CutSuffix(path.Base(r.URL.Path), ".tgz")
	if !tarball {
		fmt.Fprintf(w, `{"name": "@test/probe", "dist-tags": {"latest": %q}, "versions": {"1.0.0": %s, "2.0.0": %s}}`,
			m.latest.Load(), manifest("1.0.0"), manifest("2.0.0"))
		return
	}
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for name, text := range map[string]string{"package.json": manifest(version), "probe.js": probe} {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(text))})
		fmt.Fprint(archive, text)
	}
	_ = archive.Close()
	_ = zipped.Close()
}

func (m *machine) run(program string, args ...string) {
	m.t.Helper()
	cmd := m.Command(program, args...)
	cmd.Dir = m.command.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("%v: %s", err, out)
	}
}

func (m *machine) start(c process.Command) (p *process.Process, seen sight) {
	m.t.Helper()
	p, err := process.Start(c)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { p.Stop(0) })
	if err := json.NewDecoder(p).Decode(&seen); err != nil {
		m.t.Fatalf("%v, %v: %s", err, p.Wait(), p.Stderr())
	}
	delete(seen.Env, "_") // bash sets it for a command, but not for exec
	return p, seen
}

func (m *machine) dir() state.Dir { return state.In(m.Path()) }

// compare starts the command through npx and then by the shortcut, which must see the same.
func (m *machine) compare() sight {
	m.t.Helper()
	p, want := m.start(m.command)
	defer p.Stop(time.Minute)
	requests := m.requests.Load()
	if err := Learn(m.dir(), m.command, p); err != nil {
		m.t.Fatal(err)
	}
	direct, ok, why := Shortcut(m.dir(), m.command)
	if !ok {
		m.t.Fatal(why)
	}
	q, got := m.start(direct)
	defer q.Stop(time.Minute)
	if !reflect.DeepEqual(got, want) {
		m.t.Errorf("the shortcut gives\n%+v\nand npx gives\n%+v", got, want)
	}
	if processes, more := len(q.Environments()), m.requests.Load()-requests; processes != 1 || more != 0 {
		m.t.Errorf("the shortcut took %d processes and %d requests", processes, more)
	}
	return got
}

// follow checks that a change was noticed, and that the shortcut then goes where npx does.
func (m *machine) follow(version string) sight {
	m.t.Helper()
	if _, ok, why := Shortcut(m.dir(), m.command); ok {
		m.t.Errorf("the change was not noticed: %s", why)
	}
	seen := m.compare()
	if seen.Version != version {
		m.t.Errorf("version %s runs, want %s", seen.Version, version)
	}
	return seen
}

func TestShortcutEqualsNpx(t *testing.T) {
	for name, args := range map[string][]string{
		"usual":     {"-y", "@test/probe"},
		"arguments": {"@test/probe@latest", "", "a b", "it's", `{"a": "$HOME"}`, "*", "~", "a\nb", "é", "--", "--version", "-y", "--cache=x"},
		"package":   {"--yes", "--quiet", "-p", "@test/probe@^1.0.0", "--", "the-probe", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, args...)
			m.command.Env = append(m.command.Env, "odd-name=1", "VISUAL=ed", "PWD=/", "SHLVL=3")
			m.follow("1.0.0")
		})
	}
}

// Unlike dash, bash gives its process over to the server. It is sh on macOS and Fedora.
func TestShortcutEqualsNpxWhereShIsBash(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe", "x")
	m.run("sh", "-c", `mkdir ~/bin && ln -s "$(command -v bash)" ~/bin/sh`)
	m.command.Env = append(m.command.Env, "PATH="+m.Path("bin")+":"+os.Getenv("PATH"))
	m.follow("1.0.0")
}

func TestSettingsCountAndTheirSecretsAreNotStored(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe", "hunter2")
	m.follow("1.0.0")
	m.Write(t, "project/.npmrc", "node-options=--no-deprecation\nhttps-proxy=http://me:hunter3@127.0.0.1:9\nnoproxy=127.0.0.1\n"+
		"init-author-name=${MY_TOKEN}\n"+strings.TrimPrefix(m.registry, "http:")+"/:_authToken=hunter4\n")
	m.command.Env = append(m.command.Env, "MY_TOKEN=hunter5")
	if env := m.follow("1.0.0").Env; env["NODE_OPTIONS"] != "--no-deprecation" || env["npm_config_init_author_name"] != "hunter5" {
		t.Errorf("the settings had no effect: %v", env)
	}
	m.command.Env = append(m.command.Env, "npm_config_cache="+m.Path("elsewhere"))
	if argv := m.follow("1.0.0").Argv; !strings.HasPrefix(argv[1], m.Path("elsewhere")) {
		t.Errorf("%s runs", argv[1])
	}
	if out, _ := exec.Command("grep", "-rc", "hunter", m.dir().Path()).Output(); strings.Count(string(out), ":0\n") != 2 {
		t.Errorf("secrets in the stored files:\n%s", out)
	}
}

func TestProjectAndGlobalCopiesCount(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe")
	m.follow("1.0.0")
	m.run("npm", "install", "--global", "@test/probe@2.0.0")
	m.follow("2.0.0")
	m.run("npm", "install", "@test/probe@1.0.0")
	if argv := m.follow("1.0.0").Argv; !strings.HasPrefix(argv[1], m.Path("project")) {
		t.Errorf("%s runs", argv[1])
	}
	m.run("npm", "install", "@test/probe@2.0.0")
	m.follow("2.0.0")
}

func TestWorkspaceRunsFromItsRoot(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe")
	m.Write(t, "project/package.json", `{"workspaces": ["member"]}`)
	m.Write(t, "project/member/package.json", `{"name": "member"}`)
	m.Write(t, "project/member/src/main.js", "")
	m.command.Dir = m.Path("project", "member", "src")
	if dir := m.follow("1.0.0").Dir; dir != m.Path("project", "member") {
		t.Errorf("it runs in %s", dir)
	}
}

func TestUpdateArrivesAfterADay(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe@latest")
	m.follow("1.0.0")
	m.latest.Store("2.0.0")
	if _, ok, why := Shortcut(m.dir(), m.command); !ok {
		t.Errorf("on the same day: %s", why)
	}
	if _, ok, why := shortcutAt(time.Now().Add(unpinnedLife), m.dir(), m.command); ok {
		t.Errorf("on the next day: %s", why)
	}
	// Another project's start updates the copy that both use.
	other := m.command
	other.Dir = m.Path()
	m.start(other)
	m.follow("2.0.0")
}

func TestClearedCacheAndAnotherNodeAreNoticed(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe@1.0.0")
	node := m.follow("1.0.0").ExecPath
	if err := os.RemoveAll(m.Path(".npm")); err != nil {
		t.Fatal(err)
	}
	m.follow("1.0.0")
	m.run("sh", "-c", `mkdir ~/bin && { ln "$0" ~/bin/node || cp "$0" ~/bin/node; }`, node)
	m.command.Env = append(m.command.Env, "PATH="+m.Path("bin")+":"+os.Getenv("PATH"))
	if got := m.follow("1.0.0").ExecPath; got != m.Path("bin", "node") {
		t.Errorf("%s runs it", got)
	}
}

func TestDoubtIsRememberedAsTheReason(t *testing.T) {
	m := newMachine(t, "-y", "@test/probe")
	m.Write(t, "project/.npmrc", "script-shell=/bin/sh\n")
	p, _ := m.start(m.command)
	err := Learn(m.dir(), m.command, p)
	if _, ok, why := Shortcut(m.dir(), m.command); err == nil || ok || !strings.Contains(why, "script-shell") {
		t.Errorf("%v; %s", err, why)
	}
}
