package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/testkit"
)

// tempDir is under the home because Claude Code puts a Unix socket there, and those
// reach across network namespaces.
const tempDir = ".tmp"

// Options say how to start a client. No option writes to a config file.
type Options struct {
	Dir       string   // the project; the home if empty
	Approve   []string // servers whose tools need no approval
	Args, Env []string // added to the client's
	// Impatient keeps the client's habit of going on without servers that are slow to start.
	Impatient bool
}

// Session is a running client. Between the calls of its methods it waits for the model, so
// a test can look at processes, edit files or drive other sessions there.
type Session struct {
	// FirstRequest is the time from the client's start to its first request to the model.
	FirstRequest time.Duration

	client Client
	cmd    *exec.Cmd
	output string // the file that takes stdout and stderr
	turns  chan turn
	turn   turn
	calls  int
	exited chan struct{}
	exit   error
}

var sessionCount atomic.Int64

// Start is Open for tests. A session that has not ended is killed after the test.
func Start(tb testing.TB, client Client, home testkit.Home, opts Options) *Session {
	tb.Helper()
	s, err := Open(client, home, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.kill)
	return s
}

// Open starts a client, and returns when it has made its first request to the model.
func Open(client Client, home testkit.Home, opts Options) (*Session, error) {
	if err := errors.Join(Offline(), os.MkdirAll(home.Path(tempDir), 0o700)); err != nil {
		return nil, err
	}
	prompt := fmt.Sprint("lazymcp-session-", sessionCount.Add(1))
	cmd, err := client.command(home, prompt, opts)
	if err != nil {
		return nil, err
	}
	output, err := os.Create(home.Path(tempDir, prompt+".log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(opts.Dir, cmd.Dir), output, output
	cmd.Env = append(append(cmd.Env, "TMPDIR="+home.Path(tempDir), "LANG=C.UTF-8"), opts.Env...)

	s := &Session{client: client, cmd: cmd, output: output.Name(), turns: make(chan turn), exited: make(chan struct{})}
	conversations.Store(prompt, s.turns)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.exit = cmd.Wait()
		close(s.exited)
	}()
	if err := s.await(); err != nil {
		return nil, err
	}
	s.FirstRequest = time.Since(start)
	return s, nil
}

// Tools returns the MCP tools that the model is being offered now: the JSON of each
// definition, by the client's name for it. Keys are sorted, because Claude Code orders
// them differently in the two protocol eras.
func (s *Session) Tools() map[string]string {
	tools := s.client.tools(s.turn.body)
	for name, definition := range tools {
		tools[name] = gjson.Get(definition, `@pretty:{"sortKeys":true}|@ugly`).Raw
	}
	return tools
}

// Call has the model ask for a tool, whether or not it was offered, and returns the text
// that the client gives back. The arguments are JSON.
func (s *Session) Call(tb testing.TB, server, tool, args string) string {
	tb.Helper()
	s.calls++
	id := fmt.Sprint("call_", s.calls)
	s.turn.answer <- s.client.call(id, server, tool, args)
	if err := s.await(); err != nil {
		tb.Fatal(err)
	}
	result := s.client.result(s.turn.body, id)
	if !result.Exists() {
		tb.Fatal(s.failure(fmt.Errorf("gave the model no result for %s", tool)))
	}
	return text(result)
}

// End is Close for tests.
func (s *Session) End(tb testing.TB) {
	tb.Helper()
	if err := s.Close(); err != nil {
		tb.Fatal(err)
	}
}

// Close has the model end its turn, and waits for the client to exit in its own way.
func (s *Session) Close() error {
	s.turn.answer <- s.client.finish()
	select {
	case <-s.exited:
		if s.exit != nil {
			return s.failure(s.exit)
		}
		return nil
	case <-time.After(testkit.Patience):
		return s.failure(errors.New("did not exit"))
	}
}

func (s *Session) await() error {
	select {
	case s.turn = <-s.turns:
		return nil
	case <-s.exited:
		return s.failure(fmt.Errorf("ended early (%s)", s.cmd.ProcessState))
	case <-time.After(2 * testkit.Patience): // the client may itself be waiting for a server
		return s.failure(errors.New("made no request to the model"))
	}
}

func (s *Session) kill() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

// failure stops the client, and adds what it printed to an error.
func (s *Session) failure(err error) error {
	s.kill()
	output, _ := os.ReadFile(s.output)
	return fmt.Errorf("%s: %w\n%s", s.client, err, output)
}
