// Package wrapper is the engine: one client session in front of one server, which is
// asleep, starting or awake.
package wrapper

import (
	"fmt"
	"time"
)

// Policy says when a server stops, and whether sessions share it.
type Policy string

// The policies. Under each, the server starts on first use.
const (
	Keep   Policy = "keep"   // private; stops with the client session
	Idle   Policy = "idle"   // private; stops after the idle timeout
	Shared Policy = "shared" // one process for all matching sessions; stops after the idle timeout
)

// ParsePolicy reads a policy's name.
func ParsePolicy(name string) (Policy, error) {
	switch p := Policy(name); p {
	case Keep, Idle, Shared:
		return p, nil
	}
	return "", fmt.Errorf("unknown policy %q; use keep, idle or shared", name)
}

// Spec describes a server and how to run it. Flags, a server file and a gateway
// entry all become one.
type Spec struct {
	Name   string
	Policy Policy

	// A local server.
	Command       string
	Args          []string
	Env           []string // the whole environment, as NAME=value
	Dir           string
	AnyDir        bool
	ExactCommand  bool // never start an npx package's program directly
	HeaderFraming bool // the server frames messages with Content-Length

	// A remote server.
	URL       string
	SSE       bool              // the HTTP+SSE transport of 2024-11-05
	Headers   map[string]string // with their final values
	LocalPort int

	IdleTimeout    time.Duration
	StartupTimeout time.Duration
	CallTimeout    time.Duration // 0 is none

	IgnoreEnv       []string
	Strict          bool
	CacheDir        string
	DisableCache    bool
	LogFile         string
	ProtocolVersion string // sent to the server in place of the client's
}
