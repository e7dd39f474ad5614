package gateway

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"lazymcp/wrapper/jsonrpc"
)

// Renaming must add prefixes to a server's result and do nothing else, whatever its shape.
func FuzzPublish(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{ }`, `null`, `[{"uri":"x"}]`, `{"content":"uri","contents":[5,{"uri":7}],"taskId":null}`,
		`{"content":[{"type":"resource_link","uri":"a"},{"resource":{"uri":"\u0062"},"type":"resource"}]}`,
		`{ "messages" : [ { "content" : { "type" : "resource_link", "uri" : "" } } ], "task": {"taskId": "t"} }`,
		`{"taskId":"t","result":{"contents":[{"uri":"a"}]},"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"t"}}}`,
	} {
		f.Add(seed)
	}
	s := &server{entry: &entry{alias: "zz"}}
	f.Fuzz(func(t *testing.T, result string) {
		if !json.Valid([]byte(result)) || strings.Contains(result, "zz") || result != strings.TrimSpace(result) {
			t.Skip()
		}
		p := newPatch(result)
		s.publish(&p)
		if got := strings.NewReplacer(`"mcp-lazy://zz/`, `"`, `"zz:`, `"`).Replace(p.text()); got != result {
			t.Fatalf("%s became %s", result, p.text())
		}
		if p.add(`"added":1`); !json.Valid([]byte(p.text())) {
			t.Fatalf("%s became %s", result, p.text())
		}
	})
}

// Whatever a client sends, a request that reaches no server gets one valid answer at once.
func FuzzRequests(f *testing.F) {
	for _, method := range []string{jsonrpc.Initialize, jsonrpc.Discover, jsonrpc.CallTool, jsonrpc.ListTools, jsonrpc.Listen, jsonrpc.Complete, jsonrpc.Subscribe, jsonrpc.SetLevel} {
		f.Add(method, `{"name":"a__\"","uri":"mcp-lazy://a/","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`)
		f.Add(method, `[null]`)
	}
	f.Fuzz(func(t *testing.T, method, params string) {
		if !json.Valid([]byte(params)) || strings.Contains(params, "\n") {
			t.Skip()
		}
		var out strings.Builder
		g := newGateway(&Config{}, "", &out)
		_, _ = io.WriteString(g, jsonrpc.NewRequest("1", method, params))
		if strings.Count(out.String(), "\n") != 1 || !json.Valid([]byte(out.String())) || len(g.open) > 0 {
			t.Fatalf("%s with %s got %q", method, params, out.String())
		}
	})
}
