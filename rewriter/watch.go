package rewriter

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// Watch plans again whenever the files change, until ctx ends. It calls visit with each
// plan that differs from the one before, as clients rewrite their files all day for
// reasons of their own. If visit returns false, the next change brings the same plan again.
func (p *Plan) Watch(ctx context.Context, interval time.Duration, visit func(*Plan) (done bool)) error {
	hasState := func() bool {
		_, err := os.Stat(string(p.Programs.State))
		return err == nil
	}
	const unseen = "unlike any plan's gist"
	last, inUse := unseen, hasState()
	for {
		// The stamp is taken before the scan, so that no change can fall between the two.
		stamp := p.Scan.Stamp()
		next, err := NewPlan(p.Scan.Machine, p.Programs, p.Request)
		if err != nil {
			return err
		}
		// Without the record, a purge would look like a home that was never set up.
		if inUse && !hasState() {
			return fmt.Errorf("%s has been removed; run `lazymcp setup` to start again", p.Programs.State)
		}
		p = next
		if gist := p.gist(); gist != last {
			last = gist
			// Once applied, the same plan is news again: the client has reverted it.
			if !visit(p) || p.Scan.Stamp() != stamp && gist != "" {
				last = unseen
			}
		}
		if inUse = inUse || hasState(); !p.Scan.Wait(ctx, stamp, interval) {
			return nil
		}
	}
}

func (p *Plan) gist() string {
	var gist strings.Builder
	for _, it := range p.Changes() {
		fmt.Fprintln(&gist, it.File.Path, it.Path, it.Argv(), it.URL, it.Prefix)
	}
	for _, it := range p.Unregistered() {
		fmt.Fprintln(&gist, it.NewURL())
	}
	for _, err := range p.Failures() {
		fmt.Fprintln(&gist, err)
	}
	return gist.String()
}
