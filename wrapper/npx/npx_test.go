package npx

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/process"
)

// sketch is a home with the files of Node, npm and an installed package, none of which can
// run. It serves the rules of staleness; the tests tagged e2e compare with a real npx.
type sketch struct {
	testkit.Home
	t       *testing.T
	dir     state.Dir
	command process.Command
	program string
}

func newSketch(t *testing.T, spec string) *sketch {
	t.Parallel()
	s := &sketch{Home: testkit.NewHome(t), t: t}
	s.dir = state.In(s.Path())
	s.Write(t, "project/package.json", "{}")
	s.Write(t, ".npmrc", "proxy=http://me:hunter2@proxy\n//r/:_authToken=${MY_TOKEN}\n")
	s.writeProgram("bin/node")
	s.program = s.writeProgram("cache/node_modules/.bin/serve")
	if onWindows {
		s.writeProgram("bin/npx")
		s.Write(t, "bin/node_modules/npm/bin/npx-cli.js", "")
	} else if err := os.Symlink(s.writeProgram("npm/bin/npx-cli.js"), s.Path("bin", "npx")); err != nil {
		t.Fatal(err)
	}
	s.command = process.Command{
		Name: "npx", Args: []string{"-y", spec, "--key", "hunter3"}, Dir: s.Path("project"),
		Env: []string{"PATH=" + s.Path("bin"), "MY_TOKEN=hunter4", "npm_config__auth=hunter5"},
	}
	return s
}

func (s *sketch) writeProgram(name string) string {
	if onWindows {
		name += ".cmd"
	}
	path := s.Write(s.t, name, "")
	if err := os.Chmod(path, 0o700); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// learn takes note of a start at which npm set the usual variables, and the given ones.
func (s *sketch) learn(started time.Time, more ...string) error {
	k, err := parse(s.command)
	if err != nil {
		return err
	}
	path := []string{filepath.Dir(s.program), s.Path("project", "node_modules", ".bin"), s.Path("bin")}
	launched := slices.Concat(s.command.Env, []string{
		"PATH=" + strings.Join(path, listSeparator), "npm_lifecycle_event=npx", "npm_lifecycle_script='serve'",
		"npm_package_json=" + s.Path("project", "package.json"), "npm_node_execpath=" + k.node,
		"npm_execpath=" + s.Path("npm", "bin", "npm-cli.js"), "npm_config_global_prefix=" + s.Path("global"),
		"npm_config_userconfig=" + s.Path(".npmrc"), "npm_config_globalconfig=" + s.Path("global", "npmrc"),
		"npm_config_proxy=http://me:hunter2@proxy/",
	}, more)
	r, err := observe(k, [][]string{s.command.Env, launched}, started)
	if err != nil {
		return err
	}
	return r.save(k.file(s.dir))
}

func (s *sketch) mustLearn() process.Command {
	s.t.Helper()
	if err := s.learn(time.Now()); err != nil {
		s.t.Fatal(err)
	}
	direct, ok, why := Shortcut(s.dir, s.command)
	if !ok {
		s.t.Fatal(why)
	}
	return direct
}

func (s *sketch) stored() string {
	files, _ := filepath.Glob(s.dir.Path("npx", "*"))
	if len(files) != 1 {
		s.t.Fatalf("stored: %q", files)
	}
	return files[0]
}

func (s *sketch) setenv(entry string) { s.command.Env = append(s.command.Env, entry) }

func TestSecretsArePassedOnButNotStored(t *testing.T) {
	s := newSketch(t, "pkg")
	if proxy, _ := s.mustLearn().Getenv("npm_config_proxy"); proxy != "http://me:hunter2@proxy/" {
		t.Errorf("the proxy is %q", proxy)
	}
	data, _ := os.ReadFile(s.stored())
	info, _ := os.Stat(s.stored())
	if strings.Contains(string(data), "hunter") || !onWindows && info.Mode() != 0o600 {
		t.Errorf("mode %v: %s", info.Mode(), data)
	}
}

func TestAnyChangeGoesThroughNpx(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*sketch)
		why    string
	}{
		"user settings":    {func(s *sketch) { s.Write(s.t, ".npmrc", "") }, "settings"},
		"project settings": {func(s *sketch) { s.Write(s.t, "project/.npmrc", "") }, "settings"},
		"global settings":  {func(s *sketch) { s.Write(s.t, "global/npmrc", "") }, "settings"},
		"manifest":         {func(s *sketch) { s.Write(s.t, "project/package.json", "[]") }, "settings"},
		"token":            {func(s *sketch) { s.setenv("MY_TOKEN=new") }, "settings"},
		"changed variable": {func(s *sketch) { s.setenv("npm_config__auth=new") }, "settings"},
		"new variable":     {func(s *sketch) { s.setenv("NPM_CONFIG_TAG=next") }, "not yet"},
		"directory":        {func(s *sketch) { s.command.Dir = s.Path() }, "not yet"},
		"project copy":     {func(s *sketch) { s.Write(s.t, "project/node_modules/pkg/package.json", "") }, "has changed"},
		"program removed":  {func(s *sketch) { _ = os.Remove(s.program) }, "has changed"},
		"program edited":   {func(s *sketch) { _ = os.WriteFile(s.program, []byte("x"), 0o700) }, "has changed"},
		"forgotten":        {func(s *sketch) { Forget(s.dir, s.command) }, "not yet"},
		"damaged":          {func(s *sketch) { _ = os.WriteFile(s.stored(), []byte(`{"version":1,`), 0o600) }, "not yet"},
		"later format":     {func(s *sketch) { _ = os.WriteFile(s.stored(), []byte(`{"version":2}`), 0o600) }, "not yet"},
		"another Node": {func(s *sketch) {
			s.setenv("PATH=" + filepath.Dir(s.writeProgram("other/node")) + listSeparator + s.Path("bin"))
		}, "not yet"},
		"shim": {func(s *sketch) { s.command.Name = s.writeProgram("shims/npx") }, "not npm's own"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(t, "pkg@1.0.0")
			s.mustLearn()
			c.change(s)
			if _, ok, why := Shortcut(s.dir, s.command); ok || !strings.Contains(why, c.why) {
				t.Errorf("got %t, %s", ok, why)
			}
		})
	}
}

func TestSessionsMayDifferInWhatNpmIgnores(t *testing.T) {
	s := newSketch(t, "pkg")
	s.mustLearn()
	path := s.Path("arg0") + listSeparator + s.Path("bin")
	s.setenv("PATH=" + path)
	s.setenv("SESSION=2")
	s.command.Args = []string{"-y", "pkg", "other"}
	direct, ok, why := Shortcut(s.dir, s.command)
	gotPath, _ := direct.Getenv("PATH")
	session, _ := direct.Getenv("SESSION")
	if !ok || !strings.HasSuffix(gotPath, listSeparator+path) || session != "2" || direct.Args[len(direct.Args)-1] != "other" {
		t.Errorf("%s: %+v", why, direct)
	}
}

func TestOnlyUnpinnedPackagesAge(t *testing.T) {
	for spec, ages := range map[string]bool{"pkg": true, "pkg@latest": true, "pkg@1.x": true, "pkg@1.0.0": false} {
		t.Run(spec, func(t *testing.T) {
			s := newSketch(t, spec)
			s.mustLearn()
			for age, old := range map[time.Duration]bool{23 * time.Hour: false, 25 * time.Hour: true, -time.Hour: true} {
				if _, ok, why := shortcutAt(time.Now().Add(age), s.dir, s.command); ok == (ages && old) {
					t.Errorf("after %v: %s", age, why)
				}
			}
		})
	}
}

func TestDoubtfulStartsAreNotLearned(t *testing.T) {
	s := newSketch(t, "pkg")
	for variable, want := range map[string]string{
		"npm_config_script_shell=/bin/zsh": "script-shell",
		"NPM_CONFIG_PREFER_ONLINE=true":    "prefer-online",
		"npm_config_package=other":         `"package"`,
		"npm_config_key=Bearer hunter4":    "may hold a secret",
		"npm_lifecycle_script=serve --key": "does not say enough",
		"npm_lifecycle_event=start":        "could not be seen",
		"npm_node_execpath=" + s.program:   "shim",
	} {
		if err := s.learn(time.Now(), variable); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", variable, err)
		}
	}
	if err := s.learn(time.Now().Add(-time.Minute)); err == nil || !strings.Contains(err.Error(), "while the server was starting") {
		t.Errorf("with settings newer than the start: %v", err)
	}
}

func TestOldResolutionsArePruned(t *testing.T) {
	s := newSketch(t, "old")
	s.mustLearn()
	old, then := s.stored(), time.Now().Add(-storedLife-time.Hour)
	if err := os.Chtimes(old, then, then); err != nil {
		t.Fatal(err)
	}
	s.command.Args = []string{"new"}
	if s.mustLearn(); s.stored() == old {
		t.Error("the old resolution is still there")
	}
}

func TestOtherCommandsAreLeftAlone(t *testing.T) {
	if _, ok, why := Shortcut("", process.Command{Name: "uvx", Args: []string{"npx"}}); ok || why != "" {
		t.Errorf("got %t, %q", ok, why)
	}
}
