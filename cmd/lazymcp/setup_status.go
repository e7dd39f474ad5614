package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"lazymcp/rewriter"
)

func setupStatusCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Update}}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which entries are wrapped, what that saves, and what is wrong",
		Long: `Show which entries are wrapped, what that saves, and what is wrong. The exit status
is 1 if a config cannot be read or a due change written, and otherwise 0.`,
		Example: `  lazymcp setup status
  lazymcp setup status --json --client codex`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			view, err := options.plan()
			if err != nil {
				return err
			}
			status := view.Status()
			if !asJSON {
				view.status(status)
			} else if err := view.json(status); err != nil {
				return err
			}
			if len(view.Failures()) > 0 {
				return errReported
			}
			return nil
		},
	}
	options.fileFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (v *planView) status(status rewriter.Status) {
	if len(status.Entries) == 0 {
		v.nothingFound()
	} else {
		entries, wrapped := status.Entries, 0
		v.byFile(func(it *rewriter.Item) []string {
			e := entries[0]
			entries = entries[1:]
			state, policy, detail := faint("direct"), "", v.text(e.Reason)
			if e.Wrapped {
				wrapped++
				state, policy, detail = green("wrapped"), plain(e.Policy), faint("not measured yet")
			}
			if e.Wrapped && it.Remote() {
				detail = "remote, through " + it.Entry.Prefix[0]
			}
			if e.Memory > 0 {
				detail = fmt.Sprintf("saves %s and %d ms a session", size(e.Memory), e.StartMillis)
			}
			return []string{plain(e.Name), state, policy, detail}
		})
		v.line("%s wrapped, %d direct.", count(wrapped, "server"), len(status.Entries)-wrapped)
		if status.Memory > 0 {
			v.line("Asleep, the measured ones save %s for one session of each client.", bold(size(status.Memory)))
		}
	}
	if status.Service.Installed {
		printService(v.output, status.Service)
	}
	if len(status.Problems) > 0 {
		v.blank()
	}
	for _, problem := range status.Problems {
		v.hang(yellow("Problem: "), v.text(problem.What))
		if problem.Fix != "" {
			v.hang("    Fix: ", bold(v.text(problem.Fix)))
		}
	}
}
