package main

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/testkit"
)

func TestModes(t *testing.T) {
	type step struct{ tool, args, want string }
	for mode, steps := range map[string][]step{
		"stateless": {{"echo", `{"text":"hi"}`, "hi"}, {"add", `{"a":2,"b":0.5}`, "2.5"}},
		"stateful": {
			{"recall", `{}`, "no notes"},
			{"remember", `{"text":"milk"}`, "kept as note 1"},
			{"remember", `{"text":"eggs"}`, "kept as note 2"},
			{"recall", `{}`, "milk\neggs"},
		},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			cmd := testkit.NewHome(t).Command(testkit.Program(t, "internal/demoserver"), mode)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = session.Close() }()
			for _, s := range steps {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: s.tool, Arguments: json.RawMessage(s.args)})
				if err != nil {
					t.Fatal(err)
				}
				if got := result.Content[0].(*mcp.TextContent).Text; got != s.want {
					t.Errorf("%s %s = %q, want %q", s.tool, s.args, got, s.want)
				}
			}
		})
	}
}
