package wrapper_test

import (
	"cmp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
)

func TestAnswersEqualTheServersOwn(t *testing.T) {
	t.Parallel()
	for seed, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", ""} {
		for _, policy := range []string{"idle", "shared"} {
			t.Run(cmp.Or(version, "newest")+"/"+policy, func(t *testing.T) {
				t.Parallel()
				home, server := testkit.NewHome(t), testkit.Program(t, "internal/mcptest/sdkserver")
				mcptest.StopDaemonAfter(t, home)
				mcptest.Differential{
					Direct: func() mcp.Transport { return &mcp.CommandTransport{Command: home.Command(server)} },
					Wrapped: func() mcp.Transport {
						return &mcp.CommandTransport{Command: home.Command(testkit.Program(t, "cmd/lazymcp-run"),
							"--name", "sdk", "--policy", policy, "--idle-timeout", "10ms", "--", server)}
					},
					Sleep:   func() { mcptest.AwaitAsleep(t, home, "sdk") },
					Version: version, Calls: mcptest.SDKCalls, Prompts: []string{"item1"}, Resources: []string{"sdk://item0", "sdk://item2/7"},
					Seed: uint64(seed*10 + len(policy)), Sessions: 2, Steps: 30,
				}.Run(t)
			})
		}
	}
}
