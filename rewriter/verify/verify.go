// Package verify starts an entry's server directly and through its wrapper, as the
// entry's client would, and compares what they answer.
package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lazymcp/internal/secret"
	"lazymcp/scanner"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/survey"
)

// Options say how to verify.
type Options struct {
	// Tool, if set, is called with Args, a JSON object: once directly and once wrapped.
	Tool, Args string
	// Timeout is how long each answer may take.
	Timeout time.Duration
	// Progress is told of each step.
	Progress func(step string)
}

// Report is what a server that answers the same both ways was seen to do.
type Report struct {
	Versions []string // of the protocol, which were tried
	Tools    int
	// Direct and Wrapped are the times from the start to the first lists.
	Direct, Wrapped time.Duration
}

// ErrDirect says that the wrapper is not what makes a server fail.
var ErrDirect = errors.New("it fails directly too")

// SkipError is the error for an entry that must not or cannot be started here.
type SkipError string

func (e SkipError) Error() string { return string(e) }

// Entry verifies a wrapped entry in each era of the protocol that its server speaks.
// Its errors have secrets masked.
func Entry(ctx context.Context, m scanner.Machine, e *scanner.Entry, options Options) (Report, error) {
	switch {
	case e.Remote():
		return Report{}, SkipError("it is remote; `lazymcp setup status` checks its port")
	case !e.Wrapped():
		return Report{}, SkipError("not wrapped")
	case !e.File.Editable():
		return Report{}, SkipError("in a project's file; name the project with --project")
	case e.Rule != "":
		return Report{}, SkipError(e.Rule)
	case e.Disabled():
		return Report{}, SkipError("disabled")
	}
	argv := m.ExpandAll(e, e.Argv())
	env, err := m.Environment(e)
	if err != nil {
		return Report{}, err
	}
	if strings.Contains(strings.Join(slices.Concat(argv, e.Env()), " "), "${input:") {
		return Report{}, SkipError("it needs an input that only " + e.File.Client.Name + " can ask for")
	}
	command := func(argv []string) process.Command {
		return process.Command{Name: argv[0], Args: argv[1:], Env: env, Dir: m.WorkDir(e)}
	}
	v := verifier{Options: options, direct: command(argv[len(e.Prefix):]), wrapped: command(argv)}
	report, err := v.run(ctx)
	if err != nil {
		own, _ := m.OwnEnv(e) // Environment has just read the same
		for i, variable := range own {
			_, own[i], _ = strings.Cut(variable, "=")
		}
		masked := secret.Text(err.Error(), env, argv, own...)
		if errors.Is(err, ErrDirect) {
			return report, fmt.Errorf("%w%s", ErrDirect, strings.TrimPrefix(masked, ErrDirect.Error()))
		}
		return report, errors.New(masked)
	}
	return report, nil
}

type verifier struct {
	Options
	direct, wrapped process.Command
}

func (v *verifier) run(ctx context.Context) (report Report, err error) {
	call := v.Tool != ""
	v.Progress("starting it directly")
	old, oldErr := v.session(ctx, v.direct, opening{initialize: true}, call)
	if oldErr != nil && !errors.Is(oldErr, errRefused) {
		return report, fmt.Errorf("%w: %w", ErrDirect, oldErr)
	}
	v.Progress("trying the newer protocol")
	newer, newErr := v.session(ctx, v.direct, opening{probe: true, wait: old.took + survey.ProbePatience}, call && oldErr != nil)
	if oldErr != nil && newErr != nil {
		return report, fmt.Errorf("%w: %w", ErrDirect, oldErr)
	}
	if oldErr == nil {
		// Today's clients probe first, which the wrapper has to turn down for an older server.
		err = v.compare(ctx, &report, old, opening{probe: newErr != nil, wait: old.took + survey.ProbePatience, initialize: true})
	}
	if newErr == nil && err == nil {
		err = v.compare(ctx, &report, newer, opening{probe: true, wait: v.Timeout})
	}
	return report, errors.Join(err, ctx.Err())
}

// compare runs two wrapped sessions, as the first may record and the second then replays.
func (v *verifier) compare(ctx context.Context, report *Report, want transcript, how opening) error {
	_, called := want.answers[jsonrpc.CallTool]
	for i, step := range []string{"starting it wrapped", "replaying its catalog"} {
		v.Progress(step)
		got, err := v.session(ctx, v.wrapped, how, called && i == 1)
		if err != nil {
			return fmt.Errorf("it fails only when wrapped: %w", err)
		}
		for _, method := range slices.Sorted(maps.Keys(got.answers)) {
			if !jsonrpc.Equal(want.answers[method], got.answers[method]) {
				return fmt.Errorf("its answer to %s differs when wrapped, under protocol %s", method, want.version)
			}
		}
		report.Wrapped = got.took
	}
	report.Versions, report.Tools, report.Direct = append(report.Versions, want.version), want.tools, want.took
	return nil
}
