package daemon_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

// All sessions use the same ids and progress tokens, and each call's text is unique, so a
// message that is lost, repeated or misdelivered shows.
func TestHundredSessions(t *testing.T) {
	const sessions, rounds, seed = 100, 6, 1
	w := newWorld(t, mock.Script{})
	anchor := w.open()
	first := pid(anchor)

	var all sync.WaitGroup
	for session := range sessions {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(session)))
			c := w.open()
			for round := range rounds {
				if !stressRound(t, c, random, fmt.Sprintf("s%d-r%d", session, round)) {
					return
				}
			}
			c.WantNothingMore()
		})
	}
	all.Wait()

	testkit.Equal(t, pid(anchor), first)
	testkit.Equal(t, w.server.Starts(), 1)
	seen := map[string]bool{}
	for _, e := range w.server.Events(jsonrpc.CallTool) {
		if text := e.Message.Param("arguments.text").Str; text != "" {
			testkit.Equal(t, seen[text], false)
			seen[text] = true
		}
	}
}

// stressRound makes several calls at once, and reports whether the session lives on.
func stressRound(t *testing.T, c *mcptest.Client, random *rand.Rand, label string) bool {
	texts := map[string]string{}
	for i := range 1 + random.IntN(5) {
		text := fmt.Sprintf("%s-c%d", label, i)
		if random.IntN(4) == 0 {
			c.Cancel(c.Begin(jsonrpc.CallTool, mcptest.Args("hold", text)))
			continue
		}
		texts[c.Begin(jsonrpc.CallTool, mcptest.Args("progress", text)+fmt.Sprintf(`,"_meta":{"progressToken":%d}`, i))] = text
	}
	if random.IntN(25) == 0 {
		kill(t, c.Cmd.Process.Pid)
		return false
	}
	for id, text := range texts {
		testkit.Equal(t, mcptest.Text(c.Reply(id)), text)
		for step := range 3 {
			m := c.Take("progress of "+text, func(m jsonrpc.Message) bool { return m.Param("message").Str == text })
			testkit.Equal(t, m.Param("progress").Int(), int64(step+1))
			testkit.Equal(t, strings.HasSuffix(text, "-c"+m.Param("progressToken").Raw), true)
		}
	}
	return true
}
