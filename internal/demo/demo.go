package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"lazymcp/internal/procs"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
)

var (
	//go:embed samples/codex.toml
	codexSample string
	//go:embed samples/claude.json
	claudeSample string
	//go:embed samples/cursor.json
	cursorSample string
)

const cursorFile = ".cursor/mcp.json"

var samples = map[string]string{".codex/config.toml": codexSample, ".claude.json": claudeSample, cursorFile: cursorSample}

// demo is the main job, from a dry run to uninstall. It fails where it sees something wrong.
type demo struct {
	home    testkit.Home
	program string // lazymcp
	out     io.Writer
}

func (d demo) run(ctx context.Context) error {
	fmt.Fprintf(d.out, "This runs in %s, on sample configs. Your own are not read or changed.\n", d.home)
	for _, step := range []func() error{
		d.writeSamples,
		func() error { return d.lazymcp("setup", "--dry-run") },
		func() error { return d.lazymcp("setup", "--yes") },
		func() error { return d.twoSessions(ctx) },
		func() error { return d.lazymcp("setup", "status") },
		func() error { return d.lazymcp("setup", "uninstall", "--yes") },
		d.checkSamples,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	fmt.Fprintln(d.out, "\nEvery config has its original bytes again.")
	return nil
}

func (d demo) writeSamples() error {
	for name, text := range samples {
		if err := state.WriteFile(d.home.Path(name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

func (d demo) checkSamples() error {
	for name, text := range samples {
		if data, err := os.ReadFile(d.home.Path(name)); err != nil || string(data) != text {
			return errors.Join(fmt.Errorf("%s is not as it was", name), err)
		}
	}
	return nil
}

func (d demo) lazymcp(args ...string) error {
	line := "lazymcp " + strings.Join(args, " ")
	fmt.Fprintf(d.out, "\n$ %s\n", line)
	cmd := d.home.Command(d.program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR")), d.out, d.out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func (d demo) twoSessions(ctx context.Context) error {
	fmt.Fprintln(d.out, "\n# A client opens \"notes\". The first time, the server starts so that its answers can be recorded.")
	first, err := d.connect(ctx)
	if err != nil {
		return err
	}
	if err := first.Close(); err != nil {
		return err
	}

	fmt.Fprintln(d.out, "\n# From then on it is asleep until a tool is called.")
	second, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = second.Close() }()
	if second.state() != asleep {
		return errors.New("the second session started the server")
	}
	if _, err := second.call(ctx, "remember", map[string]string{"text": "buy milk"}); err != nil {
		return err
	}
	_, err = second.call(ctx, "recall", map[string]string{})
	return err
}

// client is a session with the "notes" entry.
type client struct {
	*mcp.ClientSession
	pid int
	out io.Writer
}

// connect runs the entry as it stands in the config, and lists its tools.
func (d demo) connect(ctx context.Context) (*client, error) {
	config, err := os.ReadFile(d.home.Path(cursorFile))
	if err != nil {
		return nil, err
	}
	entry := gjson.GetBytes(config, "mcpServers.notes")
	cmd := d.home.Command(entry.Get("command").Str)
	for _, arg := range entry.Get("args").Array() {
		cmd.Args = append(cmd.Args, arg.Str)
	}
	cmd.Stderr = os.Stderr
	start := time.Now()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "demo", Version: "1"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return nil, err
	}
	list, err := session.ListTools(ctx, nil)
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	c := &client{session, cmd.Process.Pid, d.out}
	c.show("list tools", strings.Join(names, ", "), time.Since(start))
	return c, nil
}

func (c *client) call(ctx context.Context, tool string, args map[string]string) (string, error) {
	start := time.Now()
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", fmt.Errorf("%s: %s", tool, text)
	}
	c.show("call "+tool, text, time.Since(start))
	return text, nil
}

const asleep, awake = "asleep", "awake"

// state goes by the process table, not by what the wrapper says.
func (c *client) state() string {
	if len(procs.Read().Tree(c.pid)) > 1 {
		return awake
	}
	return asleep
}

func (c *client) show(action, answer string, took time.Duration) {
	fmt.Fprintf(c.out, "  %-14s %-18s %5.1f ms   server %s\n", action, answer, took.Seconds()*1000, c.state())
}
