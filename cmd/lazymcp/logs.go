package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lazymcp/internal/journal"
	"lazymcp/internal/state"
)

func logsCommand() *cobra.Command {
	var lines int
	cmd := &cobra.Command{
		Use:   "logs [NAME]",
		Short: "Show why servers woke, stopped or failed",
		Example: `  lazymcp logs
  lazymcp logs context7 -n 200`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			dir, err := state.Find()
			if err != nil {
				return err
			}
			out, known := newOutput(os.Stdout), journal.Servers(dir)
			switch {
			case len(names) == 0 && len(known) == 0:
				out.line("There are no logs yet: no wrapped server has been started.")
			case len(names) == 0:
				names = known
			case len(known) == 0:
				return fmt.Errorf("there is no log for %q: no wrapped server has been started", names[0])
			case !slices.Contains(known, names[0]):
				return fmt.Errorf("there is no log for %q; there are logs for %s", names[0], series(known))
			}
			events := journal.Read(dir, names)
			if lines > 0 {
				events = events[max(len(events)-lines, 0):]
			}
			for _, e := range events {
				out.hang(faint(e.Time.Local().Format(time.DateTime))+" "+bold(plain(e.Server))+" ", plain(e.Text))
			}
			return nil
		},
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			dir, _ := state.Find()
			return journal.Servers(dir), cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().IntVarP(&lines, "lines", "n", 100, "show the last `N` lines, or all with 0")
	return cmd
}
