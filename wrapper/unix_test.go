//go:build unix

package wrapper_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/pipe"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestLauncherMayLeaveItsChildToServe(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.server.Command = append([]string{"sh", "-c", `exec 3<&0; "$0" "$1" <&3 &`}, w.server.Command...)
	c := w.open()
	testkit.Equal(t, c.Call("count", ""), "1")
	w.outlastIdle()
	testkit.Equal(t, c.Call("count", ""), "2")
	c.Close()
	w.server.AwaitGone()
}

func TestClosedStderrIsHarmless(t *testing.T) {
	w := newWorld(t, mock.Script{})
	cmd := w.command()
	fifo := w.home.Path("stderr")
	closed := w.home.Command("sh", append([]string{"-c", `mkfifo "$0"; : <"$0" & exec 2>"$0"; wait; exec "$@"`, fifo}, cmd.Args...)...)
	c := mcptest.Start(t, closed)
	c.Open()
	testkit.Equal(t, c.Call("stderr", ""), "flooded")
}

// Stdin stops blocking at a wake. Were that to reach stdout, a large answer would be cut short.
func TestOneSocketForInputAndOutput(t *testing.T) {
	w := newWorld(t, mock.Script{})
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	testkit.Equal(t, err, nil)
	syscall.CloseOnExec(fds[0])
	ours, theirs := os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	cmd := w.command()
	cmd.Stdin, cmd.Stdout = theirs, theirs
	testkit.Equal(t, errors.Join(cmd.Start(), theirs.Close()), nil)
	defer func() { _, _ = ours.Close(), cmd.Process.Kill(); _ = cmd.Wait() }()

	text := strings.Repeat("x", 8<<20)
	_, err = ours.WriteString(jsonrpc.NewRequest("0", jsonrpc.Initialize, `{"protocolVersion":"2025-06-18"}`) +
		jsonrpc.NewNotification(jsonrpc.Initialized, "") + jsonrpc.NewRequest("1", jsonrpc.CallTool, "{"+mcptest.Args("echo", text)+"}"))
	testkit.Equal(t, errors.Join(err, syscall.Shutdown(fds[0], syscall.SHUT_WR)), nil)
	answer, _ := io.ReadAll(ours)
	testkit.Equal(t, len(gjson.GetBytes(answer, "..1.result.content.0.text").Str), len(text))
}

// Whether stdin blocks is a setting that a wrapper shares with its launcher, and with whoever reads next.
func TestStdinThatOthersHoldToo(t *testing.T) {
	for _, policy := range []string{"keep", "shared"} {
		for _, unblocked := range []string{"never", "before", "meanwhile"} {
			t.Run(policy+" "+unblocked, func(t *testing.T) {
				w := newWorld(t, mock.Script{}, "--policy", policy)
				var p pipe.Pair // exec would make a file from os.Pipe block
				testkit.Equal(t, pipe.Open(&p), nil)
				fd, theirs, ours := p.R, os.NewFile(uintptr(p.R), "theirs"), os.NewFile(uintptr(p.W), "ours")
				defer func() { _, _ = theirs.Close(), ours.Close() }()
				testkit.Equal(t, syscall.SetNonblock(fd, unblocked == "before"), nil)
				cmd := w.command()
				cmd.Stdin = theirs
				stdout, err := cmd.StdoutPipe()
				testkit.Equal(t, errors.Join(err, cmd.Start()), nil)
				answers := bufio.NewReader(stdout)
				for i, method := range []string{jsonrpc.Ping, jsonrpc.Ping, jsonrpc.Initialize, jsonrpc.ListTools, jsonrpc.Ping} {
					_, _ = ours.WriteString(jsonrpc.NewRequest(strconv.Itoa(i), method, `{"protocolVersion":"2025-06-18"}`))
					answer, _ := answers.ReadString('\n')
					testkit.Equal(t, jsonrpc.Parse(answer).ID, strconv.Itoa(i))
					if i == 0 && unblocked == "meanwhile" {
						testkit.Equal(t, syscall.SetNonblock(fd, true), nil)
					}
				}
				testkit.Equal(t, errors.Join(ours.Close(), cmd.Wait()), nil)
				flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
				testkit.Equal(t, flags&unix.O_NONBLOCK == 0, unblocked == "never")
			})
		}
	}
}

func TestSignalAnswersTheOpenCall(t *testing.T) {
	for _, policy := range []string{"keep", "shared"} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t, mock.Script{}, "--policy", policy)
			c := w.warm()
			open := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
			w.server.Await(jsonrpc.CallTool, 1)
			testkit.Equal(t, c.Cmd.Process.Signal(syscall.SIGTERM), nil)
			mcptest.WantError(t, c.Reply(open), "unknown")
			w.server.AwaitGone()
		})
	}
}

func TestSharedServerGetsItsSessionsUmask(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--policy", "shared")
	w.server.Command = append([]string{"sh", "-c", `umask >>umasks; exec "$0" "$1"`}, w.server.Command...)
	for _, mask := range []string{"0002", "0077"} {
		c := mcptest.Start(t, w.home.Command("sh", append([]string{"-c", `umask "$0"; exec "$@"`, mask}, w.command().Args...)...))
		c.Open()
		c.Call("echo", "")
	}
	masks, _ := os.ReadFile(w.home.Path("umasks"))
	testkit.Equal(t, string(masks), "0002\n0077\n")
}

func TestAnyDirOutlivesTheStateFolder(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--any-dir")
	c := w.warm()
	testkit.Eventually(t, "the folder is gone", func() bool { return os.RemoveAll(w.home.Path(".lazymcp")) == nil })
	testkit.Equal(t, c.Call("echo", "hi"), "hi")
}
