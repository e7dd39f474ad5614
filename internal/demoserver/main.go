// Command demoserver is a small MCP server for trying lazymcp with nothing but Go installed.
//
//	demoserver stateless   echo and add: safe to stop when idle, and to share
//	demoserver stateful    remember and recall: its notes last as long as the process
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	mode := strings.Join(os.Args[1:], " ")
	server := mcp.NewServer(&mcp.Implementation{Name: "demo-" + mode, Version: "1.0.0"}, nil)
	switch mode {
	case "stateless":
		addTool(server, "echo", "Return the text.", func(in text) string { return in.Text })
		addTool(server, "add", "Add two numbers.", func(in pair) string { return fmt.Sprint(in.A + in.B) })
	case "stateful":
		var n notes
		addTool(server, "remember", "Keep a note in memory.", n.remember)
		addTool(server, "recall", "List the notes.", n.recall)
	default:
		fmt.Fprintln(os.Stderr, "usage: demoserver stateless|stateful")
		os.Exit(2)
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, "demoserver:", err)
		os.Exit(1)
	}
}

type text struct {
	Text string `json:"text"`
}

type pair struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

func addTool[In any](server *mcp.Server, name, description string, run func(In) string) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
		func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(in)}}}, nil, nil
		})
}

type notes struct {
	mu    sync.Mutex
	lines []string
}

func (n *notes) remember(in text) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, in.Text)
	return fmt.Sprintf("kept as note %d", len(n.lines))
}

func (n *notes) recall(struct{}) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.lines) == 0 {
		return "no notes"
	}
	return strings.Join(n.lines, "\n")
}
