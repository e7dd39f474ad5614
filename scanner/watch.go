package scanner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Stamp sums up the state of the files that the scan depends on, present or not.
func (r *Result) Stamp() string {
	paths := slices.Clone(r.ruleFrom)
	for _, file := range slices.Concat(r.Looked, r.Files) {
		paths = append(paths, file.Path)
	}
	var stamp strings.Builder
	for _, path := range paths {
		matches := []string{path}
		if strings.Contains(path, "*") {
			matches, _ = filepath.Glob(path)
		}
		for _, match := range matches {
			if info, err := os.Stat(match); err == nil {
				fmt.Fprintln(&stamp, match, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
		}
	}
	return stamp.String()
}

// Wait returns true once the files differ from a stamp, or false when ctx ends.
// It polls, because notifications miss the folders that do not exist yet and the
// targets of links, and on macOS would open every file in the home directory.
func (r *Result) Wait(ctx context.Context, stamp string, interval time.Duration) bool {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	for r.Stamp() == stamp {
		select {
		case <-ctx.Done():
			return false
		case <-ticks.C:
		}
	}
	return ctx.Err() == nil
}
