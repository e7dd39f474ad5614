package process

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

func (s stage) throughShell(argv []string) []string {
	return []string{s.Write(s.t, "shell.cmd", "@set BELOW_SHELL=yes\r\n@"+windows.ComposeCommandLine(argv)+"\r\n")}
}

// alias puts the test program in the home's bin folder, under another name.
func (s stage) alias(name string) string {
	s.t.Helper()
	program, err := os.ReadFile(self())
	if err != nil {
		s.t.Fatal(err)
	}
	return s.Write(s.t, "bin/"+name+".exe", string(program))
}

// inheritPipe adds nothing to stdout and stderr, as Go passes on no other handle.
func inheritPipe(*testing.T, *exec.Cmd) (await func()) { return func() {} }

// launcher writes a batch file that passes on its arguments, as npx.cmd does.
func (s stage) launcher() Command {
	s.Write(s.t, "my tools/launch", "#!/bin/sh\n")
	s.Write(s.t, "my tools/launch.cmd", "@"+windows.ComposeCommandLine(role("report"))+" %*\r\n")
	c := s.command([]string{"launch"})
	c.Env = append(c.Env, "Path="+s.Path("my tools"), "PATHEXT=.JS;.EXE;.CMD")
	return c
}

func TestBatchArgumentsStayText(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"plain":     {"-y", "@scope/name@1.0", `C:\dir\`},
		"spaces":    {"", "a b", `C:\my dir\`, "é日本"},
		"operators": {"a&echo b", "a|b", "<a", ">b", "^a", "(a)", "!HOME!", "a=b;c,d"},
		"percent":   {"%HOME%", "100%", "a%20b%20c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "percent" && windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
				t.Skip("Wine's cmd expands what %* has put in, which that of Windows does not")
			}
			s := newStage(t)
			c := s.launcher()
			c.Args = args
			if got := readSight(t, s.start(c)).Args; !slices.Equal(got, args) {
				t.Errorf("got  %q\nwant %q", got, args)
			}
		})
	}
}

// Go reads a doubled quote by an older rule than Node and Python do, so the line is compared whole.
func TestBatchArgumentsWithQuotesRunNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.command([]string{s.Write(t, "show.cmd", "@echo %*\r\n"), `{"a":"b"}`, `a\"b`, `"&echo>injected&"`})
	got := strings.TrimSpace(readAll(t, s.start(c)))
	if _, err := os.Stat(s.Path("injected")); err == nil || got != `"{""a"":""b""}" "a\\""b" """&echo>injected&"""` {
		t.Errorf("got %s", got)
	}
}

func TestBatchArgumentWithALineBreakIsRefused(t *testing.T) {
	t.Parallel()
	c := newStage(t).launcher()
	c.Args = []string{"a\nb"}
	if _, err := Start(c); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Errorf("got %v", err)
	}
}

func TestDetachFailsInAJobThatForbidsIt(t *testing.T) {
	t.Parallel()
	if got := readAll(t, newStage(t).run(role("detach", "echo"))); !strings.Contains(got, "outside the client's job") {
		t.Errorf("got %q", got)
	}
}

func TestParentGone(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	parent := s.outside(role("launcher", role("await-parent")...))
	child := s.signed("await-parent")
	if !Alive(child[0]) {
		t.Fatal("the child did not wait for its parent")
	}
	kill(t, parent.Pid)
	s.awaitGone(child)
}

// signalEnds is empty, as clients on Windows can only close stdin or kill.
func signalEnds() map[string]func(outsider) error { return map[string]func(outsider) error{} }
