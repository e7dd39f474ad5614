// Command bench measures lazymcp against a bare server, a relay that only copies bytes, and
// any peers. It drives whole programs over stdio, on Linux. Run it with `make bench`.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	self, err := os.Executable()
	if err == nil {
		err = run(ctx, programs(filepath.Dir(self)), os.Args[1:], os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func subjectName(s *subject) string { return s.name }
func measureName(m measure) string  { return m.name }

func run(ctx context.Context, bin programs, args []string, out io.Writer) error {
	subjects, all := ownSubjects(), measures()
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	onlySubjects := flags.String("subjects", "", "run only these: peers' names, or "+names(subjects, subjectName))
	onlyMeasures := flags.String("measures", "", "run only these: "+names(all, measureName))
	rounds := flags.Uint("rounds", 0, "turns for each subject, in place of each measure's own number")
	flags.Func("peer", "add a subject as `NAME=COMMAND`, in which {server} is the server's command line,\n"+
		"{config} a server file for it, {name} its name and {home} the throwaway home", func(value string) error {
		name, command, _ := strings.Cut(value, "=")
		if strings.TrimSpace(command) == "" {
			return errors.New("want NAME=COMMAND")
		}
		subjects = append(subjects, peerSubject(name, command))
		return nil
	})
	flags.Func("peer-daemon", "a `COMMAND` that the last -peer needs running; a word with {config} is repeated for each server", func(command string) error {
		last := subjects[len(subjects)-1]
		if !last.peer {
			return errors.New("it must follow a -peer")
		}
		last.daemon = command
		return nil
	})
	_ = flags.Parse(args) // it exits on an error

	subjects, subjectErr := choose(subjects, subjectName, *onlySubjects)
	all, measureErr := choose(all, measureName, *onlyMeasures)
	if err := errors.Join(subjectErr, measureErr); err != nil {
		return err
	}
	var failure error
	for _, m := range all {
		m.rounds = cmp.Or(int(*rounds), m.rounds)
		outcomes := m.run(ctx, bin, subjects)
		if len(outcomes) == 0 {
			continue
		}
		if err := cmp.Or(ctx.Err(), report(out, m, outcomes)); err != nil {
			return err
		}
		if slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.err != nil && !o.subject.peer }) {
			failure = errors.New("a subject of ours failed")
		}
	}
	return failure
}

// run has the subjects take turns, so that a change in the machine's load falls on all alike.
func (m measure) run(ctx context.Context, bin programs, subjects []*subject) []*outcome {
	var outcomes []*outcome
	var stages []*stage
	for _, s := range subjects {
		if slices.Contains(m.subjects, s.name) || s.peer && !m.oursOnly {
			st, err := newStage(ctx, bin, s, m)
			defer st.remove()
			stages, outcomes = append(stages, st), append(outcomes, &outcome{subject: s, err: err})
		}
	}
	for round := range m.rounds {
		for turn := range stages {
			i := (round + turn) % len(stages)
			if o := outcomes[i]; o.err == nil && ctx.Err() == nil {
				var sample []float64
				sample, o.err = stages[i].turn(ctx, m.sample)
				o.samples = append(o.samples, sample)
			}
		}
	}
	return outcomes
}

func names[T any](items []T, name func(T) string) string {
	var all []string
	for _, item := range items {
		all = append(all, name(item))
	}
	return strings.Join(all, ",")
}

// choose returns the items in a comma-separated list, or all of them for an empty one.
func choose[T any](items []T, name func(T) string, list string) ([]T, error) {
	if list == "" {
		return items, nil
	}
	var chosen []T
	for wanted := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(items, func(item T) bool { return name(item) == wanted })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", wanted, names(items, name))
		}
		chosen = append(chosen, items[i])
	}
	return chosen, nil
}
