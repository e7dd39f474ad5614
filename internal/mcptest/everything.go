package mcptest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/testkit"
)

// EverythingDifferential is the differential test for server-everything, but for its transports.
func EverythingDifferential(t *testing.T) Differential {
	call := func(name, arguments string) *mcp.CallToolParams {
		return &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	}
	return Differential{
		// It asks for roots a moment after the handshake, and only then is it as later calls find it.
		Settled: func(s *mcp.ClientSession) {
			testkit.Eventually(t, "it has its last tool", func() bool {
				tools, err := s.ListTools(t.Context(), nil)
				return err == nil && slices.ContainsFunc(tools.Tools, func(tool *mcp.Tool) bool { return tool.Name == "get-roots-list" })
			})
		},
		Version: "2025-11-25",
		Calls: []*mcp.CallToolParams{
			call("echo", `{"message":"é<\n>"}`), call("echo", `{}`), call("get-sum", `{"a":1.5,"b":2}`), call("get-tiny-image", `{}`),
			call("get-structured-content", `{"location":"Chicago"}`), call("get-roots-list", `{}`), call("absent", `{}`),
			call("trigger-sampling-request", `{"prompt":"hi"}`), call("trigger-elicitation-request", `{}`),
			call("trigger-long-running-operation", `{"duration":0.05,"steps":2}`),
		},
		Prompts: []string{"simple-prompt"}, Resources: []string{"demo://resource/static/document/architecture.md"},
		Seed: 7, Sessions: 2, Steps: 40,
	}
}
