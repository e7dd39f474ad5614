package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// session is one client session: a connection for each entry of the stage.
type session struct {
	stage   *stage
	conns   []*conn
	began   time.Time
	opening time.Duration // from the first spawn to the last tool list
}

// open starts all the entries at once, as a client does. The session ends with the turn.
func (st *stage) open() (*session, error) {
	s := &session{stage: st, conns: make([]*conn, len(st.entries))}
	st.sessions = append(st.sessions, s)
	lists, errs := make([]string, len(s.conns)), make([]error, len(s.conns))
	connect := func(i int) {
		if s.conns[i], errs[i] = dial(st.command(st.entries[i].Command...)); errs[i] == nil {
			lists[i], errs[i] = s.conns[i].greet()
		}
	}
	var others sync.WaitGroup
	s.began = time.Now()
	for i := 1; i < len(s.conns); i++ {
		others.Go(func() { connect(i) })
	}
	connect(0)
	others.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	listed, want := 0, 0
	for i, c := range s.conns {
		s.opening = max(s.opening, c.arrived.Sub(s.began))
		listed += int(gjson.Get(lists[i], "tools.#").Int())
	}
	for _, server := range st.servers {
		want += server.tools
	}
	if listed < want {
		return nil, fmt.Errorf("listed %d tools, not %d", listed, want)
	}
	return s, nil
}

func (st *stage) openMany(n int) ([]*session, error) {
	sessions := make([]*session, n)
	for i := range sessions {
		var err error
		if sessions[i], err = st.open(); err != nil {
			return nil, err
		}
	}
	return sessions, nil
}

func (s *session) close() {
	var all sync.WaitGroup
	for _, c := range s.conns {
		if c != nil {
			all.Go(c.close)
		}
	}
	all.Wait()
	s.conns = nil
}

// toolCall is a call, and a piece of text that shows its result to be the real one.
type toolCall struct{ server, tool, args, want string }

// caller is a call made ready, so that repeating it allocates nothing.
type caller struct {
	*conn
	params, want string
}

func (s *session) prepare(call toolCall) caller {
	entry, tool := 0, call.server+"__"+call.tool
	if !s.stage.subject.oneEntry {
		entry, tool = slices.IndexFunc(s.stage.servers, func(s server) bool { return s.name == call.server }), call.tool
	}
	return caller{s.conns[entry], `{"name":"` + tool + `","arguments":` + call.args + `}`, call.want}
}

// call returns the time from the request to its result.
func (c caller) call() (time.Duration, error) { return c.pipeline(1, 1) }

// pipeline makes total calls, keeping up to width of them in flight.
func (c caller) pipeline(total, width int) (time.Duration, error) {
	start := time.Now()
	for sent, answered := 0, 0; answered < total; answered++ {
		for ; sent < total && sent-answered < width; sent++ {
			c.queue(jsonrpc.CallTool, c.params)
			if err := c.flush(); err != nil {
				return 0, err
			}
		}
		result, err := c.result()
		if err != nil {
			return 0, err
		}
		if !strings.Contains(result, c.want) {
			return 0, fmt.Errorf("wrong result: %.200s", result)
		}
	}
	return c.arrived.Sub(start), nil
}
