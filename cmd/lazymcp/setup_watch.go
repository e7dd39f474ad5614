package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lazymcp/rewriter"
)

const watchInterval = 2 * time.Second

func setupWatchCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Update}}
	var apply bool
	var interval time.Duration
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show what update would do whenever a config changes",
		Example: `  lazymcp setup watch
  lazymcp setup watch --apply`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if interval <= 0 {
				return usageError{errors.New("--interval must be more than zero")}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return options.watch(ctx, newOutput(os.Stdout), interval, apply)
		},
	}
	options.fileFlags(cmd)
	cmd.Flags().BoolVar(&apply, "apply", false, "make the changes too, without asking")
	cmd.Flags().DurationVar(&interval, "interval", watchInterval, "how often to look")
	return cmd
}

func (o *setupOptions) watch(ctx context.Context, out output, interval time.Duration, apply bool) error {
	view, err := o.plan()
	if err != nil {
		return err
	}
	out.line("Watching your clients' configs.")
	return view.Watch(ctx, interval, func(plan *rewriter.Plan) (done bool) {
		out.blank()
		out.line("%s", faint(time.Now().Format(time.DateTime)))
		return newPlanView(plan, out).news(apply)
	})
}

// news shows or applies one plan of a watch. It returns false if applying is worth another try.
func (v *planView) news(apply bool) (done bool) {
	switch {
	case v.Idle():
		v.line("Nothing to change.")
	case apply:
		err := v.apply()
		if err != nil && !errors.Is(err, errReported) {
			_ = v.fail([]error{err})
		}
		return err == nil
	default:
		v.preview()
		v.line("To make these changes: `lazymcp setup update`.")
	}
	_ = v.fail(v.Failures()) // a watch outlives a broken file
	return true
}
