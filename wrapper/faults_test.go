package wrapper_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestCrashFailsOpenCallsAndRepeatsNone(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"keep", "idle", "shared"} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t, mock.Script{}, "--policy", policy)
			c := w.warm()
			other := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
			reply := c.Request(jsonrpc.CallTool, mcptest.Args("crash", "last words"))
			mcptest.WantError(t, reply, "outcome", "unknown", "exit status 7", "last words")
			testkit.Equal(t, strings.Contains(reply.Error, "state was lost"), policy == "keep")
			mcptest.WantError(t, c.Reply(other), "unknown")

			testkit.Equal(t, c.Call("count", ""), "1")
			testkit.Equal(t, len(w.server.Events(jsonrpc.CallTool)), 3)
			c.WantNothingMore()
		})
	}
}

func TestLostStateIsReportedOnce(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.warm()
	c.Result(jsonrpc.Subscribe, `"uri":"mock://a"`)
	server, _ := os.FindProcess(w.pid(c))
	testkit.Equal(t, server.Kill(), nil)
	w.wantLog("lost")
	c.WantTools("echo")
	c.Refused("count", "", "state was lost")
	testkit.Equal(t, c.Call("count", ""), "1")
	testkit.Equal(t, len(w.server.Events(jsonrpc.Subscribe)), 2)
}

func TestLateAnswerToADeadServerDoesNotReachTheNext(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--policy", "idle")
	c := w.warm()
	c.Begin(jsonrpc.CallTool, mcptest.Args("ask", "elicitation/create"))
	first := c.Next("elicitation/create")
	c.Refused("crash", "")
	testkit.Equal(t, c.Next(jsonrpc.Cancelled).Param("requestId").Raw, first.ID)

	call := c.Begin(jsonrpc.CallTool, mcptest.Args("ask", "elicitation/create"))
	second := c.Next("elicitation/create")
	c.Send(jsonrpc.NewResult(first.ID, `{"action":"accept"}`))
	c.Send(jsonrpc.NewResult(second.ID, `{"action":"decline"}`))
	testkit.Equal(t, mcptest.Text(c.Reply(call)), `{"action":"decline"}`)
}

func TestFailedStartIsAnsweredWithItsCause(t *testing.T) {
	privateAndShared(t, mock.Script{Fail: "bad key s3cr3t-value-123"}, func(w *world) {
		w.env = []string{"API_KEY=s3cr3t-value-123"}
		c := w.start()
		c.Modern = true
		mcptest.WantError(w, c.Request(jsonrpc.Discover, ""), "bad key ***")
		c.Modern = false
		mcptest.WantError(w, c.Request(jsonrpc.Initialize, c.Greeting()), "failed to start", "exit status 3", "bad key ***")
		w.wantLog("bad key ***")
		testkit.Equal(w, strings.Contains(w.log(), "s3cr3t"), false)

		// A broken start must not mark the server as old.
		w.server.Set(mock.Script{Modern: true})
		c = w.open()
		testkit.Equal(w, c.Modern, true)
	})
}

func TestMissingCommand(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		w.server.Command = []string{"no-such-server"}
		c := w.start()
		mcptest.WantError(w, c.Request(jsonrpc.Initialize, c.Greeting()), "no-such-server", "PATH")
	})
}

func TestEndlessStart(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.open().Close()
	w.server.Set(mock.Script{Hang: true})
	w.flags = []string{"--startup-timeout", "100ms"}
	w.open().Refused("echo", "", "startup timeout")

	cold := w.start()
	cold.Name = "another"
	mcptest.WantError(t, cold.Request(jsonrpc.Initialize, cold.Greeting()), "startup timeout")
	w.server.AwaitGone()
}

func TestCrashLoopBacksOffAndRecovers(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	c := w.warm()
	w.server.Set(mock.Script{Fail: "broken"})
	testkit.Eventually(t, "a start is withheld", func() bool {
		starts := w.server.Starts()
		reply := c.Request(jsonrpc.CallTool, mcptest.Args("echo", ""))
		mcptest.WantError(t, reply, "broken")
		return strings.Contains(reply.Error, "times in a row") && w.server.Starts() == starts
	})
	w.server.Set(mock.Script{Modern: true})
	testkit.Eventually(t, "the server is tried again", func() bool {
		return c.Request(jsonrpc.CallTool, mcptest.Args("echo", "")).Error == ""
	})
}

func TestCallTimeout(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.open().Close()
	w.flags = []string{"--call-timeout", "50ms"}
	c := w.open()
	c.Refused("hold", "never", "timed out", "unknown")
	w.server.Await(jsonrpc.Cancelled, 1)
	c.WantNothingMore()
}

func TestNoiseGoesToStderr(t *testing.T) {
	const banner = "[info] listening\n" + `{"level":"info","method":"GET","error":"none"}`
	w := newWorld(t, mock.Script{Banner: banner})
	c := w.open()
	testkit.Equal(t, c.Call("stderr", ""), "flooded")
	testkit.Eventually(t, "the noise has reached stderr", func() bool {
		return strings.Contains(c.Stderr(), banner) && len(c.Stderr()) > 1<<20
	})
	c.WantNothingMore()
}

func TestAnswersOwedAtTheEndOfInputArrive(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.warm()
	c.Call("echo", "")
	id := c.Begin(jsonrpc.CallTool, mcptest.Args("echo", "last"))
	testkit.Equal(t, c.Close(), 0)
	testkit.Equal(t, mcptest.Text(c.Reply(id)), "last")
}

func TestClientThatStopsReadingDoesNotKeepTheServer(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	cmd, c := w.command(), mcptest.Client{Modern: true, Capabilities: "{}"}
	cmd.Stdin = strings.NewReader(jsonrpc.NewRequest("1", jsonrpc.CallTool, c.Params(mcptest.Args("echo", strings.Repeat("x", 4<<20)))))
	if _, err := cmd.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	testkit.Equal(t, cmd.Run(), nil)
	w.wantStarts(1)
	w.server.AwaitGone()
}

func TestMessageOverTheLimitIsRefused(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.start()
	c.Send(strings.Repeat("x", jsonrpc.MaxMessage+1))
	mcptest.WantError(t, c.Reply("null"), "64 MiB")
	testkit.Equal(t, c.Close(), 1)
}

func TestClaudeCodesDenyRuleHolds(t *testing.T) {
	w := newWorld(t, mock.Script{})
	open := func(name string) *mcptest.Client {
		c := w.start()
		c.Name = name
		c.Open()
		return c
	}
	open("claude-code").Close()
	command, _ := json.Marshal(w.server.Command)
	w.home.Write(t, ".claude/settings.json", `{"deniedMcpServers":[{"serverCommand":`+string(command)+`}]}`)
	open("claude-code").Refused("echo", "", "deniedMcpServers")
	w.wantStarts(1)
	testkit.Equal(t, open("another client").Call("echo", "hi"), "hi")
}

func TestServerThatStopsReadingDoesNotDeafenTheWrapper(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.warm()
	deaf := c.Begin(jsonrpc.CallTool, mcptest.Args("deaf", "never"))
	testkit.Eventually(t, "the server is deaf", func() bool {
		return slices.ContainsFunc(w.server.Events(jsonrpc.CallTool), func(e mcptest.Event) bool { return strings.Contains(e.Text, "deaf") })
	})
	c.Cancel(deaf)
	c.Cancel(c.Begin(jsonrpc.CallTool, mcptest.Args("echo", strings.Repeat("x", 2<<20))))
	c.Result(jsonrpc.Ping, "")
	testkit.Equal(t, c.Close(), 0)
	w.server.AwaitGone()
}
