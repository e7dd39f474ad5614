package webtest

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/mcptest"
)

// Transport returns the SDK's way to a URL, for a differential test.
func Transport(kind Kind, url string) func() mcp.Transport {
	return func() mcp.Transport {
		if kind == SSE {
			return &mcp.SSEClientTransport{Endpoint: url}
		}
		return &mcp.StreamableClientTransport{Endpoint: url}
	}
}

// SDKDifferential is the differential test for a Server, but for its transports.
func SDKDifferential(version string, seed int) mcptest.Differential {
	return mcptest.Differential{
		Version: version, Calls: mcptest.SDKCalls, Prompts: []string{"item1"}, Resources: []string{"sdk://item0", "sdk://item2/7"},
		Seed: uint64(seed), Sessions: 2, Steps: 40,
	}
}
