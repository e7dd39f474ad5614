//go:build install

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

// These tests install lazymcp as a stranger would, outside the checkout. They need the
// output of `make dist`, and take the last commit for the source.

func TestInstallFromArchive(t *testing.T) {
	dir := t.TempDir()
	must(t, exec.Command("tar", "-xzf", released(t, ".tar.gz"), "-C", dir))
	runDemo(t, filepath.Join(dir, "lazymcp"))
}

func TestInstallFromDeb(t *testing.T) {
	root := t.TempDir()
	must(t, exec.Command("dpkg-deb", "--extract", released(t, ".deb"), root))
	runDemo(t, filepath.Join(root, "usr", "bin", "lazymcp"))
}

func TestInstallFromClone(t *testing.T) {
	_, program := installClone(t, "1.0.0")
	runDemo(t, program)
}

func TestEntriesOutliveCheckoutAndPrefix(t *testing.T) {
	dir, program := installClone(t, "1.0.0")
	d := setUp(t, program)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if err := d.twoSessions(t.Context()); err != nil {
		t.Fatal(err)
	}
	// The copy that setup made can still undo its work.
	must(t, d.home.Command(d.home.Path(".lazymcp", "bin", "lazymcp"), "setup", "uninstall", "--yes"))
	if err := d.checkSamples(); err != nil {
		t.Fatal(err)
	}
}

func TestUpgradeWithSessionsOpen(t *testing.T) {
	for _, policy := range []string{"keep", "shared"} {
		t.Run(policy, func(t *testing.T) {
			dir, program := installClone(t, "1.0.0")
			d := setUp(t, program, "--policy", "notes="+policy)
			t.Cleanup(func() { e2e.KillAll(d.home) })
			working := connect(t, d)
			wantNote(t, working, "kept as note 1")
			sleeping := connect(t, d)

			// A change to the source gives the build another ID, and so another daemon.
			source := filepath.Join(dir, "checkout", "internal", "build", "next.go")
			if err := os.WriteFile(source, []byte("package build\n\nconst Next = true\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			makeInstall(t, dir, "1.1.0")
			must(t, d.home.Command(program, "setup", "update", "--yes"))
			if got := must(t, d.home.Command(d.home.Path(".lazymcp", "bin", "lazymcp-run"), "--version")); !strings.Contains(got, "1.1.0") {
				t.Fatalf("after the update, the installed runtime says %q", got)
			}

			wantNote(t, working, "kept as note 2")
			wantNote(t, sleeping, "kept as note")
			wantNote(t, connect(t, d), "kept as note 1")
		})
	}
}

func must(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func released(t *testing.T, extension string) string {
	pattern := filepath.Join(testkit.Root(), "dist", "lazymcp_*_"+runtime.GOOS+"_"+runtime.GOARCH+extension)
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("want one %s; run `make dist`", pattern)
	}
	return paths[0]
}

// installClone makes a folder with a checkout and a prefix, and returns it with the installed program.
func installClone(t *testing.T, version string) (dir, program string) {
	dir = t.TempDir()
	must(t, exec.Command("git", "clone", "--quiet", "file://"+testkit.Root(), filepath.Join(dir, "checkout")))
	makeInstall(t, dir, version)
	return dir, filepath.Join(dir, "my prefix", "bin", "lazymcp")
}

func makeInstall(t *testing.T, dir, version string) {
	must(t, exec.Command("make", "-C", filepath.Join(dir, "checkout"), "install", "PREFIX="+filepath.Join(dir, "my prefix"), "VERSION="+version))
}

func setUp(t *testing.T, program string, flags ...string) demo {
	d, _ := newDemo(t, program)
	if err := d.writeSamples(); err != nil {
		t.Fatal(err)
	}
	must(t, d.home.Command(program, append([]string{"setup", "--yes"}, flags...)...))
	return d
}

func connect(t *testing.T, d demo) *client {
	t.Helper()
	c, err := d.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func wantNote(t *testing.T, c *client, want string) {
	t.Helper()
	if got, err := c.call(t.Context(), "remember", map[string]string{"text": "a note"}); err != nil || !strings.HasPrefix(got, want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}
