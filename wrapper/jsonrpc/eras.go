package jsonrpc

import "strings"

// The revisions of the protocol on either side of its one break.
const (
	// LastLegacy is the last that opens with initialize.
	LastLegacy = "2025-11-25"
	// FirstModern is the first in which each request says who its client is.
	FirstModern = "2026-07-28"
)

// MetaPrefix starts the keys of _meta that belong to the protocol.
const MetaPrefix = "io.modelcontextprotocol/"

// Greeting returns the members of the params of initialize, for a client's raw info and capabilities.
func Greeting(info, capabilities string) string {
	return `"protocolVersion":"` + LastLegacy + `","capabilities":` + capabilities + `,"clientInfo":` + info
}

// Introduction returns the members of _meta that take the place of Greeting from FirstModern on.
func Introduction(info, capabilities string) string {
	return `"` + MetaPrefix + `protocolVersion":"` + FirstModern + `","` + MetaPrefix + `clientInfo":` + info +
		`,"` + MetaPrefix + `clientCapabilities":` + capabilities
}

// WithMeta returns the members of some params, which may be none, followed by a _meta with the members meta.
func WithMeta(members, meta string) string {
	return strings.TrimPrefix(members+`,"_meta":{`+meta+`}`, ",")
}

// Envelope returns the members that FirstModern requires of a method's result. They let no client cache it.
func Envelope(method string) string {
	switch method {
	case Discover, ReadResource, ListTools, ListPrompts, ListResources, ListTemplates:
		return `"resultType":"complete","ttlMs":0,"cacheScope":"private"`
	}
	return `"resultType":"complete"`
}
