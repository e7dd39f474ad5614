package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"lazymcp/internal/e2e"
)

// usage is what a stage's processes have and have had.
type usage struct {
	megabytes float64 // Pss, which divides a shared page among the processes that share it
	cpu       time.Duration
	npm       float64 // how many are npm
}

// usage counts everything in the home, daemons and watchers included, except the trivial
// server: a measure that runs it is about what stands in front.
func (st *stage) usage() usage {
	var u usage
	for pid, line := range e2e.Processes(st.home) {
		if strings.HasPrefix(line, st.programs.path("bench-server")) {
			continue
		}
		if strings.HasPrefix(line, "npm ") {
			u.npm++
		}
		u.megabytes += numberAfter("\nPss:", fmt.Sprintf("/proc/%d/smaps_rollup", pid)) / 1024
		// Clock ticks, in /proc/PID/stat, are too coarse to show a timer that fires now and then.
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, path := range threads {
			u.cpu += time.Duration(numberAfter("", path))
		}
	}
	return u
}

// numberAfter is 0 for a process that has gone.
func numberAfter(label, path string) float64 {
	data, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(data), label)
	var n float64
	_, _ = fmt.Sscan(rest, &n)
	return n
}
