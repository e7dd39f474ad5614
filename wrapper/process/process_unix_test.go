//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"lazymcp/internal/pipe"
	"lazymcp/internal/testkit"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (stage) throughShell(argv []string) []string {
	return append([]string{"sh", "-c", `trap '' TERM INT; BELOW_SHELL=yes "$@"; exit`, "sh"}, argv...)
}

// alias puts the test program in the home's bin folder, under another name.
func (s stage) alias(name string) string {
	s.t.Helper()
	if err := errors.Join(os.MkdirAll(s.Path("bin"), 0o700), os.Symlink(self(), s.Path("bin", name))); err != nil {
		s.t.Fatal(err)
	}
	return s.Path("bin", name)
}

// inheritPipe gives a command a further descriptor, and returns a wait for all to close it.
func inheritPipe(t *testing.T, cmd *exec.Cmd) (await func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.ExtraFiles = []*os.File{nil, nil, nil, nil, w}
	return func() {
		_ = w.Close()
		_, _ = io.Copy(io.Discard, r)
		_ = r.Close()
	}
}

func (s stage) script(name, text string, mode os.FileMode) string {
	s.t.Helper()
	// A fork while the file is open for writing would make it busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(s.Path(name), []byte(text), mode); err != nil {
		s.t.Fatal(err)
	}
	return s.Path(name)
}

func TestServerMayCleanUpOnTerminateEvenIfStopped(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run([]string{"sh", "-c", `trap 'echo saved; exit 7' TERM; echo $$ >server.pid; while :; do kill -s STOP $$; done`})
	s.signed("server")
	p.Stop(time.Second)
	if out, err := readAll(t, p), p.Wait(); out != "saved\n" || err.Error() != "exit status 7" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestNothingOutlivesTheOwnersKilledGroup(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	owner := s.outside(role("owner", s.stubbornTree()...))
	pids := s.signed("launcher", "server")
	watcher, err := syscall.Getpgid(pids[0])
	if err := errors.Join(err, syscall.Kill(-owner.Pid, syscall.SIGKILL)); err != nil {
		t.Fatal(err)
	}
	s.awaitGone(append(pids, watcher))
}

func TestGroupGoesThoughTheOwnersProgramWasRemoved(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	if out, err := exec.Command("cp", self(), s.Path("owner")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	owner := s.outside(append([]string{s.Path("owner"), "play", "owner"}, s.stubbornTree()...))
	pids := s.signed("launcher", "server")
	if err := errors.Join(os.Remove(s.Path("owner")), owner.Kill()); err != nil {
		t.Fatal(err)
	}
	s.awaitGone(pids)
}

// awaitStray makes a server speak, and waits for the survey that follows to find a stray.
func awaitStray(t *testing.T, p *Process) {
	t.Helper()
	_, _ = p.Write([]byte("x"))
	_, _ = p.Read(make([]byte, 1))
	testkit.Eventually(t, "a stray is noticed", func() bool {
		p.tree.mu.Lock()
		defer p.tree.mu.Unlock()
		return p.tree.strays != ""
	})
}

func TestWatcherTakesAStrayWhoseParentIsLongGone(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(append([]string{"sh", "-c", `"$@"; exec sleep 120`, "sh"}, role("browse")...))
	pids := s.signed("browse", "browser")
	awaitStray(t, p)
	kill(t, pids[0])
	s.awaitGone(pids[:1])
	// To the watcher this is the owner's death. The owner's own stop is held back meanwhile.
	p.stopping.Do(func() {})
	defer p.stop()
	p.tree.forget()
	pipe.Close(p.watcher.lifeline)
	p.watcher.lifeline = -1
	s.awaitGone(pids)
}

func TestStopTakesTheBrowserOfAnOrphan(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(append([]string{"sh", "-c", `exec 3<&0; ("$@" <&3 &); exec sleep 120`, "sh"}, role("browse")...))
	pids := s.signed("browse", "browser")
	awaitStray(t, p)
	kill(t, pids[0])
	s.awaitGone(pids[:1])
	p.Stop(0)
	s.wantGone(pids)
}

func TestCrashTakesABrowserSeenEarlier(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(role("browse"))
	pids := s.signed("browse", "browser")
	awaitStray(t, p)
	kill(t, p.PID())
	readAll(t, p)
	if err := p.Wait(); err.Error() != "signal: killed" {
		t.Errorf("got %v", err)
	}
	s.wantGone(pids)
}

func TestReusedProcessIDIsNotSignalled(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.outside(role("stubborn", "stranger"))
	stranger := s.signed("stranger")[0]
	f, _ := inspect(stranger)
	for started, want := range map[uint64]bool{f.started - 1: false, f.started: true} {
		remembered := &tree{group: -1}
		remembered.recall(fmt.Sprintf("%d:%d", stranger, started))
		if _, member := remembered.survey()[stranger]; member != want {
			t.Errorf("a process started at %d, remembered as from %d, is a member: %t", f.started, started, member)
		}
	}
}

func TestStoppingOneServerSparesAnother(t *testing.T) {
	t.Parallel()
	a, b := newStage(t), newStage(t)
	stopped := a.run(role("browse", "share-stdout"))
	b.run(role("browse", "share-stdout"))
	spared := b.signed("browse", "browser")
	a.signed("browser")
	stopped.Stop(0)
	if !Alive(spared[0]) || !Alive(spared[1]) {
		t.Error("the other server was stopped too")
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	if got := readAll(t, s.run([]string{s.script("bare", `echo "$1"`, 0o700), "hello"})); got != "hello\n" {
		t.Errorf("a script with no #! line printed %q", got)
	}
	for want, path := range map[string]string{
		"not an executable file": s.script("plain", "#!/bin/sh\n", 0o600),
		"CRLF":                   s.script("crlf", "#!/bin/sh\r\n", 0o700),
	} {
		if _, err := Start(s.command([]string{path})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestServerThatClosesStdoutIsStopped(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(role("mute"))
	pids := s.signed("mute")
	readAll(t, p)
	_ = p.Wait()
	s.wantGone(pids)
}

// signalEnds are the ways in which clients end a wrapper by signals.
func signalEnds() map[string]func(outsider) error {
	return map[string]func(outsider) error{
		"SIGINT":       func(w outsider) error { return w.Signal(syscall.SIGINT) },
		"SIGTERM":      func(w outsider) error { return w.Signal(syscall.SIGTERM) },
		"group killed": func(w outsider) error { return syscall.Kill(-w.Pid, syscall.SIGKILL) },
		"killed while stopping": func(w outsider) error {
			err := w.Signal(syscall.SIGINT)
			time.Sleep(brief)
			_ = w.Kill()
			return err
		},
	}
}
