package main

import "time"

// measure is one experiment. Each round, every subject takes one sample: a value for each row.
type measure struct {
	name     string
	subjects []string // ours; peers are in every measure that is not oursOnly
	oursOnly bool
	servers  func(*stage) ([]server, error)
	idle     time.Duration // the idle timeout, if not the usual one
	rounds   int
	sample   func(*stage) ([]float64, error)
	rows     []row
}

// row is one figure, compared with that of the base subject.
type row struct {
	title, unit string
	base        string
	targets     map[string]target
}

func both(t target) map[string]target { return map[string]target{"private": t, "shared": t} }

func private(t target) map[string]target { return map[string]target{"private": t} }

func measures() []measure {
	var (
		all     = []string{"bare", "relay", "private", "shared", "gateway", "dev", "http"}
		inFront = all[1:]
		lazy    = []string{"bare", "private", "shared", "gateway"}
		usual   = trivialServers(1, 30)
	)
	return []measure{
		{name: "start", subjects: append(all, "plain"), servers: usual, rounds: 61, sample: sampleStart, rows: []row{
			{"spawn to tool list, warm", "ms", "bare", both(times(1))},
		}},
		{name: "asleep", subjects: inFront, servers: usual, rounds: 3, sample: sampleAsleep, rows: []row{
			{"asleep: Pss each, 20 running", "MB", "relay", both(times(1.25))},
			{"asleep: CPU time each", "µs/s", "", both(atMost(0))},
		}},
		{name: "call", subjects: append(all, "relays"), servers: usual, rounds: 101, sample: sampleCall(smallCall, 1000, 0, time.Microsecond), rows: []row{
			{"small call, round trip", "µs", "relay", map[string]target{"private": times(1.1), "shared": times(1.9)}},
		}},
		{name: "spaced", subjects: all, servers: usual, rounds: 15, sample: sampleCall(smallCall, 9, 40*time.Millisecond, time.Microsecond), rows: []row{
			{"small call after a pause of 40 ms", "µs", "relay", nil},
		}},
		{name: "parallel", subjects: all, servers: usual, rounds: 15, sample: sampleParallel, rows: []row{
			{"32 calls in flight, each", "µs", "relay", private(times(1.6))},
		}},
		{name: "large", subjects: all, servers: usual, rounds: 9, sample: sampleCall(largeCall, 9, 0, time.Millisecond), rows: []row{
			{"4 MB result", "ms", "relay", private(times(2))},
		}},
		{name: "wake", subjects: lazy, servers: usual, rounds: 51, sample: sampleTwoWakes, rows: []row{
			{"first call of a sleeping server (bare: from its spawn; shared: starts the daemon too)", "ms", "bare", both(plus(3))},
			{"the same for a second server, with the daemon running", "ms", "bare", both(plus(3))},
		}},
		{name: "release", subjects: inFront, servers: usual, rounds: 1, sample: sampleRelease, rows: []row{
			{"awake: Pss after a small call", "MB", "relay", nil},
			{"awake: Pss straight after a 4 MB result", "MB", "relay", nil},
			{"awake: Pss " + releaseWait.String() + " after a 4 MB result", "MB", "relay", nil},
		}},
		{name: "tools", subjects: lazy, servers: trivialServers(1, 1000), rounds: 9, sample: sampleManyTools, rows: []row{
			{"1,000 tools: first call (bare: from its spawn)", "ms", "bare", nil},
			{"1,000 tools: spawn to tool list", "ms", "bare", nil},
		}},
		{name: "servers", subjects: lazy, servers: trivialServers(50, 30), rounds: 3, sample: sampleStart, rows: []row{
			{"50 servers: spawn to all tool lists", "ms", "bare", nil},
		}},
		{name: "check", subjects: []string{"gateway"}, oursOnly: true, servers: trivialServers(50, 30), rounds: 9,
			sample: sampleCheck, rows: []row{{"50 servers: lazymcp gateway check", "ms", "", nil}}},
		{name: "sessions", subjects: []string{"relay", "private", "shared"}, servers: usual, rounds: 3, sample: sampleSessions, rows: []row{
			{"200 sessions: open and call once, each", "ms", "relay", nil},
			{"200 sessions: Pss in all, awake", "MB", "relay", nil},
		}},
		{name: "status", subjects: []string{"private", "shared"}, oursOnly: true, servers: usual, rounds: 3,
			sample: sampleStatus, rows: []row{{"200 sessions: lazymcp status", "ms", "", nil}}},
		{name: "fleet", subjects: lazy, servers: fleetServers, rounds: 3, sample: sampleFleet, rows: []row{
			{"fleet of 5 sessions with 7 real servers: Pss in all", "MB", "bare", both(lessBy(38))},
			{"fleet: spawn to all tool lists, a session", "ms", "bare", both(lessBy(80))},
		}},
		{name: "day", subjects: lazy, servers: fleetServers, idle: dayIdle, rounds: 1, sample: sampleDay, rows: []row{
			{"working day: Pss in all, after some calls", "MB", "bare", nil},
			{"working day: Pss in all, after the idle timeout", "MB", "bare", nil},
		}},
		{name: "clients", subjects: lazy, oursOnly: true, servers: fleetServers, rounds: 3, sample: sampleClients, rows: []row{
			{"Codex with 7 real servers: first model request", "ms", "bare", nil},
			{"Claude Code with 7 real servers: first model request", "ms", "bare", nil},
		}},
		{name: "npx", subjects: []string{"bare", "private"}, servers: npxServer, rounds: 15, sample: sampleNpx, rows: []row{
			{"npx server: spawn to first tool result", "ms", "bare", private(lessBy(2.5))},
			{"npx server: Pss in all, awake", "MB", "bare", nil},
			{"npx server: npm processes left resident", "", "", private(atMost(0))},
		}},
	}
}
