package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"lazymcp/backup"
)

func setupBackupsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "backups",
		Short:   "List the snapshots taken before each change",
		Example: "  lazymcp setup backups",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			machine, programs, err := surroundings()
			if err != nil {
				return err
			}
			snapshots, err := backup.List(programs.State)
			out := newOutput(os.Stdout)
			switch {
			case err != nil:
				return err
			case asJSON:
				return out.json(snapshots)
			case len(snapshots) == 0:
				out.line("There are no snapshots yet. One is taken before each change to a config.")
				return nil
			}
			rows := [][]string{{bold("ID"), bold("TAKEN"), bold("BEFORE"), bold("SIZE"), bold("FILE")}}
			for _, s := range snapshots {
				rows = append(rows, []string{s.ID, localTime(s.Time), plain(s.Before), size(uint64(s.Size)), plain(machine.Short(s.Of))})
			}
			out.table("", rows)
			out.blank()
			out.line("To put a whole file back: `lazymcp setup restore ID`.")
			out.line("To unwrap and keep your later edits: `lazymcp setup uninstall`.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
