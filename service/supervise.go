package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"lazymcp/internal/journal"
	"lazymcp/internal/state"
)

const (
	lookEvery  = 500 * time.Millisecond
	firstPause = 100 * time.Millisecond
	lastPause  = 30 * time.Second
)

// Supervise keeps the installed lazymcp running as the daemon, until ctx ends or the service or
// its daemon is stopped. When the program or the settings change, a new daemon takes over while
// the old one finishes its sessions. A service manager could only end one and then start the other.
//
// It outlives upgrades, so its terms with a daemon hold for every release: the daemon is
// `lazymcp service serve`; when its stdin ends it frees the socket and the ports, and then writes
// to stdout; and it exits with 0 when it should stay stopped.
func (s Service) Supervise(ctx context.Context) error {
	if err := os.MkdirAll(s.State.Path("run"), 0o700); err != nil {
		return err
	}
	lock := flock.New(s.lockPath())
	brief, cancel := context.WithTimeout(ctx, time.Second) // a status holds the lock for a moment
	defer cancel()
	if _, err := lock.TryLockContext(brief, glance); errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the service is already running")
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := state.WriteFile(s.pidPath(), fmt.Appendln(nil, os.Getpid())); err != nil {
		return err
	}
	defer func() { _ = os.Remove(s.pidPath()) }()

	var daemons sync.WaitGroup
	defer daemons.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log := journal.For(s.State, LogName)
	for pause := firstPause; ; {
		stamp, began := s.stamp(), time.Now()
		ended, giveWay := s.spawn(ctx, &daemons, log)
		err := s.watch(ctx, stamp, ended)
		if errors.Is(err, errReplaced) {
			log.Printf("%v, so a new daemon takes over", err)
			giveWay()
			continue
		} else if err == nil {
			return nil
		}
		if time.Since(began) > lastPause {
			pause = firstPause
		}
		log.Printf("the daemon failed (%v); starting it again in %v", err, pause)
		rested := make(chan error, 1)
		time.AfterFunc(pause, func() { rested <- err })
		if pause = min(2*pause, lastPause); s.watch(ctx, stamp, rested) == nil {
			return nil
		}
	}
}

var errReplaced = errors.New("the program or its settings changed")

// watch returns an event, errReplaced, or nil if the service should end.
func (s Service) watch(ctx context.Context, stamp string, event <-chan error) error {
	ticks := time.NewTicker(lookEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-event:
			return err
		case <-ticks.C:
			if _, err := os.Stat(s.pidPath()); err != nil {
				return nil //nolint:nilerr // it was stopped or purged
			}
			if s.stamp() != stamp {
				return errReplaced
			}
		}
	}
}

func (s Service) stamp() (stamp string) {
	for _, path := range []string{s.Path(CLI), s.settingsPath()} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}

// spawn starts a daemon, which ends with ctx. giveWay returns once another can take its place.
func (s Service) spawn(ctx context.Context, daemons *sync.WaitGroup, log journal.Log) (ended <-chan error, giveWay func()) {
	result := make(chan error, 1)
	settings, err := s.Settings()
	cmd := exec.CommandContext(ctx, s.Path(CLI), "service", "serve")
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = s.home(), append(os.Environ(), settings.Env...), logWriter{log}, patience/2
	inBackground(cmd)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = errors.Join(err, inErr, outErr); err != nil {
		cmd.Err = err // Start returns it, and closes the pipes
	}
	if err := cmd.Start(); err != nil {
		result <- err
		return result, func() {}
	}
	freed := make(chan struct{})
	daemons.Go(func() {
		_, _ = io.CopyN(io.Discard, stdout, 1)
		close(freed)
		result <- cmd.Wait()
	})
	return result, func() {
		_ = stdin.Close()
		select {
		case <-freed:
		case <-time.After(patience):
			_ = cmd.Process.Kill()
		}
	}
}

type logWriter struct{ log journal.Log }

func (w logWriter) Write(p []byte) (int, error) {
	w.log.Printf("%s", p)
	return len(p), nil
}
