// Command sdkserver runs mcptest.SDKServer on stdio.
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/mcptest"
)

func main() { _ = mcptest.SDKServer().Run(context.Background(), &mcp.StdioTransport{}) }
