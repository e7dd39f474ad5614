// Package mock is an MCP server that misbehaves to order, and keeps a record of what it is sent.
package mock

import "time"

// The files in a mock's folder.
const (
	// ScriptFile holds a Script. It is read at each start, and is no part of a catalog's key.
	ScriptFile = "script.json"
	// EventsFile gets "PID start" for each start, and "PID LINE" for each message received.
	EventsFile = "events"
)

// Script says how the server behaves. The zero value is a plain server of the older protocol.
type Script struct {
	Modern     bool // it speaks 2026-07-28
	OnlyModern bool // and refuses initialize
	// Probe is what an older server does about server/discover: "" refuses with -32601,
	// "invalid" with -32602; "ignore", "die" and "refuse-die" are what they say.
	Probe string

	Tools        []string // raw definitions; nil is one tool, echo. Every tool in tools.go can be called.
	PageSize     int      // cursors are good for one process only
	PageGate     string   // pages after the first wait for this file
	EmptyCursor  bool     // the last page has an empty nextCursor
	ListError    int      // the code that tools/list fails with
	Capabilities string   // raw, in place of the usual ones
	Instructions string

	Fail     string        // it prints this on stderr and exits with 3
	Hang     bool          // it reads and answers nothing
	Gate     string        // it answers nothing until this file exists in its folder
	StopGate string        // at the end of input it waits for this file
	Banner   string        // printed on stdout before each message
	Framed   bool          // with Content-Length headers
	AskRoots bool          // after the handshake; the roots tool then reports the answer
	LateGate string        // it does that when this file exists
	LateTool time.Duration // after the handshake it adds the tool "late", and says so
}
