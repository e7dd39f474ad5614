package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/internal/build"
	"lazymcp/wrapper/jsonrpc"
)

const (
	tasksExtension = jsonrpc.MetaPrefix + "tasks"
	metaTasks      = `extensions.io\.modelcontextprotocol/tasks`

	// declared is what every server is told its client can do, whoever the client is. Tool
	// lists depend on it, and a catalog has to fit every client.
	declared = `"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}}`
)

func identity() string { return `{"name":"lazymcp-gateway","version":"` + build.Version + `"}` }

// identify notes what a request of 2026-07-28 says about its client, and reports whether
// the gateway speaks its version.
func (g *Gateway) identify(r *request, meta gjson.Result) bool {
	var version, capabilities, info gjson.Result
	for key, value := range meta.ForEach {
		switch key.Str {
		case jsonrpc.MetaPrefix + "protocolVersion":
			version = value
		case jsonrpc.MetaPrefix + "clientCapabilities":
			capabilities = value
		case jsonrpc.MetaPrefix + "clientInfo":
			info = value
		}
	}
	switch {
	case r.method == jsonrpc.Initialize, r.method != jsonrpc.Discover && (g.initialized || !version.Exists()):
		return true
	case version.Exists() && version.Str != jsonrpc.FirstModern:
		refusal := newPatch(ownError(jsonrpc.CodeUnsupportedVersion, "unsupported protocol version"))
		refusal.add(`"data":{"supported":["` + jsonrpc.FirstModern + `"],"requested":` + jsonrpc.Quote(version.String()) + `}`)
		g.answer(r, "error", refusal.text())
		return false
	}
	r.modern = true
	if !g.initialized && g.capabilities != capabilities.Raw {
		g.capabilities = strings.Clone(capabilities.Raw)
	}
	if g.clientName == "" {
		g.clientName = strings.Clone(info.Get("name").Str)
	}
	return true
}

func (g *Gateway) initialize(r *request, params gjson.Result) {
	version := params.Get("protocolVersion").Str
	if !slices.Contains([]string{"2024-11-05", "2025-03-26", "2025-06-18"}, version) {
		version = jsonrpc.LastLegacy
	}
	g.initialized = true
	g.capabilities, g.clientName = strings.Clone(params.Get("capabilities").Raw), strings.Clone(params.Get("clientInfo.name").Str)
	g.succeed(r, `"protocolVersion":"`+version+`"`, `"serverInfo":`+identity(), g.offer(false))
}

func (g *Gateway) discover(r *request) {
	g.succeed(r, `"supportedVersions":["`+jsonrpc.FirstModern+`"]`, `"_meta":{"`+jsonrpc.MetaPrefix+`serverInfo":`+identity()+`}`, g.offer(true))
}

// offer returns the capabilities and the instructions of all the servers together.
func (g *Gateway) offer(modern bool) string {
	capabilities := []string{`"tools":{"listChanged":true}`}
	add := func(capability, member string) {
		// Nobody knows yet what a deferred server has, and capabilities cannot be added later.
		if slices.ContainsFunc(g.servers, func(s *server) bool { return s.greeting == "" || s.offers(capability) }) {
			capabilities = append(capabilities, member)
		}
	}
	add("prompts", `"prompts":{"listChanged":true}`)
	add("resources", `"resources":{"listChanged":true,"subscribe":true}`)
	add("completions", `"completions":{}`)
	add("logging", `"logging":{}`)
	if modern {
		add(metaTasks, `"extensions":{"`+tasksExtension+`":{}}`)
	} else {
		add("tasks", `"tasks":{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`)
	}

	text := "Several servers stand behind this one. Their tools and prompts are named ALIAS__name, and their resources " + scheme + "ALIAS/URI."
	var instructions strings.Builder
	for _, s := range g.servers {
		if own := s.instructions(); own != "" {
			instructions.WriteString("\n\n## " + s.alias + "\n\n" + own)
		}
	}
	return `"capabilities":{` + strings.Join(capabilities, ",") + `},"instructions":` + jsonrpc.Quote(text+instructions.String())
}
