package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"lazymcp/rewriter"
)

func setupUninstallCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Uninstall}}
	var purge bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Unwrap the entries, keeping every edit made since",
		Long: `Unwrap the entries in every file that setup has edited. The files are edited as
they are now, not restored, so whatever you changed since stays. Unless a flag
limits it, the user service is removed too.`,
		Example: `  lazymcp setup uninstall
  lazymcp setup uninstall --yes --only github
  lazymcp setup uninstall --purge`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			view, err := options.plan()
			switch {
			case err != nil:
				return err
			case purge:
				return runPurge(&options, view)
			}
			return options.carryOut(view)
		},
	}
	options.fileFlags(cmd)
	options.writeFlags(cmd)
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "unwrap only the servers with this `NAME`")
	cmd.Flags().BoolVar(&purge, "purge", false, "also remove ~/.lazymcp: programs, catalogs and backups")
	return cmd
}

func runPurge(options *setupOptions, view *planView) error {
	if err := view.Purgeable(); err != nil {
		_ = view.fail(view.Failures()) // they are the likely cause
		return err
	}
	folder := view.text(string(view.Programs.State))
	if _, err := os.Stat(string(view.Programs.State)); errors.Is(err, fs.ErrNotExist) && view.Idle() {
		view.line("There is no %s to remove.", folder)
		return options.carryOut(view)
	}
	view.notes(view.Untouched())
	if options.dryRun || !options.yes {
		view.preview()
		view.line("%s will be removed, with the programs, catalogs, logs and backups.", folder)
	}
	if options.dryRun {
		view.line(dryRunNotice)
		return view.fail(view.Failures())
	}
	if err := options.confirm("Unwrap everything and remove " + folder + "?"); err != nil {
		return err
	}
	outcome, err := view.Apply()
	if err != nil {
		return err
	}
	view.changed(outcome)
	view.serviceOutcome(outcome)
	view.next(outcome)
	failed := view.fail(outcome.Failures) // Purge refuses if one of them needs the folder
	if err := view.Purge(); err != nil {
		return err
	}
	view.line("Removed %s.", folder)
	return failed
}
