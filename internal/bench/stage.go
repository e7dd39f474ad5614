package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"lazymcp/internal/e2e"
	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
)

// programs is the folder of lazymcp, lazymcp-run and the bench- programs.
type programs string

func (p programs) path(name string) string { return filepath.Join(string(p), name) }

// server is what a subject stands in front of.
type server struct {
	name    string
	command []string
	tools   int            // it lists at least this many
	policy  wrapper.Policy // the most that it allows, as in its recipe
}

// stage is a subject set up for one measure, in a throwaway home.
type stage struct {
	programs programs
	subject  *subject
	home     testkit.Home
	env      []string
	idle     time.Duration
	servers  []server
	entries  []e2e.Entry
	log      *os.File // the stderr of everything
	sessions []*session
	cleanups []func()
}

// newStage's result must be removed, even after an error.
func newStage(ctx context.Context, bin programs, subject *subject, m measure) (*stage, error) {
	st := &stage{programs: bin, subject: subject, idle: cmp.Or(m.idle, 5*time.Minute)}
	dir, err := os.MkdirTemp("", "lz")
	if err != nil {
		return st, err
	}
	st.home, st.env = testkit.Home(dir), []string{"TMPDIR=" + dir}
	st.cleanups = append(st.cleanups, func() { _ = errors.Join(st.log.Close(), os.RemoveAll(dir)) })
	if st.log, err = os.OpenFile(st.home.Path("stderr"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
		return st, err
	}
	if st.servers, err = m.servers(st); err != nil {
		return st, err
	}
	if err := st.makeEntries(); err != nil {
		return st, err
	}
	// The first session fills the subject's caches, and is not timed.
	_, err = st.turn(ctx, func(*stage) ([]float64, error) { return nil, nil })
	return st, err
}

func (st *stage) remove() {
	for _, cleanup := range st.cleanups {
		cleanup()
	}
}

func (st *stage) command(argv ...string) *exec.Cmd {
	cmd := st.home.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = append(cmd.Env, st.env...), st.log
	return cmd
}

// lazymcp times a command.
func (st *stage) lazymcp(args ...string) (time.Duration, error) {
	start := time.Now()
	if err := st.command(append([]string{st.programs.path("lazymcp")}, args...)...).Run(); err != nil {
		return 0, st.explain(fmt.Errorf("lazymcp %s: %w", args[0], err))
	}
	return time.Since(start), nil
}

// turn takes one sample. Nothing of the subject runs before or after it, so subjects share
// neither processor time nor, which would lower their Pss, pages.
func (st *stage) turn(ctx context.Context, sample func(*stage) ([]float64, error)) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, func() { e2e.KillAll(st.home) })() // which ends a blocked read
	defer e2e.KillAll(st.home)
	defer st.closeSessions()

	if st.subject.daemon != "" {
		daemon := st.command(expand(st.subject.daemon, st, st.servers...)...)
		if err := daemon.Start(); err != nil {
			return nil, err
		}
		go func() { _ = daemon.Wait() }()
		time.Sleep(200 * time.Millisecond) // there is no general way to ask whether it listens
	}
	// A peer may keep its cache in a daemon that the first session starts.
	if _, err := st.open(); err != nil {
		return nil, st.explain(err)
	}
	st.closeSessions()
	values, err := sample(st)
	if err != nil {
		return nil, st.explain(cmp.Or(ctx.Err(), err))
	}
	return values, nil
}

// ageCatalogs makes ours a day old, as they are in use. A wake does not renew one that is seconds old.
func (st *stage) ageCatalogs() error {
	paths, _ := filepath.Glob(filepath.Join(catalog.Root(state.In(string(st.home))), "*", "[^.]*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		c, _, err := catalog.Decode(data)
		if err != nil {
			return err
		}
		c.Recorded = time.Now().Add(-24 * time.Hour)
		// Writing over a file would start the disk, during the sample.
		if err := errors.Join(os.Remove(path), os.WriteFile(path, c.Encode(nil), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (st *stage) closeSessions() {
	for _, s := range st.sessions {
		s.close()
	}
	st.sessions = nil
}

// explain adds the last line of stderr to an error.
func (st *stage) explain(err error) error {
	data, _ := os.ReadFile(st.log.Name())
	log := strings.TrimSpace(string(data))
	if log == "" {
		return err
	}
	return fmt.Errorf("%w (%.200s)", err, log[strings.LastIndexByte(log, '\n')+1:])
}
