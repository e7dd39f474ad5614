package wrapper

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Flags are the options of a wrapper's command line.
type Flags struct {
	config string
	edits  []func(*Spec) // what the flags change, in order, so that they override a server file
}

// Register adds the flags to a set.
func (f *Flags) Register(set *flag.FlagSet) {
	text := func(name, usage string, parse func(string) (func(*Spec), error)) {
		set.Func(name, usage, func(value string) error {
			edit, err := parse(value)
			f.edits = append(f.edits, edit)
			return err
		})
	}
	toggle := func(name, usage string, field func(*Spec) *bool) {
		set.Var(boolValue(func(on bool) { f.edits = append(f.edits, func(s *Spec) { *field(s) = on }) }), name, usage)
	}
	duration := func(name, usage string, field func(*Spec) *time.Duration) {
		text(name, usage, func(value string) (func(*Spec), error) {
			d, err := parseDuration(value, name == "call-timeout")
			return func(s *Spec) { *field(s) = d }, err
		})
	}

	set.StringVar(&f.config, "config", "", "read the server from a JSON `file`, in place of a command")
	text("name", "the server's `name` in status, logs and errors", func(value string) (func(*Spec), error) {
		return func(s *Spec) { s.Name = value }, nil
	})
	text("policy", "the `policy`: keep (the default), idle or shared", func(value string) (func(*Spec), error) {
		policy, err := ParsePolicy(value)
		return func(s *Spec) { s.Policy = policy }, err
	})
	text("ignore-env", "a `variable` (or PREFIX*) whose value does not matter to the server; repeatable", func(value string) (func(*Spec), error) {
		return func(s *Spec) { s.IgnoreEnv = append(s.IgnoreEnv, strings.Split(value, ",")...) }, nil
	})
	duration("idle-timeout", "stop an idle or shared server after this `duration` without a request (default 5m)",
		func(s *Spec) *time.Duration { return &s.IdleTimeout })
	duration("startup-timeout", "give up on a start after this `duration` (default 3m)",
		func(s *Spec) *time.Duration { return &s.StartupTimeout })
	duration("call-timeout", "cancel a request after this `duration` (default never)",
		func(s *Spec) *time.Duration { return &s.CallTimeout })
	toggle("any-dir", "the server does not depend on the working directory", func(s *Spec) *bool { return &s.AnyDir })
	toggle("strict", "refuse a server that differs from its catalog", func(s *Spec) *bool { return &s.Strict })
	toggle("exact-command", "always start through npx, never the package's program directly", func(s *Spec) *bool { return &s.ExactCommand })
}

// boolValue is flag.BoolFunc under the type name that cobra's help knows.
type boolValue func(bool)

func (boolValue) IsBoolFlag() bool { return true }
func (boolValue) String() string   { return "false" }

func (set boolValue) Set(text string) error {
	on, err := strconv.ParseBool(text)
	set(on)
	return err
}

func parseDuration(text string, mayBeZero bool) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d == 0 && !mayBeZero {
		return 0, fmt.Errorf("%q is not a positive duration such as 15s or 5m", text)
	}
	return d, nil
}

// ErrUsage says that a command line does not name exactly one server.
var ErrUsage = errors.New("name one server: put its command after --, or give --config FILE")

// Spec applies the flags, and the server file or command line, to base.
func (f *Flags) Spec(base Spec, command []string) (Spec, error) {
	spec := base
	switch {
	case f.config != "" && len(command) > 0, base.URL != "" && (f.config != "" || len(command) > 0):
		return spec, ErrUsage
	case f.config != "":
		var err error
		if spec, err = ReadFile(f.config, base); err != nil {
			return spec, err
		}
	case len(command) > 0 && command[0] != "":
		spec.Command, spec.Args = command[0], command[1:]
	case base.URL == "":
		return spec, ErrUsage
	}
	for _, edit := range f.edits {
		edit(&spec)
	}
	return spec, nil
}
