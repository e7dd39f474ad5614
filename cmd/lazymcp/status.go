package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lazymcp/internal/state"
	"lazymcp/wrapper/status"
)

func statusCommand() *cobra.Command {
	var socket, format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the wrapped servers that are in use now, and the memory saved",
		Example: `  lazymcp status
  lazymcp status --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if format != "table" && format != "json" {
				return usageError{fmt.Errorf("unknown format %q; use table or json", format)}
			}
			dir, err := state.Find()
			if err != nil {
				return err
			}
			report, err := status.Gather(dir, socket)
			if err != nil {
				return err
			}
			out := newOutput(os.Stdout)
			if asJSON || format == "json" {
				return out.json(report)
			}
			printServers(out, report)
			printDaemon(out, report.Daemon, socket)
			return nil
		},
	}
	socketFlag(cmd, &socket)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&format, "format", "table", "print a table or json")
	return cmd
}

func printServers(out output, report status.Report) {
	if len(report.Servers) == 0 {
		out.line("No wrapped server is in use now. `lazymcp setup status` lists the wrapped entries.")
		return
	}
	rows := [][]string{{bold("SERVER"), bold("STATE"), bold("SESSIONS"), bold("PID"), bold("MEMORY"), bold("CALLS"), bold("ERRORS"), bold("LATENCY"), bold("LAST")}}
	var notes [][2]string
	for _, s := range report.Servers {
		name, shown, pid, memory, latency := plain(s.Name), faint(s.State), "-", "-", "-"
		if s.PID != 0 {
			shown, pid, memory = green(s.State), strconv.Itoa(s.PID), size(s.MemoryBytes)
		}
		if s.Calls > 0 {
			latency = strconv.FormatFloat(s.AvgLatencyMS, 'f', 1, 64) + " ms"
		}
		rows = append(rows, []string{
			name, shown, strconv.Itoa(s.Sessions), pid, memory, fmt.Sprint(s.Calls), fmt.Sprint(s.Errors), latency, cmp.Or(plain(s.LastMethod), "-"),
		})
		if s.NotShared != "" {
			notes = append(notes, [2]string{name + ": ", "pid " + pid + " is " + yellow("not shared") + ": " + plain(s.NotShared)})
		}
		if s.LastError != "" {
			notes = append(notes, [2]string{name + ": ", red("last error") + ": " + plain(s.LastError)})
		}
	}
	out.table("", rows)
	out.blank()
	for _, note := range notes {
		out.hang(note[0], note[1])
	}
	out.line("Saved now: %s, against a process for every session.", bold(size(report.SavedBytes)))
}

func printDaemon(out output, d *status.Daemon, socket string) {
	if d == nil {
		out.line("No daemon is running at %s.", cmp.Or(plain(socket), "the default socket; one starts when a shared server wakes"))
		return
	}
	from := ""
	if d.ConfigPath != "" {
		from = ", from " + plain(d.ConfigPath)
	}
	out.line("Daemon: pid %d, up %v%s.", d.PID, time.Duration(d.UptimeSeconds)*time.Second, from)
}
