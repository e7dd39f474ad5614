// Package usage keeps what `status` shows: what each server was measured to cost, and a
// small record of each session that is open now.
package usage

import (
	"fmt"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
)

const (
	format = 1
	costs  = "costs"
)

// Cost is what it takes to run a server.
type Cost struct {
	Memory uint64        // of its process tree, in bytes; 0 if unknown
	Start  time.Duration // from its spawn to its first message
}

// Measured returns the cost of a command line, if it has ever been started. It writes nothing.
func Measured(dir state.Dir, command string, args []string) (Cost, bool) {
	if _, err := os.Stat(dir.Path(costs)); err != nil {
		return Cost{}, false
	}
	return CostOf(dir, catalog.LoadSalt(dir).Hash(append([]string{command}, args...)...))
}

// CostOf returns the cost that is kept under the salted hash of a command line.
func CostOf(dir state.Dir, server string) (Cost, bool) {
	data, _ := os.ReadFile(dir.Path(costs, server))
	stored := gjson.ParseBytes(data)
	return Cost{
		Memory: stored.Get("memory").Uint(),
		Start:  time.Duration(stored.Get("startMicros").Int()) * time.Microsecond,
	}, stored.Get("format").Int() == format
}

// SaveCost keeps a cost under a key.
func SaveCost(dir state.Dir, server string, cost Cost) error {
	return state.WriteFile(dir.Path(costs, server),
		fmt.Appendf(nil, `{"format":%d,"memory":%d,"startMicros":%d}`+"\n", format, cost.Memory, cost.Start.Microseconds()))
}
