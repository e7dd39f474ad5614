package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lazymcp/rewriter"
)

func setupRestoreCommand() *cobra.Command {
	var options setupOptions
	cmd := &cobra.Command{
		Use:   "restore ID|FILE",
		Short: "Put a whole config back as a snapshot has it",
		Long: `Put a whole config back as a snapshot has it: the one with that ID, or the latest
of that FILE. Later edits are lost, so the file is snapshotted first.
To unwrap entries and keep later edits, use uninstall.`,
		Example: `  lazymcp setup restore 3f9a12c0-1
  lazymcp setup restore --dry-run ~/.codex/config.toml`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError{errors.New("name one snapshot or file; `lazymcp setup backups` lists them")}
			}
			return runRestore(&options, args[0])
		},
	}
	options.writeFlags(cmd)
	return cmd
}

func runRestore(options *setupOptions, name string) error {
	machine, programs, err := surroundings()
	if err != nil {
		return err
	}
	restore, err := rewriter.NewRestore(machine, programs.State, name)
	if err != nil {
		return err
	}
	out, snapshot := newOutput(os.Stdout), restore.Snapshot
	file := plain(machine.Short(snapshot.Of))
	if !restore.Changes() {
		out.line("%s is already as snapshot %s has it.", file, snapshot.ID)
		return nil
	}
	out.line("Restoring %s to %s would:", bold(file), localTime(snapshot.Time))
	switch {
	case restore.Unreadable != nil:
		out.hang("  ", "replace all of it, as it does not parse: "+plain(restore.Unreadable.Error()))
	case len(restore.Differences) == 0:
		out.hang("  ", "change only comments and layout")
	}
	// Keys only: the values may be secrets.
	for _, d := range restore.Differences {
		verb := yellow("  change  ")
		if d.Old == nil {
			verb = green("  add     ")
		} else if d.New == nil {
			verb = red("  remove  ")
		}
		out.hang(verb, plain(strings.Join(d.Path, ".")))
	}
	if options.dryRun {
		out.line(dryRunNotice)
		return nil
	}
	if err := options.confirm("Restore it?"); err != nil {
		return err
	}
	if err := restore.Apply(waitingFor); err != nil {
		return err
	}
	out.line("Restored %s. What it replaced is in `lazymcp setup backups`.", file)
	out.line("Restart its client to use the change.")
	return nil
}
