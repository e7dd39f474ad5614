package verify

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/scanner"
)

func TestEntry(t *testing.T) {
	tools := []string{`{"name":"echo","inputSchema":{"type":"object"}}`, `{"name":"other","inputSchema":{"type":"object"}}`}
	for name, c := range map[string]struct {
		script mock.Script
		later  *mock.Script // what the server becomes once it has been tried directly
		tool   string
		want   string
	}{
		"older":           {script: mock.Script{Tools: tools, PageSize: 1}, want: "2025-11-25"},
		"both eras":       {script: mock.Script{Modern: true}, tool: "echo", want: "2025-11-25 2026-07-28"},
		"only newer":      {script: mock.Script{Modern: true, OnlyModern: true}, tool: "echo", want: "2026-07-28"},
		"dies on a probe": {script: mock.Script{Probe: "die"}, want: "2025-11-25"},
		"broken":          {script: mock.Script{Fail: "bad key opensesame"}, want: "it fails directly too: exit status 3\nbad key ***"},
		"differs":         {later: &mock.Script{Tools: tools}, want: "its answer to tools/list differs when wrapped, under protocol 2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := testkit.NewHome(t)
			server := mcptest.NewMock(t, home, c.script)
			args, _ := json.Marshal(slices.Concat([]string{"--", "${SERVER}"}, server.Command[1:]))
			runtime, _ := json.Marshal(testkit.Program(t, "cmd/lazymcp-run"))
			home.Write(t, ".claude.json", `{"mcpServers": {"a": {"command": `+string(runtime)+`, "env": {"TOKEN": "opensesame"}, "args": `+string(args)+`}}}`)
			m := scanner.Machine{Home: string(home), Dir: string(home), Env: append(home.Env(), "SERVER="+server.Command[0])}
			result, err := scanner.Scan(m, scanner.Request{})
			if err != nil {
				t.Fatal(err)
			}
			report, err := Entry(t.Context(), m, result.Entries()[0], Options{Tool: c.tool, Args: `{"text": "hi"}`, Timeout: testkit.Patience, Progress: func(step string) {
				if c.later != nil && step == "starting it wrapped" {
					server.Set(*c.later)
				}
			}})
			got := strings.Join(report.Versions, " ")
			if err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if calls := len(server.Events("tools/call")); c.tool == "" && calls != 0 || c.tool != "" && calls != 2 {
				t.Errorf("the server got %d calls", calls)
			}
			server.AwaitGone()
		})
	}
}
