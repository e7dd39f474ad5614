package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	"lazymcp/internal/bench/trivial"
	"lazymcp/internal/e2e"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// subject is a way to put servers in front of a client.
type subject struct {
	name string
	// launch returns the command line of a server's entry.
	launch func(*stage, server) ([]string, error)
	// oneEntry is for the gateway: launch is called once, and tools are named SERVER__TOOL.
	oneEntry bool
	peer     bool
	daemon   string // a peer's command that runs beside the sessions
}

func ownSubjects() []*subject {
	behind := func(name string, args ...string) func(*stage, server) ([]string, error) {
		return func(st *stage, s server) ([]string, error) {
			return slices.Concat([]string{st.programs.path(name)}, args, s.command), nil
		}
	}
	return []*subject{
		{name: "bare", launch: func(_ *stage, s server) ([]string, error) { return s.command, nil }},
		{name: "plain", launch: func(st *stage, s server) ([]string, error) {
			return append([]string{st.programs.path("bench-plain")}, s.command[1:]...), nil
		}},
		{name: "relay", launch: behind("bench-relay")},
		{name: "relays", launch: func(st *stage, s server) ([]string, error) {
			relay := st.programs.path("bench-relay")
			return append([]string{relay, "setsid", relay}, s.command...), nil
		}},
		{name: "private", launch: wrapped("--policy", "idle")},
		{name: "shared", launch: wrapped("--policy", "shared", "--any-dir")},
		{name: "gateway", launch: launchGateway, oneEntry: true},
		{name: "dev", launch: behind("lazymcp", "dev", "--")},
		{name: "http", launch: launchBridge},
	}
}

// wrapped gives its flags to a server that may be shared, and any other its own policy.
func wrapped(ifSharable ...string) func(*stage, server) ([]string, error) {
	return func(st *stage, s server) ([]string, error) {
		flags := []string{"--policy", string(s.policy)}
		if s.policy == wrapper.Shared {
			flags = ifSharable
		}
		program := []string{st.programs.path("lazymcp-run"), "--name", s.name, "--idle-timeout", st.idle.String()}
		return slices.Concat(program, flags, []string{"--"}, s.command), nil
	}
}

const gatewayFile = "gateway.json"

func launchGateway(st *stage, _ server) ([]string, error) {
	type entry struct {
		Command     string   `json:"command"`
		Args        []string `json:"args"`
		Catalog     string   `json:"catalog"`
		Stateless   bool     `json:"stateless"`
		IdleSeconds int      `json:"idleSeconds"`
	}
	entries := map[string]entry{}
	for _, s := range st.servers {
		e := entry{Command: s.command[0], Args: s.command[1:], Catalog: "catalogs/" + s.name + ".json", Stateless: s.policy != wrapper.Keep}
		if e.Stateless {
			e.IdleSeconds = int(st.idle.Seconds())
		}
		entries[s.name] = e
	}
	path := st.home.Path(gatewayFile)
	if err := writeJSON(path, map[string]any{"version": 1, "servers": entries}); err != nil {
		return nil, err
	}
	_, err := st.lazymcp("gateway", "snapshot", path)
	return []string{st.programs.path("lazymcp"), "gateway", "serve", path}, err
}

// launchBridge serves the trivial server over Streamable HTTP, from this process.
func launchBridge(st *stage, s server) ([]string, error) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch answer := trivial.Server(s.tools).Answer(nil, jsonrpc.Parse(string(body))); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case answer == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(answer)
		}
	}))
	st.cleanups = append(st.cleanups, web.Close)
	return []string{st.programs.path("lazymcp"), "run", "--name", s.name, "--url", web.URL}, nil
}

func peerSubject(name, command string) *subject {
	return &subject{name: name, peer: true, launch: func(st *stage, s server) ([]string, error) {
		sharing := "session"
		if s.policy == wrapper.Shared {
			sharing = "shared"
		}
		return expand(command, st, s), writeJSON(st.home.Path(s.name+".json"), map[string]any{
			"name": s.name, "command": s.command[0], "args": s.command[1:],
			"real_framing": "jsonl", "sharing": sharing, "idle_timeout": st.idle.String(),
		})
	}}
}

// expand fills in a peer's command. A word about a server is repeated for each one.
func expand(command string, st *stage, servers ...server) []string {
	var words []string
	for word := range strings.FieldsSeq(command) {
		word = strings.ReplaceAll(word, "{home}", string(st.home))
		if !strings.Contains(word, "{") {
			words = append(words, word)
			continue
		}
		for _, s := range servers {
			if word == "{server}" {
				words = append(words, s.command...)
			} else {
				words = append(words, strings.NewReplacer("{name}", s.name, "{config}", st.home.Path(s.name+".json")).Replace(word))
			}
		}
	}
	return words
}

func (st *stage) makeEntries() error {
	servers := st.servers
	if st.subject.oneEntry {
		servers = []server{{name: st.subject.name}}
	}
	for _, s := range servers {
		command, err := st.subject.launch(st, s)
		if err != nil {
			return err
		}
		st.entries = append(st.entries, e2e.Entry{Name: s.name, Command: command})
	}
	return nil
}

func writeJSON(path string, value map[string]any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, data, 0o600)
}
