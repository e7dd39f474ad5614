package wrapper

import (
	"os"
	"time"

	"lazymcp/internal/journal"
	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/usage"
)

const (
	pruneEvery = time.Hour
	keepFor    = 30 * 24 * time.Hour
)

// prune removes old catalogs, logs and records, unless some wrapper did so lately.
func prune(dir state.Dir, catalogs string) {
	stamp := dir.Path("pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pruneEvery {
		return
	}
	if state.WriteFile(stamp, nil) != nil {
		return
	}
	catalog.Prune(catalogs)
	journal.Prune(dir, keepFor)
	usage.Prune(dir, keepFor)
}
