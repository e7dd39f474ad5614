package wrapper_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
)

func TestIdleServerStopsAndWakesAgain(t *testing.T) {
	bothEras(t, mock.Script{}, quickIdle, func(w *world) {
		c := w.warm()
		first := w.pid(c)
		w.awaitAsleep()
		starts := w.server.Starts()
		c.WantTools("echo")
		w.wantStarts(starts)
		testkit.Equal(w, w.pid(c) != first, true)
		c.WantNothingMore()
	})
}

func TestKeptServerStopsOnlyWithItsSession(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--idle-timeout", "20ms")
	c := w.open()
	testkit.Equal(t, c.Call("count", ""), "1")
	w.outlastIdle()
	testkit.Equal(t, c.Call("count", ""), "2")
	pid := w.pid(c)
	testkit.Equal(t, c.Close(), 0)
	testkit.Equal(t, process.Alive(pid), false)
}

func TestOutstandingWorkIsNotIdleness(t *testing.T) {
	t.Parallel()
	call := func(c *mcptest.Client, tool, text string) string {
		return c.Begin(jsonrpc.CallTool, mcptest.Args(tool, text))
	}
	for _, test := range []struct {
		name   string
		modern bool
		begin  func(*world, *mcptest.Client) (finish func())
	}{
		{"a slow call", false, func(w *world, c *mcptest.Client) func() {
			id := call(c, "hold", "gate")
			return func() { w.server.Open("gate"); c.Reply(id) }
		}},
		{"a question whose call was cancelled", false, func(_ *world, c *mcptest.Client) func() {
			id := call(c, "ask", "elicitation/create")
			question := c.Next("elicitation/create")
			c.Cancel(id)
			return func() { c.Send(jsonrpc.NewResult(question.ID, "{}")) }
		}},
		{"a subscription", false, func(_ *world, c *mcptest.Client) func() {
			c.Result(jsonrpc.Subscribe, `"uri":"mock://a"`)
			return func() { c.Result(jsonrpc.Unsubscribe, `"uri":"mock://a"`) }
		}},
		{"a listen to a resource", true, func(_ *world, c *mcptest.Client) func() {
			id := c.Begin(jsonrpc.Listen, `"notifications":{"resourceSubscriptions":["mock://a"]}`)
			c.Next(jsonrpc.Acknowledged)
			return func() { c.Cancel(id) }
		}},
		{"a task whose result is not fetched", false, func(_ *world, c *mcptest.Client) func() {
			c.Result(jsonrpc.CallTool, `"name":"task","task":{}`)
			c.Result(jsonrpc.GetTask, `"taskId":"t1"`)
			return func() { c.Result(jsonrpc.TaskResult, `"taskId":"t1"`) }
		}},
		{"a task of the new protocol", true, func(_ *world, c *mcptest.Client) func() {
			c.Result(jsonrpc.CallTool, `"name":"task"`)
			return func() { c.Result(jsonrpc.GetTask, `"taskId":"t1"`) }
		}},
		{"input_required", true, func(_ *world, c *mcptest.Client) func() {
			state := gjson.Get(c.Result(jsonrpc.CallTool, mcptest.Args("input", "elicitation/create")), "requestState").Raw
			return func() { c.Result(jsonrpc.CallTool, `"name":"input","inputResponses":{"q":{}},"requestState":`+state) }
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, mock.Script{Modern: test.modern}, quickIdle...)
			finish := test.begin(w, w.warm())
			w.outlastIdle()
			starts := w.server.Await("start", 2)
			testkit.Equal(t, process.Alive(starts[len(starts)-1].PID), true)
			finish()
			w.awaitAsleep()
			w.wantStarts(len(starts))
		})
	}
}

func TestServerWhoseListsChangedAfterACallIsKept(t *testing.T) {
	bothEras(t, mock.Script{}, []string{"--policy", "idle", "--idle-timeout", "50ms"}, func(w *world) {
		c := w.warm()
		// With no stream open, the new protocol announces nothing, and only the list shows it.
		hold := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "gate"))
		c.Call("grow", "more")
		c.WantTools("echo more")
		w.server.Open("gate")
		c.Reply(hold)
		w.outlastIdle()
		c.WantTools("echo more")
		w.wantLog("kept")
	})
}

func TestCallDuringTheIdleStopWaitsForTheNextProcess(t *testing.T) {
	w := newWorld(t, mock.Script{}, quickIdle...)
	c := w.warm()
	w.server.Set(mock.Script{StopGate: "exit"})
	ends := len(w.server.Events("eof"))
	first := w.pid(c)
	w.server.Await("eof", ends+1)
	id := c.Begin(jsonrpc.CallTool, mcptest.Args("count", ""))
	c.Result(jsonrpc.Ping, "")
	w.server.Open("exit")
	testkit.Equal(t, mcptest.Text(c.Reply(id)), "1")
	testkit.Equal(t, process.Alive(first), false)
}
