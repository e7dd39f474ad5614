package gateway_test

import (
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestOneServersFailureLeavesTheOthersWorking(t *testing.T) {
	w := newWorld(t)
	w.mock("good", oldServer)
	broken, stuck := w.mock("broken", oldServer), w.mock("stuck", oldServer)
	crashing := w.mock("crashing", oldServer)
	c := w.open()
	testkit.Equal(t, c.Call("good__count", ""), "1")

	stuck.Set(mock.Script{Tools: allTools, Gate: "go"})
	waiting := c.Begin("tools/call", mcptest.Args("stuck__echo", "at last"))
	broken.Set(mock.Script{Fail: "no database"})
	c.Refused("broken__echo", "", "broken", "failed to start", "no database")
	c.Refused("crashing__crash", "last words", "outcome of this tools/call is unknown", "last words")
	testkit.Equal(t, len(crashing.Events("tools/call")), 1)
	testkit.Equal(t, c.Call("crashing__count", ""), "1")
	testkit.Equal(t, c.Call("good__count", ""), "2")
	testkit.Equal(t, len(c.Tools()), 4*len(allTools))
	stuck.Open("go")
	testkit.Equal(t, mcptest.Text(c.Reply(waiting)), "at last")

	testkit.Equal(t, c.Stderr(), "")
	testkit.Contains(t, mcptest.Log(w.home, "crashing"), "stderr: last words")
}

func TestAServerThatStopsReadingOrFloodsBlocksNoOther(t *testing.T) {
	w := newWorld(t)
	w.mock("good", oldServer)
	deaf, loud := w.mock("deaf", oldServer), w.mock("loud", oldServer)
	c := w.open()
	c.Call("good__echo", "")
	owed := []string{c.Begin("tools/call", mcptest.Args("deaf__deaf", "go"))}
	deaf.Await("tools/call", 1)
	for _, size := range []int{1, 40 << 10, 40 << 10, 1 << 20, 1} {
		owed = append(owed, c.Begin("tools/call", mcptest.Args("deaf__echo", strings.Repeat("x", size))))
	}
	testkit.Equal(t, c.Call("good__echo", "heard"), "heard")
	at(t, c.Result("prompts/list", ""), "prompts.#", "3")
	deaf.Open("go")
	for _, id := range owed {
		testkit.Equal(t, c.Reply(id).Error, "")
	}

	flood := c.Begin("tools/call", mcptest.Args("loud__flood", "enough"))
	c.Next(jsonrpc.LogMessage)
	testkit.Equal(t, c.Call("good__echo", "heard"), "heard")
	loud.Open("enough")
	c.Reply(flood)
}

func TestTimeoutAndIdleStop(t *testing.T) {
	w := newWorld(t)
	hasty := w.mock("hasty", oldServer, `"timeoutSeconds":0.1`)
	idle := w.mock("idle", oldServer, `"stateless":true`, `"idleSeconds":0.02`)
	kept := w.mock("kept", oldServer, `"stateless":true`)
	c := w.open()
	c.Call("kept__count", "")
	c.Refused("hasty__hold", "never", "timed out after 100ms")
	hasty.Await(jsonrpc.Cancelled, 1)
	for range 2 {
		testkit.Equal(t, c.Call("idle__count", ""), "1")
		idle.AwaitGone()
	}
	c.Tools()
	c.Result("resources/list", "")
	testkit.Equal(t, idle.Starts(), 3)
	testkit.Equal(t, c.Call("kept__count", ""), "2")

	testkit.Equal(t, c.Cmd.Process.Kill(), nil)
	kept.AwaitGone()
}

func TestClaudeCodesDenyRulesReachBehindTheGateway(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", mock.Script{})
	w.run("snapshot")
	w.home.Write(t, ".claude/settings.json", `{"deniedMcpServers":[{"serverCommand":`+encode(a.Command)+`}]}`)
	c := mcptest.Start(t, w.command("serve"))
	c.Name = "claude-code"
	c.Open()
	c.Refused("a__echo", "", "denied by")
	testkit.Equal(t, a.Starts(), 1)
}
