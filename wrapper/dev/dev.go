// Package dev adds a tool to a server under development that restarts it within the session.
package dev

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"lazymcp/internal/build"
	"lazymcp/internal/pipe"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// Options are the settings of `lazymcp dev`.
type Options struct {
	Tool      string
	Timeout   time.Duration // for a new process to be ready
	TailLines int           // of its stderr, when it is not
}

// Serve runs a server behind the restart tool, on this process's stdin and stdout.
func Serve(command []string, dir state.Dir, options Options) error {
	spec := wrapper.Here()
	spec.Command, spec.Args = command[0], command[1:]
	// The point is to run what is on disk now.
	spec.DisableCache, spec.ExactCommand, spec.StartupTimeout = true, true, options.Timeout

	o := &overlay{Options: options, stderr: os.Stderr}
	cfg := wrapper.Prepare(spec, dir, os.Stderr)
	local := wrapper.Local{Spec: cfg.Spec, State: dir, Stderr: os.Stderr, TailLines: options.TailLines}
	cfg.Connect, cfg.Overlay = func(wrapper.Start) (wrapper.Upstream, error) { return local.Start() }, o
	o.session = wrapper.NewSession(cfg, os.Stdout)
	wrapper.CloseOnSignal(o.session)
	return wrapper.Serve(o.session, pipe.Stdin(), os.Stdout)
}

type overlay struct {
	Options
	session *wrapper.Session
	stderr  io.Writer
	warning sync.Once
}

func (o *overlay) Advice() string {
	return "The server is not running. Fix the cause, then call the " + o.Tool + " tool."
}

func (o *overlay) Takes(m jsonrpc.Message) bool {
	return m.Method == jsonrpc.CallTool && m.Param("name").Str == o.Tool
}

func (o *overlay) Answer(m jsonrpc.Message) string {
	changes, err := o.session.Restart(o.Timeout)
	text := o.describe(changes)
	if err != nil {
		text = "The restart failed, and nothing was changed: " + err.Error()
	}
	return result(m, fmt.Sprintf(`"content":[{"type":"text","text":%s}],"isError":%t`, jsonrpc.Quote(text), err != nil))
}

// describe spells the changes out, because some clients do not list the tools again.
func (o *overlay) describe(changes wrapper.Changes) string {
	lines := []string{"The server was restarted."}
	if changes.Empty() {
		lines = append(lines, "Its tools are the same.")
	}
	for _, group := range []struct {
		verb  string
		names []string
	}{{"added", changes.Added}, {"removed", changes.Removed}, {"changed", changes.Changed}} {
		if len(group.names) > 0 {
			lines = append(lines, "Tools "+group.verb+": "+strings.Join(group.names, ", "))
		}
	}
	if slices.Contains(changes.Added, o.Tool) {
		lines = append(lines, o.clash())
	}
	return strings.Join(lines, "\n")
}

func (o *overlay) clash() string {
	return "The server has its own tool named " + o.Tool + ", which is hidden; choose another name with --tool-name."
}

func (o *overlay) Amend(request, reply jsonrpc.Message, down bool) string {
	// The session declares lists that the server may lack, or only gain with a restart.
	absent := down || gjson.Get(reply.Error, "code").Int() == jsonrpc.CodeMethodNotFound
	switch method := request.Method; {
	case method == jsonrpc.Initialize && down:
		reply = jsonrpc.Parse(result(request, `"protocolVersion":`+jsonrpc.Quote(request.Param("protocolVersion").Str)+
			`,"serverInfo":{"name":"lazymcp dev","version":`+jsonrpc.Quote(build.Version)+`},"instructions":`+
			jsonrpc.Quote(gjson.Get(reply.Error, "message").Str)))
	case wrapper.IsList(method) && absent, method == jsonrpc.ListTools && reply.Error != "" && request.Param("cursor").Str == "":
		// However broken the server is, the way to restart it stays listed.
		if !absent {
			go fmt.Fprintln(o.stderr, "lazymcp: the server failed to list its tools:", reply.Clone().Error)
		}
		reply = jsonrpc.Parse(result(request, `"`+wrapper.ItemsOf(method)+`":[]`))
	}
	switch {
	case reply.Error != "":
	case request.Method == jsonrpc.ListTools:
		return o.withTool(reply, request.Param("cursor").Str == "")
	case !wrapper.IsList(request.Method):
		line := strings.TrimSpace(reply.Line)
		for _, kind := range []string{"tools", "prompts", "resources"} {
			line, _ = sjson.SetRaw(line, "result.capabilities."+kind+".listChanged", "true")
		}
		return line + "\n"
	}
	return reply.Line
}

// withTool puts the restart tool on the first page, and keeps its name off all of them.
func (o *overlay) withTool(page jsonrpc.Message, first bool) string {
	description := "Restart the MCP server under development so that it runs the code as it is now, and report " +
		"which tools changed. If the new code fails to start, the running server stays."
	var tools []string
	own := gjson.Get(page.Result, "tools").Array()
	for _, tool := range own {
		if tool.Get("name").Str != o.Tool {
			tools = append(tools, tool.Raw)
		}
	}
	if len(tools) < len(own) {
		description += " " + o.clash()
		o.warning.Do(func() { fmt.Fprintln(o.stderr, "lazymcp:", o.clash()) })
	}
	if first {
		tools = append(tools, `{"name":`+jsonrpc.Quote(o.Tool)+`,"description":`+jsonrpc.Quote(description)+
			`,"inputSchema":{"type":"object","properties":{}}}`)
	}
	return jsonrpc.Replace(page.Line, "result.tools", "["+strings.Join(tools, ",")+"]")
}

func result(request jsonrpc.Message, members string) string {
	if request.Param(jsonrpc.MetaVersion).Exists() {
		members = jsonrpc.Envelope(request.Method) + "," + members
	}
	return jsonrpc.NewResult(request.ID, "{"+members+"}")
}
