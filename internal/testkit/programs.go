// Package testkit builds the real programs for tests and runs them in a throwaway home.
package testkit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

var built sync.Map // package → func() (string, error)

// Program builds a main package such as "cmd/lazymcp", once, and returns its path.
// All programs land in one folder, as they do in a release.
func Program(tb testing.TB, pkg string) string {
	tb.Helper()
	once, _ := built.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return Build(pkg) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Build is Program for TestMain. LAZYMCP_TEST_BIN names a folder of programs built beforehand.
func Build(pkg string) (string, error) {
	name := filepath.Base(pkg)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	if dir := os.Getenv("LAZYMCP_TEST_BIN"); dir != "" {
		return filepath.Join(dir, name), nil
	}
	dir := filepath.Join(Root(), ".cache", "programs"+buildFlag)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	// Packages are tested in parallel, and several may want the same program.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	cmd := exec.Command("go", "build", buildFlag, "-ldflags=-s -w", "-o", path+".built", "./"+pkg)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	// Go touches a program even when it is up to date, and a touched server misses its catalog.
	fresh, err := os.ReadFile(path + ".built")
	if current, _ := os.ReadFile(path); err != nil || bytes.Equal(current, fresh) {
		return path, err
	}
	if err := os.WriteFile(path+".new", fresh, 0o755); err != nil {
		return "", err
	}
	return path, os.Rename(path+".new", path)
}

// Home is a throwaway home directory.
type Home string

// NewHome makes a home that is removed after the test. Its path is short, as socket paths must be.
func NewHome(tb testing.TB) Home {
	tb.Helper()
	dir, err := os.MkdirTemp("", "lz")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	return Home(dir)
}

// Path joins names onto the home.
func (h Home) Path(names ...string) string {
	return filepath.Join(string(h), filepath.Join(names...))
}

// Env is a cleared environment for the home.
func (h Home) Env() []string {
	env := []string{"HOME=" + string(h), "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+string(h), "SYSTEMROOT="+os.Getenv("SYSTEMROOT"),
			"APPDATA="+h.Path("AppData", "Roaming"), "LOCALAPPDATA="+h.Path("AppData", "Local"))
	}
	return env
}

// Command prepares a program to run in the home, with a cleared environment.
func (h Home) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Dir = h.Env(), string(h)
	return cmd
}

// Write makes a file under the home, and returns its path.
func (h Home) Write(tb testing.TB, name, text string) string {
	tb.Helper()
	path := h.Path(strings.Split(name, "/")...)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
