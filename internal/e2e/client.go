package e2e

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/testkit"
)

// Client is a real AI client: how to configure it, start it, and speak its model's API.
type Client interface {
	// String is the client's name, as `lazymcp setup --client` takes it.
	String() string
	// ConfigFile is the path of the user's config under the home.
	ConfigFile() string
	// Config returns the text of a config with these entries.
	Config(entries ...Entry) string
	// ToolName is what the client calls a server's tool when it talks to the model.
	ToolName(server, tool string) string

	command(home testkit.Home, prompt string, opts Options) (*exec.Cmd, error)
	tools(request gjson.Result) map[string]string
	result(request gjson.Result, id string) gjson.Result
	call(id, server, tool, args string) (events []string)
	finish() (events []string)
}

// The clients.
var (
	Codex      Client = codex{}
	ClaudeCode Client = claudeCode{}
)

// EachClient runs a parallel subtest for each client.
func EachClient(t *testing.T, test func(*testing.T, Client)) {
	for _, client := range []Client{Codex, ClaudeCode} {
		t.Run(client.String(), func(t *testing.T) {
			t.Parallel()
			test(t, client)
		})
	}
}

// Entry is a server in a client's config. It has a command line or a URL.
type Entry struct {
	Name    string
	Command []string
	Env     map[string]string
	URL     string
}

func array(words []string) string {
	data, _ := json.Marshal(words) // strings cannot fail
	return string(data)
}
