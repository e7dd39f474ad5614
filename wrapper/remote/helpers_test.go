package remote_test

import (
	"os/exec"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/jsonrpc"
)

const call = jsonrpc.CallTool

// bridge is an entry that runs `lazymcp run --url` in front of a server.
type bridge struct {
	*webtest.Server
	t    *testing.T
	home testkit.Home
	url  string
	args []string
	env  []string
}

func newBridge(t *testing.T, kind webtest.Kind, args ...string) *bridge {
	t.Parallel()
	server := webtest.New(t, kind)
	if kind == webtest.SSE {
		args = append(args, "--protocol", "sse")
	}
	return &bridge{Server: server, t: t, home: testkit.NewHome(t), url: server.URL + "/mcp", args: args}
}

func (b *bridge) command(args ...string) *exec.Cmd {
	cmd := b.home.Command(testkit.Program(b.t, "cmd/lazymcp"), "run", "--name", "web", "--url", b.url)
	cmd.Args, cmd.Env = append(append(cmd.Args, b.args...), args...), append(cmd.Env, b.env...)
	return cmd
}

func (b *bridge) start() *mcptest.Client { return mcptest.Start(b.t, b.command()) }

// open starts a session and asks a client's opening questions.
func (b *bridge) open() *mcptest.Client {
	c := b.start()
	c.Open()
	c.Tools()
	return c
}

func eachKind(t *testing.T, test func(*testing.T, *bridge), kinds ...webtest.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, newBridge(t, kind)) })
	}
}

func echoes(t *testing.T, c *mcptest.Client) {
	t.Helper()
	testkit.Equal(t, c.Call("echo", "hello"), "hello")
}
