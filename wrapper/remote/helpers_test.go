package remote_test

import (
	"fmt"
	"os/exec"
	"strings"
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
	equal(t, c.Call("echo", "hello"), "hello")
}

// onlyAnswer checks that nothing came besides the answers that were taken.
func onlyAnswer(t *testing.T, c *mcptest.Client) {
	t.Helper()
	c.Close()
	if rest := c.Unread(); len(rest) > 0 {
		t.Fatalf("the client also got %v", rest)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.500v, want %.500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("want %q in:\n%s", want, got)
	}
}

func lacks(t *testing.T, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Fatalf("%q is in:\n%s", unwanted, got)
	}
}
