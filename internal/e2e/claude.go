package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"

	"github.com/tidwall/gjson"

	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// claudeCode speaks the Anthropic Messages API.
type claudeCode struct{}

func (claudeCode) String() string { return "claude-code" }

func (claudeCode) ConfigFile() string { return ".claude.json" }

func (claudeCode) Config(entries ...Entry) string {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url,omitempty"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
	}
	servers := map[string]server{}
	for _, e := range entries {
		if e.URL != "" {
			servers[e.Name] = server{Type: "http", URL: e.URL}
		} else {
			servers[e.Name] = server{Type: "stdio", Command: e.Command[0], Args: e.Command[1:], Env: e.Env}
		}
	}
	config, _ := json.MarshalIndent(map[string]map[string]server{"mcpServers": servers}, "", "  ") // strings cannot fail
	return string(config) + "\n"
}

var claudeUnsafe = regexp.MustCompile(`[^\w-]`)

func (claudeCode) ToolName(server, tool string) string {
	return claudeUnsafe.ReplaceAllString("mcp__"+server+"__"+tool, "_")
}

func (claudeCode) command(home testkit.Home, prompt string, opts Options) (*exec.Cmd, error) {
	program, err := installedMatch("@anthropic-ai/claude-code-*/claude")
	if err != nil {
		return nil, err
	}
	args := []string{"-p", prompt, "--no-session-persistence", "--permission-mode", "dontAsk"}
	for _, server := range opts.Approve {
		args = append(args, "--allowedTools", "mcp__"+server)
	}
	cmd := home.Command(program, append(args, opts.Args...)...)
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+modelURL(), "ANTHROPIC_API_KEY=unused", "ENABLE_TOOL_SEARCH=false",
		"CLAUDE_CODE_TMPDIR="+home.Path(tempDir), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
	if !opts.Impatient {
		cmd.Env = append(cmd.Env, "MCP_CONNECTION_NONBLOCKING=0", "MCP_CONNECT_TIMEOUT_MS=60000")
	}
	return cmd, nil
}

func (claudeCode) tools(request gjson.Result) map[string]string {
	tools := map[string]string{}
	for _, tool := range request.Get(`tools.#(name%"mcp__*")#`).Array() {
		tools[tool.Get("name").String()] = tool.Raw
	}
	return tools
}

func (claudeCode) result(request gjson.Result, id string) gjson.Result {
	return request.Get(`messages.#.content|@flatten|#(tool_use_id=="` + id + `").content`)
}

func (c claudeCode) call(id, server, tool, args string) []string {
	return c.reply(id, "tool_use", fmt.Sprintf(`{"type":"tool_use","id":"%s","name":"%s","input":{}}`, id, c.ToolName(server, tool)),
		`{"type":"input_json_delta","partial_json":`+jsonrpc.Quote(args)+`}`)
}

func (c claudeCode) finish() []string {
	return c.reply("last", "end_turn", `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`)
}

func (claudeCode) reply(id, stopReason, block, delta string) []string {
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"mock","content":[],` + usage + `}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stopReason + `"},` + usage + `}`,
		`{"type":"message_stop"}`,
	}
}
