package dev_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

const restart = "restart_dev_server"

func start(t *testing.T, script mock.Script, flags ...string) (*mcptest.Client, *mcptest.Mock) {
	t.Parallel()
	home := testkit.NewHome(t)
	server := mcptest.NewMock(t, home, script)
	return mcptest.Start(t, home.Command(testkit.Program(t, "cmd/lazymcp"), slices.Concat([]string{"dev"}, flags, []string{"--"}, server.Command)...)), server
}

func wantFailure(t *testing.T, c *mcptest.Client, want string) string {
	t.Helper()
	reply := c.Request(jsonrpc.CallTool, mcptest.Args(restart, ""))
	if !gjson.Get(reply.Result, "isError").Bool() || !strings.Contains(mcptest.Text(reply), want) {
		t.Fatalf("want isError with %q, got %s", want, reply.Line)
	}
	return mcptest.Text(reply)
}

func TestRestartSwapsTheProcessAndReportsTheChanges(t *testing.T) {
	t.Parallel()
	for name, modern := range map[string]bool{"old": false, "new": true} {
		t.Run(name, func(t *testing.T) {
			c, server := start(t, mock.Script{Modern: modern, Capabilities: `{"tools":{}}`, PageSize: 1, Tools: []string{mock.Tool("a"), mock.Tool("b")}})
			testkit.Equal(t, gjson.Get(c.Open(), "capabilities.@values.#.listChanged").Raw, "[true,true,true]")
			c.WantTools("a " + restart + " b")
			testkit.Equal(t, gjson.Get(c.Result(jsonrpc.ListTemplates, ""), "resourceTemplates").Raw, "[]")
			if modern {
				c.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`)
				c.Next(jsonrpc.Acknowledged)
				c.Begin(jsonrpc.Listen, `"notifications":{"resourceSubscriptions":["mock://a"]}`)
				c.Next(jsonrpc.Acknowledged)
			} else {
				c.Result(jsonrpc.SetLevel, `"level":"notice"`)
				c.Result(jsonrpc.Subscribe, `"uri":"mock://a"`)
			}
			before := c.Call("pid", "")

			server.Set(mock.Script{Modern: modern, Tools: []string{`{"name":"b","description":"new"}`, mock.Tool("c")}})
			testkit.Equal(t, c.Call(restart, ""), "The server was restarted.\nTools added: c\nTools removed: a\nTools changed: b")
			for _, notification := range []string{jsonrpc.ToolsChanged, jsonrpc.PromptsChanged, jsonrpc.ResourcesChanged} {
				c.Next(notification)
			}
			testkit.Equal(t, c.Call("pid", "") != before, true)
			server.Await("eof", 1)
			c.Call("touch", "mock://a")
			c.Next(jsonrpc.ResourceUpdated)
			if !modern {
				testkit.Equal(t, c.Call("level", ""), "notice")
				testkit.Equal(t, len(server.Events(jsonrpc.Subscribe)), 2)
				greetings := server.Events(jsonrpc.Initialize)
				testkit.Equal(t, greetings[1].Message.Params, greetings[0].Message.Params)
			}
			c.WantTools("b c " + restart)
			c.WantNothingMore()
			server.AwaitGone()
		})
	}
}

func TestOldProcessServesDuringARestartAndFinishesItsCalls(t *testing.T) {
	c, server := start(t, mock.Script{}, "--restart-timeout-ms", "60000")
	c.Open()
	before := c.Call("pid", "")
	endless := c.Begin(jsonrpc.CallTool, mcptest.Args("hold", "never"))
	server.Set(mock.Script{Gate: "start"})
	first, second := c.Begin(jsonrpc.CallTool, mcptest.Args(restart, "")), c.Begin(jsonrpc.CallTool, mcptest.Args(restart, ""))
	server.Await("start", 2)
	testkit.Equal(t, c.Call("pid", ""), before)

	server.Open("start")
	for _, id := range []string{first, second} {
		testkit.Equal(t, mcptest.Text(c.Reply(id)), "The server was restarted.\nIts tools are the same.")
	}
	mcptest.WantError(t, c.Reply(endless), "retry")
	server.Await("eof", 2)
	testkit.Equal(t, server.Starts(), 3)
}

func TestFailedRestartLeavesTheOldProcess(t *testing.T) {
	c, server := start(t, mock.Script{}, "--stderr-tail-lines", "2")
	c.Open()
	testkit.Equal(t, c.Call("count", ""), "1")
	server.Set(mock.Script{Fail: "too early\nSyntaxError\n  at line 3"})
	testkit.Lacks(t, wantFailure(t, c, "SyntaxError\n  at line 3"), "too early")
	testkit.Equal(t, c.Call("count", ""), "2")
	c.WantNothingMore()
}

func TestRestartTimesOut(t *testing.T) {
	c, server := start(t, mock.Script{Hang: true}, "--restart-timeout-ms", "100")
	c.Open()
	wantFailure(t, c, "100ms")
	server.AwaitGone()
}

func TestCrashWaitsForTheAuthor(t *testing.T) {
	c, server := start(t, mock.Script{}, "--tool-name", "again")
	c.Open()
	c.Refused("crash", "", "again tool", "exit status 7")
	c.Refused("echo", "", "again tool")
	c.WantTools("again")
	testkit.Equal(t, server.Starts(), 1)
	c.Call("again", "")
	testkit.Equal(t, c.Call("echo", "back"), "back")
}

func TestSessionOpensWhenTheFirstStartFails(t *testing.T) {
	c, server := start(t, mock.Script{Fail: "SyntaxError"})
	testkit.Contains(t, gjson.Get(c.Open(), "instructions").Str, "SyntaxError")
	c.WantTools(restart)
	wantFailure(t, c, "SyntaxError")
	server.Set(mock.Script{})
	testkit.Equal(t, c.Call(restart, ""), "The server was restarted.\nTools added: echo")
	testkit.Equal(t, c.Call("echo", "fixed"), "fixed")
}

func TestClashIsReported(t *testing.T) {
	c, _ := start(t, mock.Script{PageSize: 1, Tools: []string{mock.Tool("a"), mock.Tool(restart)}})
	c.Open()
	c.WantTools("a " + restart)
	testkit.Eventually(t, "stderr names the clash", func() bool { return strings.Contains(c.Stderr(), "--tool-name") })
}

func TestServerThatCannotListItsToolsIsNotSwappedIn(t *testing.T) {
	c, server := start(t, mock.Script{ListError: jsonrpc.CodeInternal})
	c.Open()
	c.WantTools(restart)
	wantFailure(t, c, "failed to list its tools")
	server.Set(mock.Script{})
	c.Call(restart, "")
	c.WantTools("echo " + restart)
}
