package daemon_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/status"
)

func TestSessionsThatWakeTogetherShareOneProcess(t *testing.T) {
	bothEras(t, func(w *world) {
		sessions := make([]*mcptest.Client, 8)
		var opening sync.WaitGroup
		for i := range sessions {
			opening.Go(func() {
				sessions[i] = w.open()
				sessions[i].Call("echo", "")
			})
		}
		opening.Wait()
		testkit.Equal(w, w.server.Starts(), 1)

		daemon := w.daemonPID()
		for _, c := range sessions[:7] {
			c.Close() // which returns only if the daemon holds none of its pipes
		}
		testkit.Equal(w, pid(sessions[7]), w.server.Events("start")[0].PID)
		sessions[7].Close()
		w.server.AwaitGone()
		testkit.Eventually(w, "the unused daemon exits", func() bool { return !process.Alive(daemon) })

		w.open()
		w.status("a sleeping session and no daemon", func(r status.Report) bool {
			return r.Daemon == nil && len(r.Servers) == 1 && r.Servers[0].State == "asleep"
		})
	})
}

func TestOnlyMatchingSessionsShare(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a := w.open("TOKEN=a", "CLAUDE_CODE_MESSAGING_TOKEN=first")
	testkit.Equal(t, pid(w.open("TOKEN=a", "CLAUDE_CODE_MESSAGING_TOKEN=second")), pid(a))
	testkit.Equal(t, a.Call("env", "CLAUDE_CODE_MESSAGING_TOKEN"), "")

	testkit.Equal(t, w.open("TOKEN=b").Call("env", "TOKEN"), "b")
	w.status("why", func(r status.Report) bool {
		return len(r.Servers) == 2 && r.Servers[0].Sessions == 2 && strings.Contains(r.Servers[1].NotShared, "--ignore-env TOKEN")
	})
	testkit.Equal(t, w.open().Call("env", "TOKEN"), "") // nothing comes from the session that started the daemon

	for _, flag := range []string{"--any-dir=false", "--any-dir"} {
		var pids [2]int
		for i, project := range []string{"one", "two"} {
			cmd := w.command(flag)
			cmd.Dir = filepath.Dir(w.home.Write(t, project+"/file", ""))
			pids[i] = pid(connect(t, cmd))
		}
		testkit.Equal(t, pids[0] == pids[1], flag == "--any-dir")
	}
}

func TestClientsThatDifferOnlyInInitializeDoNotShare(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a, b := w.open(), mcptest.Start(t, w.command())
	first := pid(a)
	b.Name, b.Modern = "another", true
	mcptest.WantError(t, b.Request(jsonrpc.Discover, ""))
	b.Capabilities = `{"sampling":{}}`
	b.Initialize()
	testkit.Equal(t, pid(b) != first, true)
}

func TestQuestionsAndLogsGoOnlyToACertainOwner(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a, b := w.pair()
	a.Answer("elicitation/create", `{"by":"a"}`)
	testkit.Equal(t, a.Call("ask", "elicitation/create"), `{"by":"a"}`)
	a.Call("log", "a's business")
	a.Next(jsonrpc.LogMessage)

	held := b.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
	w.server.Await(jsonrpc.CallTool, 5)
	testkit.Equal(t, strings.Contains(a.Call("ask", "elicitation/create"), "not certain"), true)
	a.Call("log", "whose is this?")

	// The server may still be at work on a cancelled call, and asking on its behalf.
	b.Cancel(held)
	w.server.Await(jsonrpc.Cancelled, 1)
	testkit.Equal(t, strings.Contains(a.Call("ask", "elicitation/create"), "not certain"), true)
	a.WantNothingMore()
	b.WantNothingMore()
}

func TestServerThatAsksForRootsAtItsStartIsNotShared(t *testing.T) {
	w := newWorld(t, mock.Script{AskRoots: true})
	var sessions sync.WaitGroup
	for _, project := range []string{"a", "b", "c", "d"} {
		sessions.Go(func() {
			c := mcptest.Start(t, w.command())
			c.Answer(jsonrpc.ListRoots, `{"roots":"`+project+`"}`)
			c.Open()
			c.Tools()
			var roots string
			testkit.Eventually(t, "the server has roots", func() bool { roots = c.Call("roots", ""); return strings.Contains(roots, `"roots"`) })
			testkit.Equal(t, roots, `{"roots":"`+project+`"}`)
		})
	}
	sessions.Wait()
}

func TestServerThatAsksForRootsLaterStopsBeingShared(t *testing.T) {
	bothEras(t, func(w *world) {
		a, b := w.pair()
		shared := pid(a)
		if a.Modern {
			a.Result(jsonrpc.CallTool, mcptest.Args("input", jsonrpc.ListRoots))
		} else {
			a.Answer(jsonrpc.ListRoots, `{"roots":[]}`)
			testkit.Equal(w, a.Call("ask", jsonrpc.ListRoots), `{"roots":[]}`)
		}
		testkit.Eventually(w, "the other session has left", func() bool { return strings.Contains(mcptest.Log(w.home, "srv"), "not shared") })
		testkit.Equal(w, pid(a), shared)
		testkit.Equal(w, pid(b) != shared, true)
		testkit.Equal(w, pid(w.open()) != shared, true)
		w.lazymcp(0, "asks for roots", "status")
	})
}

func TestSubscriptionsLevelsAndTasksStayApart(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a, b := w.pair()
	a.Result(jsonrpc.Subscribe, `"uri":"mock://a"`)
	a.Result(jsonrpc.Subscribe, `"uri":"mock://both"`)
	b.Result(jsonrpc.Subscribe, `"uri":"mock://both"`)
	a.Result(jsonrpc.Unsubscribe, `"uri":"mock://both"`)
	testkit.Equal(t, len(w.server.Events(jsonrpc.Unsubscribe)), 0)
	a.Call("touch", "mock://both")
	a.Call("touch", "mock://ab")
	b.Call("touch", "mock://a")
	testkit.Equal(t, a.Next(jsonrpc.ResourceUpdated).Param("uri").Str, "mock://a")
	testkit.Equal(t, b.Next(jsonrpc.ResourceUpdated).Param("uri").Str, "mock://both")

	a.Result(jsonrpc.SetLevel, `"level":"debug"`)
	b.Result(jsonrpc.SetLevel, `"level":"error"`)
	testkit.Equal(t, a.Call("level", ""), "debug")
	b.Call("log", "below b's level")

	a.Result(jsonrpc.CallTool, `"name":"task","task":{}`)
	b.Result(jsonrpc.CallTool, `"name":"task","task":{}`)
	testkit.Equal(t, gjson.Get(b.Result(jsonrpc.ListTasks, ""), "tasks.#.taskId").Raw, `["t2"]`)
	mcptest.WantError(t, b.Request(jsonrpc.TaskResult, `"taskId":"t1"`), "not found")
	a.Result(jsonrpc.TaskResult, `"taskId":"t1"`)

	a.WantNothingMore()
	testkit.Equal(t, w.server.Await(jsonrpc.Unsubscribe, 1)[0].Message.Param("uri").Str, "mock://a")
	b.WantNothingMore()
}

func TestListenStreamsStayApart(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	a, b := w.pair()
	watching := a.Begin(jsonrpc.Listen, `"notifications":{"resourceSubscriptions":["mock://a"]}`)
	testkit.Equal(t, a.Next(jsonrpc.Acknowledged).Param(jsonrpc.MetaSubscription).Raw, watching)
	b.Call("touch", "mock://a")
	testkit.Equal(t, a.Next(jsonrpc.ResourceUpdated).Param(jsonrpc.MetaSubscription).Raw, watching)
	a.Cancel(watching)

	streams := map[*mcptest.Client]string{}
	for _, c := range []*mcptest.Client{a, b} {
		streams[c] = c.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true}`)
		c.Next(jsonrpc.Acknowledged)
	}
	a.Call("grow", "more")
	for c, stream := range streams {
		testkit.Equal(t, c.Next(jsonrpc.ToolsChanged).Param(jsonrpc.MetaSubscription).Raw, stream)
	}
	b.Call("echo", "")
	a.WantNothingMore()
	b.WantNothingMore()
}

func TestUsedProcessIsNotRecordedForAnotherClient(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a := w.open()
	a.Call("grow", "a's own")
	for _, want := range []string{"echo a's own", "echo"} {
		b := mcptest.Start(t, w.command())
		b.Name = "another"
		b.Open()
		b.WantTools(want)
		a.Close()
		b.Close()
		w.server.AwaitGone()
	}
}

func TestKilledDaemon(t *testing.T) {
	bothEras(t, func(w *world) {
		a, b := w.pair()
		first := pid(a)
		open := a.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
		w.server.Await(jsonrpc.CallTool, 4)
		kill(w, w.daemonPID())
		mcptest.WantError(w, a.Reply(open), "unknown", "daemon")
		w.server.AwaitGone()
		testkit.Eventually(w, "both have noticed", func() bool { return strings.Count(mcptest.Log(w.home, "srv"), "] lost") == 2 })
		testkit.Equal(w, pid(a), pid(b))
		testkit.Equal(w, pid(a) != first, true)
	})
}

func TestSessionThatStallsAndFloodsHarmsNoOther(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	good := w.open()
	first := pid(good)

	bad := w.command()
	stdin, _ := bad.StdinPipe()
	_, _ = bad.StdoutPipe() // never read
	testkit.Equal(t, bad.Start(), nil)
	t.Cleanup(func() { _, _ = bad.Process.Kill(), bad.Wait() })
	c := mcptest.Client{Modern: true, Name: "test", Capabilities: "{}"}
	for i := range 2000 {
		members := mcptest.Args("hold", "never")
		if i < 8 {
			members = mcptest.Args("echo", strings.Repeat("x", 1<<20))
		}
		_, err := stdin.Write([]byte(jsonrpc.NewRequest(jsonrpc.Quote(string(rune('A'+i))), jsonrpc.CallTool, c.Params(members))))
		testkit.Equal(t, err, nil)
	}
	w.server.Await(jsonrpc.CallTool, 200)
	testkit.Equal(t, pid(good), first)
	testkit.Equal(t, w.server.Starts(), 1)
	testkit.Equal(t, len(w.server.Events(jsonrpc.CallTool)) < 300, true)
}

func TestOnlyTheUserCanReachTheSocket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the profile's access list does this")
	}
	w := newWorld(t, mock.Script{})
	w.pair()
	socket := w.status("a daemon", func(r status.Report) bool { return r.Daemon != nil }).Daemon.Socket
	for _, path := range []string{socket, filepath.Dir(socket)} {
		info, err := os.Stat(path)
		testkit.Equal(t, err, nil)
		testkit.Equal(t, info.Mode().Perm()&0o077, 0)
	}
}

func TestJoinWithoutALaunchIsRefused(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.pair()
	c, err := net.Dial("unix", daemon.Find(state.In(string(w.home))))
	testkit.Equal(t, err, nil)
	defer func() { _ = c.Close() }()
	_, err = io.WriteString(c, `{"op":"join"}`+"\n")
	testkit.Equal(t, err, nil)
	answer, _ := io.ReadAll(c)
	testkit.Contains(t, string(answer), "does not know the request")
}

func TestTerminatedDaemonEndsInOrder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no such signal")
	}
	w := newWorld(t, mock.Script{})
	w.pair()
	running := w.status("a daemon", func(r status.Report) bool { return r.Daemon != nil }).Daemon
	p, err := os.FindProcess(running.PID)
	testkit.Equal(t, errors.Join(err, p.Signal(syscall.SIGTERM)), nil)
	w.server.AwaitGone()
	_, err = os.Stat(running.Socket)
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestDaemonOutlivesAWrapperThatLeftBeforeItListened(t *testing.T) {
	w := newWorld(t, mock.Script{})
	gone, stdout, err := os.Pipe()
	testkit.Equal(t, errors.Join(err, gone.Close()), nil)
	socket := w.home.Path("d.sock")
	cmd := w.home.Command(testkit.Program(w, "cmd/lazymcp-run"), daemon.Argument, socket)
	cmd.Stdout = stdout
	testkit.Equal(t, errors.Join(cmd.Start(), stdout.Close()), nil)
	testkit.Eventually(t, "the daemon has taken the request to stop", func() bool {
		_, err := daemon.Stop(socket)
		return err == nil
	})
	testkit.Equal(t, cmd.Wait(), nil)
}

func TestStatusCountsPrivateServersWithNoDaemon(t *testing.T) {
	w := newWorld(t, mock.Script{})
	testkit.Equal(t, strings.Join(strings.Fields(w.lazymcp(0, "", "status", "--format", "json")), ""), `{"daemon":null,"servers":[],"saved_bytes":0}`)
	connect(t, w.command("--policy", "keep")).Close()
	awake, asleep := connect(t, w.command("--policy", "keep")), connect(t, w.command("--policy", "keep"))
	server := pid(awake)
	mcptest.WantError(t, awake.Request("x/absent", ""))

	r := w.status("both sessions", func(r status.Report) bool { return len(r.Servers) == 2 && r.Servers[0].Calls == 2 })
	s := r.Servers[0]
	testkit.Equal(t, s.State+" "+s.LastMethod+" "+s.LastError, "awake x/absent x/absent failed with code -32601")
	testkit.Equal(t, s.PID == server && s.MemoryBytes > 0 && s.Errors == 1 && s.AvgLatencyMS > 0, true)
	testkit.Equal(t, r.Daemon == nil && r.Servers[1].State == "asleep" && r.SavedBytes > 0, true)
	w.lazymcp(0, "asleep", "status")

	kill(t, asleep.Cmd.Process.Pid)
	w.status("only the live session", func(r status.Report) bool { return len(r.Servers) == 1 })
}

func TestCrashShowsStderrOnlyToASoleCaller(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a, b := w.pair()
	open := b.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
	w.server.Await(jsonrpc.CallTool, 3)
	a.Refused("crash", "a's business", "exit status 7", "lazymcp logs")
	testkit.Equal(t, strings.Contains(b.Reply(open).Line, "business"), false)
}

func TestSessionsLevelDoesNotSilenceALaterOne(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a := w.open()
	a.Result(jsonrpc.SetLevel, `"level":"error"`)
	testkit.Equal(t, a.Call("level", ""), "error")
	b := w.open()
	testkit.Equal(t, b.Call("level", ""), "debug")
	b.Close()
	testkit.Eventually(t, "the level is a's again", func() bool { return a.Call("level", "") == "error" })
}

func TestFinishedTaskLeavesNoDoubt(t *testing.T) {
	w := newWorld(t, mock.Script{})
	a, b := w.pair()
	a.Result(jsonrpc.CallTool, `"name":"task","task":{}`)
	a.Result(jsonrpc.TaskResult, `"taskId":"t1"`)
	b.Answer("elicitation/create", `{"by":"b"}`)
	testkit.Equal(t, b.Call("ask", "elicitation/create"), `{"by":"b"}`)
}
