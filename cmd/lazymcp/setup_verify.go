package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"lazymcp/internal/secret"
	"lazymcp/rewriter"
	"lazymcp/rewriter/verify"
)

func setupVerifyCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Update}}
	var how verify.Options
	cmd := &cobra.Command{
		Use:   "verify [NAME...]",
		Short: "Start wrapped servers and check that they answer as they do direct",
		Long: `Start the named servers, or all wrapped ones, directly and through the wrapper, and
compare their handshakes and lists. No tool is called unless you name one with
--call; that one is called twice, so choose one that changes nothing.`,
		Example: `  lazymcp setup verify
  lazymcp setup verify everything --call echo --args '{"message":"hi"}'`,
		RunE: func(cmd *cobra.Command, names []string) error {
			switch {
			case how.Tool == "" && cmd.Flags().Changed("args"):
				return usageError{errors.New("--args needs --call TOOL")}
			case how.Tool != "" && len(names) == 0:
				return usageError{errors.New("--call needs the name of the server that has the tool")}
			case !gjson.Valid(how.Args) || !gjson.Parse(how.Args).IsObject():
				return usageError{errors.New(`--args must be a JSON object, such as '{"message":"hi"}'`)}
			}
			options.Only = names
			view, err := options.plan()
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return view.verify(ctx, how)
		},
	}
	options.fileFlags(cmd)
	cmd.Flags().StringVar(&how.Tool, "call", "", "also call this `TOOL` and compare its results")
	cmd.Flags().StringVar(&how.Args, "args", "{}", "the tool's arguments, as `JSON`")
	cmd.Flags().DurationVar(&how.Timeout, "timeout", 2*time.Minute, "how long to wait for each answer")
	return cmd
}

func (v *planView) verify(ctx context.Context, how verify.Options) error {
	named := len(v.Request.Only) > 0
	items := slices.DeleteFunc(v.Items(), func(it *rewriter.Item) bool { return !v.Request.Names(it.Entry) && (named || !it.Wrapped()) })
	if len(items) == 0 {
		v.line("No server is wrapped. `lazymcp setup` wraps them.")
	}
	var labels [][]string
	for _, it := range items {
		labels = append(labels, []string{v.text(it.Label())})
	}
	widths, stderr, failed := columnWidths(labels), newOutput(os.Stderr), 0
	advice := ""
	for i, it := range items {
		how.Progress = func(step string) {
			stderr.progress(fmt.Sprintf("[%d/%d] %s: %s", i+1, len(items), labels[i][0], step))
		}
		report, err := verify.Entry(ctx, v.Scan.Machine, it.Entry, how)
		stderr.progress("")
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		lead := columns(widths, labels[i])
		_, skipped := errors.AsType[verify.SkipError](err)
		switch {
		case skipped:
			v.hang(lead+faint("skipped  "), v.text(err.Error()))
		case err != nil:
			v.hang(lead+red("FAILED   "), strings.TrimSpace(secret.Printable(err.Error())))
		default:
			v.hang(lead+green("same     "), describeReport(report, how.Tool))
		}
		if err != nil && (named || !skipped) {
			failed++
		}
		if err != nil && !skipped && !errors.Is(err, verify.ErrDirect) {
			advice = "; `lazymcp setup uninstall --only NAME` makes one direct again"
		}
	}
	if err := v.fail(v.Failures()); failed == 0 {
		return err
	}
	return fmt.Errorf("%s not verified%s", count(failed, "server"), advice)
}

func describeReport(report verify.Report, tool string) string {
	text := fmt.Sprintf("%s; ready in %d ms, %d ms direct; protocol %s", count(report.Tools, "tool"),
		report.Wrapped.Milliseconds(), report.Direct.Milliseconds(), plain(series(report.Versions)))
	if tool != "" {
		text += "; " + plain(tool) + " gave the same result"
	}
	return text
}

// progress shows a step: in place on a terminal, where an empty one clears the line, and otherwise as a line.
func (o output) progress(step string) {
	if o.width > 0 {
		fmt.Fprint(o, "\r"+ansi.EraseLineRight+faint(ansi.Truncate(step, o.width-1, "…")))
	} else if step != "" {
		fmt.Fprintln(o, step)
	}
}
