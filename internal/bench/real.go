package main

import (
	"fmt"
	"os"
	"time"

	"lazymcp/internal/e2e"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
)

const fleetSessions = 5

var readGraph = toolCall{"memory", "read_graph", `{}`, "entities"}

// fleetServers are started as installed programs. Through npx, the direct ones would look worse.
func fleetServers(st *stage) ([]server, error) {
	st.env = append(st.env, "CONTEXT7_API_URL="+e2e.Context7API(), "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1")
	return []server{
		{"everything", []string{e2e.Everything.Program()}, 1, wrapper.Keep},
		{"filesystem", []string{e2e.Filesystem.Program(), string(st.home)}, 1, wrapper.Idle},
		{"memory", []string{e2e.Memory.Program()}, 1, wrapper.Idle},
		{"thinking", []string{e2e.SequentialThinking.Program()}, 1, wrapper.Keep},
		{"playwright", []string{e2e.Playwright.Program()}, 1, wrapper.Keep},
		{"devtools", []string{e2e.ChromeDevTools.Program(), "--no-usage-statistics"}, 1, wrapper.Keep},
		{"context7", []string{e2e.Context7.Program()}, 1, wrapper.Shared},
	}, e2e.Offline()
}

func sampleFleet(st *stage) ([]float64, error) {
	sessions, err := st.openMany(fleetSessions)
	if err != nil {
		return nil, err
	}
	var times []float64
	for _, s := range sessions {
		times = append(times, millis(s.opening))
	}
	time.Sleep(time.Second)
	return []float64{st.usage().megabytes, median(times)}, nil
}

// dayIdle stands in for the usual five minutes.
const dayIdle = 8 * time.Second

// sampleDay has every session of the fleet look up documentation, two read their memory, and one think.
func sampleDay(st *stage) ([]float64, error) {
	sessions, err := st.openMany(fleetSessions)
	if err != nil {
		return nil, err
	}
	for _, work := range []struct {
		sessions int
		call     toolCall
	}{
		{1, toolCall{"thinking", "sequentialthinking", `{"thought":"first","thoughtNumber":1,"totalThoughts":1,"nextThoughtNeeded":false}`, "thoughtNumber"}},
		{2, readGraph},
		{fleetSessions, toolCall{"context7", "query-docs", `{"libraryId":"/a/b","query":"how"}`, "the manual"}},
	} {
		for _, s := range sessions[:work.sessions] {
			if _, err := s.prepare(work.call).call(); err != nil {
				return nil, err
			}
		}
	}
	busy := st.usage()
	time.Sleep(dayIdle + 3*time.Second)
	return []float64{busy.megabytes, st.usage().megabytes}, nil
}

// sampleClients has each client wait for all its servers, so that every subject gives the model the same tools.
func sampleClients(st *stage) ([]float64, error) {
	var times []float64
	for _, client := range []e2e.Client{e2e.Codex, e2e.ClaudeCode} {
		config, runs := st.home.Path(client.ConfigFile()), 1
		if _, err := os.Stat(config); err != nil {
			runs += 2 // to fill the catalogs, which takes two sessions if Claude Code gives up on a slow probe
			if err := state.WriteFile(config, []byte(client.Config(st.entries...))); err != nil {
				return nil, err
			}
		}
		var took time.Duration
		for range runs {
			s, err := e2e.Open(client, st.home, e2e.Options{Env: st.env})
			if err != nil {
				return nil, err
			}
			if offered := len(s.Tools()); offered < len(st.servers) {
				return nil, fmt.Errorf("%s was offered only %d tools", client, offered)
			}
			took = s.FirstRequest
			if err := s.Close(); err != nil {
				return nil, err
			}
		}
		times = append(times, millis(took))
	}
	return times, nil
}

// npxServer comes from a registry on loopback, which is kinder to npx than a real network is.
func npxServer(st *stage) ([]server, error) {
	return []server{{"memory", e2e.Memory.Npx(), 1, wrapper.Idle}}, e2e.Install(st.home, e2e.Memory)
}

func sampleNpx(st *stage) ([]float64, error) {
	s, c, err := st.awake(readGraph)
	if err != nil {
		return nil, err
	}
	u := st.usage()
	return []float64{millis(c.arrived.Sub(s.began)), u.megabytes, u.npm}, nil
}
