package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"lazymcp/internal/testkit"
)

func BenchmarkSetupDryRun(b *testing.B) {
	home := copySamples(b)
	setupProgram(b)
	for b.Loop() {
		mustSetup(b, home, "--dry-run")
	}
}

// BenchmarkSetupLargeFile wraps a server in each project of a ~/.claude.json that has 25 kB of history a project.
func BenchmarkSetupLargeFile(b *testing.B) {
	history := strings.Repeat(`        { "display": "fix the \"flaky\" test in src/app.ts, then run it again", "pastedContents": {} },`+"\n", 238)
	for _, projects := range []int{500, 1000, 2000, 4000} {
		b.Run(fmt.Sprintf("projects=%d", projects), func(b *testing.B) {
			setupProgram(b)
			var peak, size int64
			for b.Loop() {
				b.StopTimer()
				home := testkit.NewHome(b)
				// Written piece by piece, as a child's peak memory starts from its parent's.
				file, err := os.Create(home.Path(".claude.json"))
				if err != nil {
					b.Fatal(err)
				}
				fmt.Fprint(file, "{\n  \"projects\": {\n")
				for i := range projects {
					fmt.Fprintf(file, `    "/home/me/project-%d": {
      "history": [
%s{}],
      "mcpServers": { "docs": { "command": "npx", "args": ["-y", "@upstash/context7-mcp"] } }
    },`+"\n", i, history)
				}
				fmt.Fprint(file, "    \"/\": {}\n  }\n}\n")
				size, _ = file.Seek(0, 1)
				_, _ = file.Sync(), file.Close()
				b.StartTimer()
				peak = max(peak, mustSetup(b, home, "--yes").SysUsage().(*syscall.Rusage).Maxrss<<10)
			}
			b.ReportMetric(float64(size)/1e6, "MB-file")
			b.ReportMetric(float64(peak)/float64(size), "peak/file")
		})
	}
}

// silentTerminal is a pty that answers no query.
type silentTerminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	master *os.File
	mu     sync.Mutex
	screen string
	seen   int
}

func onSilentTerminal(t *testing.T, cmd *exec.Cmd) *silentTerminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pty: ", err)
	}
	fd := int(master.Fd())
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80})
	number, _ := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = cmd.Process.Kill(), slave.Close(), master.Close() })
	term := &silentTerminal{t: t, cmd: cmd, master: master}
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := master.Read(buf)
			if err != nil {
				return
			}
			term.mu.Lock()
			term.screen += string(buf[:n])
			term.mu.Unlock()
		}
	}()
	return term
}

// at waits for new text, types keys, and returns everything shown so far.
func (s *silentTerminal) at(text, keys string) (screen string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the terminal shows "+text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if screen = s.screen; strings.Contains(screen, "DATA RACE") && strings.Contains(screen, "Goroutine") {
			s.t.Fatal(screen)
		}
		return strings.Contains(screen[s.seen:], text)
	})
	s.seen += strings.Index(screen[s.seen:], text) + len(text)
	_, _ = s.master.WriteString(keys)
	return screen
}

func TestSetupColoursATerminalWithoutQueryingIt(t *testing.T) {
	t.Parallel()
	home := copySamples(t)
	for _, noColor := range []string{"", "1"} {
		cmd := home.Command(setupProgram(t), "setup", "--dry-run")
		cmd.Env = append(cmd.Env, "NO_COLOR="+noColor)
		screen := onSilentTerminal(t, cmd).at("dry run", "")
		if strings.Contains(screen, "\x1b]11;?") || strings.Contains(screen, "\x1b[") != (noColor == "") {
			t.Errorf("with NO_COLOR=%s: %q", noColor, screen)
		}
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}
}

func TestSetupForm(t *testing.T) {
	t.Parallel()
	const config = "[mcp_servers.first]\ncommand = 'a'\n[mcp_servers.second]\ncommand = 'b'\n"
	home := testkit.NewHome(t)
	home.Write(t, ".codex/config.toml", config)
	command := home.WithFakeSystemd(t)
	start := func() *silentTerminal { return onSilentTerminal(t, command(setupProgram(t), "setup")) }

	for _, key := range []string{"\x1b", "\x03", "n"} {
		term := start()
		term.at("Which servers", "\r")
		term.at("Change a policy?", "\r")
		term.at("Install the user service?", "\x1b[B\r")
		term.at("Make these changes?", key)
		term.at("nothing was changed", "")
		if _, err := os.Stat(home.Path(".lazymcp")); term.cmd.Wait() == nil || err == nil || configsIn(home)[".codex/config.toml"] != config {
			t.Fatalf("%q did not cancel", key)
		}
	}

	term := start()
	term.at("Which servers", "")
	testkit.Equal(t, term.cmd.Process.Signal(syscall.SIGTERM), nil)
	term.at("nothing was changed", "")

	term = start()
	term.at("Which servers", " \r")
	term.at("Change a policy?", " ")
	term.at("[x] ", "\r")
	term.at("Policy for second", "\x1b[B\r")
	term.at("Install the user service?", "\r")
	term.at("Make these changes?", "y")
	term.at("Restart Codex", "")
	got := configsIn(home)[".codex/config.toml"]
	if err := term.cmd.Wait(); err != nil || !strings.Contains(got, "command = 'a'") || !strings.Contains(got, "'second', '--policy', 'idle'") {
		t.Errorf("got %v and\n%s", err, got)
	}
}
