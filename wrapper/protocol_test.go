package wrapper_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// Both ways of running a server must pass for the server itself.
func privateAndShared(t *testing.T, script mock.Script, test func(*world)) {
	t.Parallel()
	for _, policy := range []string{"keep", "shared"} {
		t.Run(policy, func(t *testing.T) { test(newWorld(t, script, "--policy", policy)) })
	}
}

func TestOldServersAndTheProbe(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"", "invalid", "ignore", "die", "refuse-die"} {
		t.Run("probe="+probe, func(t *testing.T) {
			privateAndShared(t, mock.Script{Probe: probe}, func(w *world) {
				c := w.start()
				c.Modern = true
				id := c.Begin(jsonrpc.Discover, "")
				if probe == "ignore" {
					w.server.Await(jsonrpc.Discover, 1) // the client gives up and falls back
					c.Initialize()
					mcptest.WantError(w, c.Reply(id))
				} else {
					mcptest.WantError(w, c.Reply(id))
					c.Initialize()
				}
				c.WantTools("echo")
				c.WantNothingMore()
				w.server.AwaitGone()

				starts, probes := w.server.Starts(), len(w.server.Events(jsonrpc.Discover))
				c = w.open()
				w.wantStarts(starts)
				testkit.Equal(w, c.Call("echo", "hi"), "hi")
				w.wantStarts(starts + 1)
				if probe != "" && probe != "invalid" {
					testkit.Equal(w, len(w.server.Events(jsonrpc.Discover)), probes)
				}
			})
		})
	}
}

func TestProbeOfAThrowawayCopyIsRecorded(t *testing.T) {
	bothEras(t, mock.Script{}, nil, func(w *world) {
		for range 2 {
			c := w.start()
			c.Modern = true
			c.Request(jsonrpc.Discover, "")
			_ = c.Cmd.Process.Kill()
		}
		w.wantStarts(1)
	})
}

func TestServerThatSpeaksOnlyTheNewProtocol(t *testing.T) {
	privateAndShared(t, mock.Script{Modern: true, OnlyModern: true}, func(w *world) {
		testkit.Equal(w, w.warm().Call("echo", "hi"), "hi")

		skipsProbe := w.start()
		skipsProbe.Modern = true
		skipsProbe.WantTools("echo")
		testkit.Equal(w, skipsProbe.Call("echo", "hi"), "hi")

		old := w.start()
		mcptest.WantError(w, old.Request(jsonrpc.Initialize, old.Greeting()), "mock refuses")
	})
}

func TestServerThatChangedEraSaysToReconnect(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	c := w.warm()
	w.server.Set(mock.Script{})
	c.Refused("echo", "", "reconnect")
	testkit.Equal(t, w.open().Call("echo", "hi"), "hi")
}

func TestWakeRepeatsTheClientsOwnHandshake(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.open().Close()
	c := w.start()
	greeting := c.Greeting() + `,"x-future":[1.0]`
	c.Result(jsonrpc.Initialize, greeting)
	c.Send(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
	c.Result(jsonrpc.Ping, "")
	c.Result(jsonrpc.SetLevel, `"level":"warning"`)
	c.Send(jsonrpc.NewNotification(jsonrpc.RootsChanged, ""))
	c.Tools()
	w.wantStarts(1)

	testkit.Equal(t, c.Call("level", ""), "warning")
	testkit.Equal(t, w.server.Events(jsonrpc.Initialize)[1].Message.Params, "{"+greeting+"}")
	testkit.Equal(t, len(w.server.Events(jsonrpc.Initialized)), 2)
}

func TestAnyIDAndUnknownMethods(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		ids := []string{`0`, `-1`, `"100"`, `100`, `9007199254740993`, `9007199254740992`, `""`, `"a\"\u00e9"`, `1.5`}
		for _, id := range ids {
			c.Send(jsonrpc.NewRequest(id, "x/unknown", `{"id": `+id+`}`))
		}
		for _, id := range ids {
			testkit.Equal(w, c.Reply(id).Result, `{"got":{"id": `+id+`}}`)
		}
		c.Send(jsonrpc.NewNotification("notifications/x-unknown", `{"a":1}`))
		testkit.Equal(w, w.server.Await("notifications/x-unknown", 1)[0].Message.Params, `{"a":1}`)
	})
}

func TestCallbacksAndProgressPassWhileOtherCallsAreOpen(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		slow := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "gate"))
		for _, method := range []string{"sampling/createMessage", "elicitation/create", jsonrpc.ListRoots} {
			call := c.Begin(jsonrpc.CallTool, mcptest.Args("ask", method))
			c.Send(jsonrpc.NewResult(c.Next(method).ID, `{"for":"`+method+`"}`))
			testkit.Equal(w, mcptest.Text(c.Reply(call)), `{"for":"`+method+`"}`)
		}
		c.Result(jsonrpc.CallTool, mcptest.Args("progress", "x")+`,"_meta":{"progressToken":"mine"}`)
		for range 3 {
			testkit.Equal(w, c.Next(jsonrpc.Progress).Param("progressToken").Str, "mine")
		}
		c.Call("log", "a line")
		testkit.Equal(w, c.Next(jsonrpc.LogMessage).Param("data").Str, "a line")
		w.server.Open("gate")
		testkit.Equal(w, mcptest.Text(c.Reply(slow)), "gate")
		c.WantNothingMore()
	})
}

func TestCancellation(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		w.server.AwaitGone()
		w.server.Set(mock.Script{Gate: "start"})
		waiting := c.Begin(jsonrpc.CallTool, mcptest.Args("count", ""))
		c.Cancel(waiting)
		c.Result(jsonrpc.Ping, "")
		w.server.Open("start")
		testkit.Equal(w, c.Call("count", ""), "1") // the cancelled call never arrived

		kept, dropped := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "a")), c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "b"))
		c.Cancel(dropped)
		cancellation := w.server.Await(jsonrpc.Cancelled, 1)[0].Message
		testkit.Equal(w, cancellation.Param("requestId").Raw, w.server.Events(jsonrpc.CallTool)[2].Message.ID)
		w.server.Open("a")
		c.Reply(kept)
		c.WantNothingMore()
	})
}

func TestBatch(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		c.Send("[" + strings.ReplaceAll(strings.Join([]string{
			jsonrpc.NewRequest(`"a"`, jsonrpc.ListTools, ""),
			jsonrpc.NewNotification("notifications/x", ""),
			jsonrpc.NewRequest(`"b"`, jsonrpc.CallTool, "{"+mcptest.Args("echo", "hi")+"}"),
			jsonrpc.NewRequest(`"c"`, jsonrpc.Ping, ""),
		}, ","), "\n", "") + "]")
		reply := c.Take("batch", func(m jsonrpc.Message) bool { return m.Kind == jsonrpc.Batch }).Line
		testkit.Equal(w, gjson.Get(reply, "#").Int(), 3)
		testkit.Equal(w, gjson.Get(reply, `#(id=="b").result.content.0.text`).Str, "hi")
		c.WantNothingMore()
	})
}

func TestLargeMessagesInBothDirectionsAtOnce(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		texts := map[string]string{}
		for i, size := range []int{3 << 20, 70 << 10, 1 << 20, 5} {
			text := strings.Repeat(fmt.Sprint(i), size)
			texts[c.Begin(jsonrpc.CallTool, `"name":"echo","arguments":{"quiet":true,"text":"`+text+`"}`)] = text
		}
		for id, text := range texts {
			testkit.Equal(w, mcptest.Text(c.Reply(id)) == text, true)
		}
	})
}

func TestBadLinesFromTheClientGetErrors(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.warm()
	c.Send("this is not JSON")
	mcptest.WantError(t, c.Reply("null"), "not a JSON-RPC")
	c.Send(`{"id":77,"method":"ping"}`)
	mcptest.WantError(t, c.Reply("77"), "not a JSON-RPC")
	c.Send("\r")
	c.Send(`{"jsonrpc":"2.0","id":78,"method":"ping"}` + "\r")
	c.Reply("78")
	w.wantStarts(1)
}

func TestListenForListChangesSpansSleeps(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true}, quickIdle...)
	c := w.warm()
	stream := c.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true,"promptsListChanged":true}`)
	ack := c.Next(jsonrpc.Acknowledged)
	testkit.Equal(t, ack.Param(jsonrpc.MetaSubscription).Raw, stream)
	testkit.Equal(t, ack.Param("notifications").Raw, `{"toolsListChanged":true}`) // the server's prompts never change
	c.Tools()
	w.wantStarts(1)

	c.Call("echo", "")
	w.awaitAsleep()
	c.Call("grow", "more")
	testkit.Equal(t, c.Next(jsonrpc.ToolsChanged).Param(jsonrpc.MetaSubscription).Raw, stream)
	c.WantNothingMore()
}

func TestWakeWaitsForTheServerToSettle(t *testing.T) {
	w := newWorld(t, mock.Script{AskRoots: true, LateTool: 60e6})
	open := func() *mcptest.Client {
		c := w.start()
		c.Answer(jsonrpc.ListRoots, `{"roots":[]}`)
		c.Open()
		return c
	}
	c := open()
	c.Tools()
	c.Next(jsonrpc.ToolsChanged)
	c.WantTools("echo late")
	c.Close()

	c = open()
	c.WantTools("echo late")
	w.wantStarts(1)
	testkit.Equal(t, c.Call("roots", ""), `{"roots":[]}`)
	testkit.Equal(t, c.Call("late", "is there"), "is there")
	c.WantNothingMore()
}

func TestShortFirstSessionDoesNotSpoilTheCatalog(t *testing.T) {
	w := newWorld(t, mock.Script{LateGate: "late"})
	w.open().Close()

	c := w.open()
	c.Call("echo", "comes before the server has finished starting")
	w.server.Open("late")
	c.Next(jsonrpc.ToolsChanged)
	c.Close()

	w.server.Set(mock.Script{LateTool: 30e6})
	c = w.open()
	c.Call("echo", "waits, this time")
	c.Next(jsonrpc.ToolsChanged)
	c.Close()
	w.open().WantTools("echo late")
}

func TestListenNeedsNoProbe(t *testing.T) {
	w := newWorld(t, mock.Script{Modern: true})
	w.open().Close()
	c := w.start()
	c.Modern = true
	c.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true}`)
	c.Next(jsonrpc.Acknowledged)
	c.WantTools("echo")
	w.wantStarts(1)
}

func TestLateAnswerToACancelledCallIsNotTakenForAnother(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.warm()
	const cancelled, open = "9007199254740993", "9007199254740992"
	c.Send(jsonrpc.NewRequest(open, jsonrpc.CallTool, "{"+mcptest.Args("hold", "gate")+"}"))
	c.Send(jsonrpc.NewRequest(cancelled, jsonrpc.CallTool, "{"+mcptest.Args("ask", "elicitation/create")+"}"))
	question := c.Next("elicitation/create")
	c.Cancel(cancelled)
	c.Send(jsonrpc.NewResult(question.ID, "{}"))
	w.outlastIdle()
	w.server.Open("gate")
	testkit.Equal(t, mcptest.Text(c.Reply(open)), "gate")
	c.WantNothingMore()
}
