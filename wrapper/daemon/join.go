package daemon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"lazymcp/internal/pipe"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/process"
)

// Argument makes a program run as the on-demand daemon. It is followed by the socket.
// The daemon writes a line to its stdout once it listens.
const Argument = "--as-daemon"

// startPatience bounds the wait for a daemon to come up, before a wrapper does without.
const startPatience = 5 * time.Second

// Connector returns a connector that seats a session at the daemon, starting that if need
// be, and falls back to the config's own connector.
func Connector(cfg wrapper.Config) wrapper.Connector {
	since := time.Now()
	return func(start wrapper.Start) (wrapper.Upstream, error) {
		if start.Private {
			return cfg.Connect(start)
		}
		c, answer, err := join(cfg, start, since)
		switch {
		case err != nil:
			start.Unshared(err.Error())
			return cfg.Connect(start)
		case answer.Error != "":
			_ = c.Close()
			return nil, errors.New(answer.Error)
		}
		return seat{c, answer.PID}, nil
	}
}

func join(cfg wrapper.Config, start wrapper.Start, since time.Time) (*conn, reply, error) {
	spec := cfg.Spec
	spec.Env = catalog.WithoutSession(spec.Env)
	if slices.ContainsFunc(slices.Concat(spec.Env, spec.Args, []string{spec.Command, spec.Dir}), func(s string) bool { return !utf8.ValidString(s) }) {
		return nil, reply{}, errors.New("its command line or environment is not UTF-8")
	}
	var umask int
	withUmask(0o077, func(own int) { umask = own })
	line := joining{key: cfg.Salt.Key(cfg.Sharing()) + " " + strconv.Itoa(umask), umask: umask, spec: spec, start: start}.line()
	for attempt := 0; ; attempt++ {
		c, err := reach(Socket(cfg.State), since)
		if err != nil {
			return nil, reply{}, err
		}
		answer, err := c.takeSeat(line)
		if err == nil {
			return c, answer, nil
		}
		// An unused daemon may be exiting just as we arrive.
		if _ = c.Close(); attempt > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, reply{}, unanswered(err)
		}
	}
}

// reach dials the daemon. Of the wrappers that find none, the one with the lock starts it.
func reach(socket string, since time.Time) (*conn, error) {
	if err := checkLength(socket); err != nil {
		return nil, err
	}
	for pause, deadline := time.Millisecond, time.Now().Add(startPatience); ; pause = min(pause*5/4, 20*time.Millisecond) {
		c, err := dial(socket)
		if !errors.Is(err, ErrNotRunning) || time.Now().After(deadline) {
			return c, err
		}
		starting, err := tryLock(socket + ".start")
		if starting != nil {
			// The last holder may have finished between our dial and our lock.
			if c, err = dial(socket); err != nil {
				c, err = spawn(socket, since)
			}
			_ = starting.Close()
		}
		if err != nil {
			return nil, fmt.Errorf("the daemon could not be started: %w", err)
		} else if c != nil {
			return c, nil
		}
		time.Sleep(pause)
	}
}

// spawn starts this program as the daemon, with none of a session's secrets in its environment,
// and dials it as soon as it has written its line or ended.
func spawn(socket string, since time.Time) (*conn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(self); err != nil || info.ModTime().After(since) && info.ModTime().Before(time.Now()) {
		return nil, errors.New("lazymcp has been upgraded or removed since this session began")
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !slices.Contains([]string{"HOME", "USERPROFILE", "SYSTEMROOT", "PATH", "GORACE"}, name)
	})
	ready, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ready.Close() }()
	err = process.Detach(self, []string{Argument, socket}, append(env, pipe.Environment...), filepath.Dir(socket), stdout)
	if _ = stdout.Close(); err != nil {
		return nil, err
	}
	defer time.AfterFunc(startPatience, func() { _ = ready.Close() }).Stop()
	_, _ = ready.Read(make([]byte, 1))
	return dial(socket)
}
