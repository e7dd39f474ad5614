package journal

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"time"

	"lazymcp/internal/state"
)

// Event is one line of a log.
type Event struct {
	Time   time.Time
	Server string
	Text   string // starts with the writer's process id, in brackets
}

// Servers returns the names of the servers that have a log.
func Servers(dir state.Dir) []string {
	entries, _ := os.ReadDir(dir.Path(folder))
	var names []string
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), suffix)
		if digits, ok := strings.CutPrefix(name, encoded); ok {
			decoded, _ := hex.DecodeString(digits)
			name = string(decoded)
		}
		if isLog {
			names = append(names, name)
		}
	}
	return names
}

// Read returns the events of the named servers, oldest first.
func Read(dir state.Dir, servers []string) []Event {
	var events []Event
	for _, server := range servers {
		path := string(For(dir, server))
		for _, file := range []string{path + older, path} {
			data, _ := os.ReadFile(file)
			for line := range strings.Lines(string(data)) {
				when, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
				if t, err := time.Parse(stamp, when); err == nil {
					events = append(events, Event{t, server, text})
				}
			}
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}

// Prune removes the logs that nothing has been written to for maxAge.
func Prune(dir state.Dir, maxAge time.Duration) {
	state.Prune(dir.Path(folder), maxAge)
}
