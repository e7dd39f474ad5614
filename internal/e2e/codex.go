package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// codex speaks the OpenAI Responses API.
type codex struct{}

func (codex) String() string { return "codex" }

func (codex) ConfigFile() string { return ".codex/config.toml" }

func (codex) Config(entries ...Entry) string {
	var config strings.Builder
	for _, e := range entries {
		// These JSON strings and arrays are TOML too.
		fmt.Fprintf(&config, "[mcp_servers.%s]\n", e.Name)
		if e.URL != "" {
			fmt.Fprintf(&config, "url = %s\n", jsonrpc.Quote(e.URL))
		} else {
			fmt.Fprintf(&config, "command = %s\nargs = %s\n", jsonrpc.Quote(e.Command[0]), array(e.Command[1:]))
		}
		for name, value := range e.Env {
			fmt.Fprintf(&config, "env.%s = %s\n", name, jsonrpc.Quote(value))
		}
	}
	return config.String()
}

var codexUnsafe = regexp.MustCompile(`\W`)

func (codex) ToolName(server, tool string) string {
	return codexUnsafe.ReplaceAllString("mcp__"+server+"__"+tool, "_")
}

func (codex) command(home testkit.Home, prompt string, opts Options) (*exec.Cmd, error) {
	program, err := installedMatch("@openai/codex-*/vendor/*/bin/codex")
	if err != nil {
		return nil, err
	}
	args := []string{
		"exec", "--skip-git-repo-check", "--ephemeral",
		"-m", "mock-model", // an unknown model gets plain function tools, not tool search
		"-c", "analytics.enabled=false", "--disable", "plugins", // offline, these delay the exit
		"-c", `model_provider="mock"`,
		"-c", `model_providers.mock={name="mock",base_url="` + modelURL() +
			`/v1",env_key="MOCK_API_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}`,
	}
	for _, server := range opts.Approve {
		args = append(args, "-c", "mcp_servers."+server+`.default_tools_approval_mode="approve"`)
	}
	if !opts.Impatient {
		args = append(args, "-c", "mcp_optional_startup_grace_ms=0")
	}
	cmd := home.Command(program, append(append(args, opts.Args...), prompt)...)
	cmd.Env = append(cmd.Env, "MOCK_API_KEY=unused")
	return cmd, nil
}

// Codex groups a server's tools in a namespace named mcp__SERVER.
func (codex) tools(request gjson.Result) map[string]string {
	tools := map[string]string{}
	for _, group := range request.Get(`tools.#(name%"mcp__*")#`).Array() {
		for _, tool := range group.Get("tools").Array() {
			tools[group.Get("name").String()+"__"+tool.Get("name").String()] = tool.Raw
		}
	}
	return tools
}

func (codex) result(request gjson.Result, id string) gjson.Result {
	return request.Get(`input.#(type=="function_call_output")#|#(call_id=="` + id + `").output`)
}

func (c codex) call(id, server, tool, args string) []string {
	return c.reply(fmt.Sprintf(`{"type":"function_call","call_id":"%s","namespace":"mcp__%s","name":"%s","arguments":%s}`,
		id, codexUnsafe.ReplaceAllString(server, "_"), codexUnsafe.ReplaceAllString(tool, "_"), jsonrpc.Quote(args)))
}

func (c codex) finish() []string {
	return c.reply(`{"type":"message","role":"assistant","id":"msg","content":[{"type":"output_text","text":"done"}]}`)
}

func (codex) reply(item string) []string {
	return []string{
		`{"type":"response.created","response":{"id":"resp"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`,
	}
}
