// Command bench-plain opens a session as the trivial server does, but is written as small Go
// servers usually are: it decodes and encodes its messages with encoding/json, and uses no SDK.
package main

import (
	"encoding/json"
	"os"
	"strconv"

	"lazymcp/internal/bench/trivial"
	"lazymcp/wrapper/jsonrpc"
)

type (
	request struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params struct {
			ProtocolVersion string `json:"protocolVersion"`
		} `json:"params"`
	}
	response struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  result          `json:"result"`
	}
	result struct {
		ProtocolVersion string          `json:"protocolVersion,omitempty"`
		Capabilities    json.RawMessage `json:"capabilities,omitempty"`
		ServerInfo      json.RawMessage `json:"serverInfo,omitempty"`
		Tools           []tool          `json:"tools,omitempty"`
	}
	tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
)

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		answer := response{JSONRPC: "2.0", ID: r.ID}
		switch r.Method {
		case jsonrpc.Initialize:
			answer.Result = result{ProtocolVersion: r.Params.ProtocolVersion, Capabilities: []byte(trivial.Capabilities), ServerInfo: []byte(trivial.Info)}
		case jsonrpc.ListTools:
			for i := range count {
				answer.Result.Tools = append(answer.Result.Tools, tool{trivial.Name(i), trivial.Description, []byte(trivial.Schema)})
			}
		}
		if r.ID != nil && out.Encode(answer) != nil {
			return
		}
	}
}
