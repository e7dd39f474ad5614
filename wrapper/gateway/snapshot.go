package gateway

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/state"
	"lazymcp/wrapper"
)

const (
	// quiet is how long a server must do nothing of its own accord before its lists count as
	// final. Some add tools, or ask for roots, a few hundred milliseconds after the handshake.
	quiet = 500 * time.Millisecond
	// maxRounds bounds the snapshot of a server that never holds still.
	maxRounds = 4
	// atOnce is how many servers a snapshot runs side by side.
	atOnce = 8
)

// Summary says what a server's catalog offers.
type Summary struct {
	Server      string  `json:"server"`
	Tools       int     `json:"tools"`
	Prompts     int     `json:"prompts"`
	Resources   int     `json:"resources"`
	IdleSeconds float64 `json:"idleSeconds"`
	Catalog     string  `json:"catalog"`
	// Deferred says that there is no catalog yet, and that the one tool is ALIAS__connect.
	Deferred bool `json:"deferred,omitempty"`
	// UnknownTools are the names in enabledTools and disabledTools that the server does not have.
	UnknownTools []string `json:"unknownTools,omitempty"`
}

func (s *server) summary() Summary {
	sum := Summary{
		Server: s.alias, Tools: len(s.names[tools]), Prompts: len(s.names[prompts]), Resources: len(s.names[resources]),
		IdleSeconds: s.idle.Seconds(), Catalog: s.catalog, Deferred: s.greeting == "",
	}
	if sum.Deferred {
		sum.Tools = 1
		return sum
	}
	known := map[string]bool{}
	for _, name := range gjson.Get(s.lists[tools], "#.name").ForEach {
		known[name.Str] = true
	}
	sum.UnknownTools = slices.DeleteFunc(slices.Concat(s.enabledTools, s.disabledTools), func(name string) bool { return known[name] })
	return sum
}

// Check reads the catalogs as serve would, and starts nothing. With an error, it still
// returns the servers whose catalogs could be read.
func Check(config *Config) ([]Summary, error) {
	g, err := New(config, "", io.Discard)
	summaries := []Summary{}
	for _, s := range g.servers {
		summaries = append(summaries, s.summary())
	}
	return summaries, err
}

// Snapshot records the server with an alias, or every server if that is empty, and reports
// on each as it finishes. One that fails keeps the catalog that it had.
func Snapshot(config *Config, dir state.Dir, alias string, report func(Summary, error)) error {
	var chosen []*entry
	var aliases []string
	for _, e := range config.entries {
		if aliases = append(aliases, e.alias); alias == "" || alias == e.alias {
			chosen = append(chosen, e)
		}
	}
	if alias != "" && chosen == nil {
		return fmt.Errorf("%s has no server %q; it has: %s", config.path, alias, strings.Join(aliases, ", "))
	}
	var running sync.WaitGroup
	var reporting sync.Mutex
	turns := make(chan struct{}, atOnce)
	for _, e := range chosen {
		turns <- struct{}{}
		running.Go(func() {
			summary, err := snapshot(config, dir, *e)
			<-turns
			reporting.Lock()
			defer reporting.Unlock()
			report(summary, err)
		})
	}
	running.Wait()
	return nil
}

func snapshot(config *Config, dir state.Dir, e entry) (Summary, error) {
	if err := e.checkReplaceable(); err != nil {
		return Summary{}, err
	}
	// Listing is part of starting, and the server must stay up while it is watched.
	e.timeout, e.idle = e.startup, 0
	g := newGateway(config, dir, io.Discard)
	s := g.add(&e, nil)
	var err error
	for range maxRounds {
		var before, after int
		done := make(chan error, 1)
		g.locked(func() {
			before = s.stirs
			s.discover(func(err error) { done <- err })
		})
		if err = <-done; err != nil {
			break
		}
		time.Sleep(quiet)
		if g.locked(func() { after = s.stirs }); after == before {
			break
		}
	}
	g.Close(0, wrapper.StopGrace)

	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		return Summary{}, fmt.Errorf("%s: %w", e.alias, err)
	}
	if err := s.checkNames(); err != nil {
		return Summary{}, err
	}
	if habits := s.store.habits.Load(); habits != nil {
		s.habits = *habits
	}
	if err := e.write(&s.recording); err != nil {
		return Summary{}, fmt.Errorf("%s: %w", e.alias, err)
	}
	return s.summary(), nil
}
