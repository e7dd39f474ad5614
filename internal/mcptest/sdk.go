package mcptest

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type sdkInput struct {
	Text string `json:"text"`
}

// SDKCalls are the calls that the differential test makes to SDKServer.
var SDKCalls = []*mcp.CallToolParams{
	{Name: "echo", Arguments: sdkInput{"plain"}},
	{Name: "echo", Arguments: sdkInput{"<é\u2028\"\\\n>"}},
	{Name: "echo", Arguments: map[string]int{"text": 5}},
	{Name: "fail", Arguments: sdkInput{"on purpose"}},
	{Name: "confirm", Arguments: sdkInput{"sure?"}},
	{Name: "progress", Arguments: sdkInput{"step"}, Meta: mcp.Meta{"progressToken": "p"}},
	{Name: "absent"},
}

// SDKServer is a stateless server on the official SDK, with paged lists of every kind.
func SDKServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{
		Instructions: "Use it well.",
		PageSize:     2,
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Argument.Value + "!"}}}, nil
		},
	})
	tool := func(name string, run func(context.Context, *mcp.CallToolRequest, string) (*mcp.CallToolResult, error)) {
		mcp.AddTool(s, &mcp.Tool{Name: name}, func(ctx context.Context, r *mcp.CallToolRequest, in sdkInput) (*mcp.CallToolResult, any, error) {
			result, err := run(ctx, r, in.Text)
			return result, nil, err
		})
	}
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	tool("echo", func(_ context.Context, _ *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		return say(text), nil
	})
	tool("fail", func(_ context.Context, _ *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		return nil, errors.New(text)
	})
	tool("progress", func(ctx context.Context, r *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		return say(text), r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1})
	})
	// The SDK makes this an input_required exchange or a request to the client, by era.
	tool("confirm", func(_ context.Context, r *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		if answer, ok := r.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return say(answer.Action), nil
		}
		schema := map[string]any{"type": "object", "properties": map[string]any{}}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: text, RequestedSchema: schema}}}, nil
	})
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "in " + r.Params.URI}}}, nil
	}
	for i := range 3 {
		name := fmt.Sprint("item", i)
		s.AddResource(&mcp.Resource{Name: name, URI: "sdk://" + name}, read)
		s.AddResourceTemplate(&mcp.ResourceTemplate{Name: name, URITemplate: "sdk://" + name + "/{id}"}, read)
		s.AddPrompt(&mcp.Prompt{Name: name}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: name}}}}, nil
		})
	}
	return s
}
