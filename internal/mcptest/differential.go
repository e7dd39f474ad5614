package mcptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"lazymcp/internal/journal"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
)

// Differential sends one seeded sequence of requests, from the official SDK's client, to
// a server directly and through lazymcp. The answers must be equal.
type Differential struct {
	// Direct and Wrapped each give the transport for a new session.
	Direct, Wrapped func() mcp.Transport
	// Version is the protocol version that the client asks for; empty is its newest.
	Version string

	// What may be asked for. The answers must not depend on the time or on earlier calls.
	Calls     []*mcp.CallToolParams
	Prompts   []string
	Resources []string

	// Settled, if set, waits until a direct session's server has finished starting.
	Settled func(*mcp.ClientSession)
	// Sleep, if set, waits until the wrapped server is asleep. It is called between some steps.
	Sleep func()

	Seed            uint64
	Sessions, Steps int
}

type step struct {
	name string
	run  func(context.Context, *mcp.ClientSession) (any, error)
}

// Run runs the test.
func (d Differential) Run(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*testkit.Patience)
	defer cancel()
	random, steps := rand.New(rand.NewPCG(d.Seed, 0)), d.steps()
	for session := range d.Sessions {
		direct, wrapped := d.connect(ctx, t, d.Direct()), d.connect(ctx, t, d.Wrapped())
		if d.Settled != nil {
			d.Settled(direct)
			if session == 0 {
				d.Settled(wrapped) // with no catalog yet, the server is live and as slow as the other
			}
		}
		if want, got := render(direct.InitializeResult(), nil), render(wrapped.InitializeResult(), nil); got != want {
			t.Fatalf("seed %d, session %d: the handshake differs\ndirect:  %s\nwrapped: %s", d.Seed, session, want, got)
		}
		for i := range d.Steps {
			if d.Sleep != nil && random.IntN(5) == 0 {
				d.Sleep()
			}
			s := steps[random.IntN(len(steps))]
			if want, got := render(s.run(ctx, direct)), render(s.run(ctx, wrapped)); got != want {
				t.Fatalf("seed %d, session %d, step %d: %s differs\ndirect:  %s\nwrapped: %s", d.Seed, session, i, s.name, want, got)
			}
		}
		_, _ = direct.Close(), wrapped.Close()
	}
}

func (d Differential) connect(ctx context.Context, t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "differential", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) { //nolint:staticcheck // older servers sample
			return &mcp.CreateMessageResult{Model: "test", Role: "assistant", Content: &mcp.TextContent{Text: "sampled"}}, nil //nolint:staticcheck // as above
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: d.Version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func (d Differential) steps() []step {
	steps := []step{
		{"tools/list", func(ctx context.Context, s *mcp.ClientSession) (any, error) { return collect(s.Tools(ctx, nil)) }},
		{"prompts/list", func(ctx context.Context, s *mcp.ClientSession) (any, error) { return collect(s.Prompts(ctx, nil)) }},
		{"resources/list", func(ctx context.Context, s *mcp.ClientSession) (any, error) { return collect(s.Resources(ctx, nil)) }},
		{"resources/templates/list", func(ctx context.Context, s *mcp.ClientSession) (any, error) {
			return collect(s.ResourceTemplates(ctx, nil))
		}},
	}
	if d.Version != "" && d.Version < "2026-07-28" {
		steps = append(steps,
			step{"ping", func(ctx context.Context, s *mcp.ClientSession) (any, error) { return nil, s.Ping(ctx, nil) }},
			step{"logging/setLevel", func(ctx context.Context, s *mcp.ClientSession) (any, error) {
				return nil, s.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "error"}) //nolint:staticcheck // older clients send it
			}})
	}
	for _, call := range d.Calls {
		steps = append(steps, step{"tools/call " + call.Name, func(ctx context.Context, s *mcp.ClientSession) (any, error) {
			// The SDK writes into the params that it is given.
			params := new(mcp.CallToolParams)
			if err := json.Unmarshal([]byte(render(call, nil)), params); err != nil {
				return nil, err
			}
			return s.CallTool(ctx, params)
		}})
	}
	for _, name := range append(slices.Clip(d.Prompts), "absent") {
		steps = append(steps,
			step{"prompts/get " + name, func(ctx context.Context, s *mcp.ClientSession) (any, error) {
				return s.GetPrompt(ctx, &mcp.GetPromptParams{Name: name})
			}},
			step{"completion/complete " + name, func(ctx context.Context, s *mcp.ClientSession) (any, error) {
				return s.Complete(ctx, &mcp.CompleteParams{
					Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: name}, Argument: mcp.CompleteParamsArgument{Name: "a", Value: "b"},
				})
			}})
	}
	for _, uri := range append(slices.Clip(d.Resources), "absent://") {
		steps = append(steps, step{"resources/read " + uri, func(ctx context.Context, s *mcp.ClientSession) (any, error) {
			return s.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		}})
	}
	return steps
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func render(result any, err error) string {
	// The SDK words a server's error differently on each transport.
	if wire, ok := errors.AsType[*sdkrpc.Error](err); ok {
		return "error: " + render(wire, nil)
	} else if err != nil {
		return "error: " + err.Error()
	}
	text, err := json.Marshal(result)
	if err != nil {
		return fmt.Sprint("cannot be shown: ", err)
	}
	return string(text)
}

// Log returns the log of a wrapped server.
func Log(home testkit.Home, name string) string {
	var text strings.Builder
	for _, event := range journal.Read(state.In(string(home)), []string{name}) {
		text.WriteString(event.Text + "\n")
	}
	return text.String()
}

// AwaitAsleep waits until the log of a wrapped server has a stop after its last wake.
func AwaitAsleep(tb testing.TB, home testkit.Home, name string) {
	tb.Helper()
	testkit.Eventually(tb, name+" is asleep", func() bool {
		log := Log(home, name)
		return strings.LastIndex(log, "] stopping") >= strings.LastIndex(log, "] waking")
	})
}
