package main

import (
	"github.com/spf13/cobra"

	"lazymcp/rewriter"
)

func setupUpdateCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Update}}
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Wrap new entries and refresh the installed programs",
		Long: `Wrap the entries that are new or were reverted, unwrap those that a client's rule
now names, and refresh the installed programs. Your policies, the flags that you
added and the servers that you left direct stay as they are.`,
		Example: `  lazymcp setup update --dry-run
  lazymcp setup update --yes`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			view, err := options.plan()
			if err != nil {
				return err
			}
			return options.carryOut(view)
		},
	}
	options.fileFlags(cmd)
	options.writeFlags(cmd)
	return cmd
}
