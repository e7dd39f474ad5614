package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lazymcp/internal/pipe"
	"lazymcp/internal/secret"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/gateway"
)

func gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Put many servers behind one entry",
		Long: `Put many servers behind one entry. The client sees their tools as ALIAS__name, and each
server starts when it is first called. A config is a JSON file such as:

  {"version": 1, "servers": {
    "memory": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"],
               "catalog": "catalogs/memory.json"}}}`,
		Example: `  lazymcp gateway snapshot servers.json   # record what the servers offer
  lazymcp gateway check servers.json      # see that all is ready
  lazymcp gateway serve servers.json      # the command for the client's entry`,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "snapshot CONFIG [ALIAS]",
		Short: "Record the catalog of one server, or of all",
		Long: `Start a server, record what it offers, and stop it. Without ALIAS, do so for every server.
No tool is called. A catalog is replaced only when its recording succeeds.`,
		Example: `  lazymcp gateway snapshot servers.json
  lazymcp gateway snapshot servers.json memory`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error { return runSnapshot(args[0], strings.Join(args[1:], "")) },
	}, &cobra.Command{
		Use:     "check CONFIG",
		Short:   "Check a config and its catalogs, starting nothing",
		Example: "  lazymcp gateway check servers.json",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return runCheck(args[0]) },
	}, &cobra.Command{
		Use:     "serve CONFIG",
		Short:   "Serve a client on stdin and stdout",
		Example: "  lazymcp gateway serve /path/to/servers.json",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return runGateway(args[0]) },
	})
	return cmd
}

func loadGateway(path string) (*gateway.Config, state.Dir, error) {
	config, err := gateway.Load(path, wrapper.Here())
	dir, dirErr := state.Find()
	return config, dir, errors.Join(err, dirErr)
}

func runSnapshot(path, alias string) error {
	config, dir, err := loadGateway(path)
	if err != nil {
		return err
	}
	out := newOutput(os.Stdout)
	var failed error
	err = gateway.Snapshot(config, dir, alias, func(s gateway.Summary, err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, "lazymcp:", secret.Printable(err.Error()))
			failed = errReported
			return
		}
		out.line("%s: recorded %s, %s and %s in %s", bold(s.Server),
			count(s.Tools, "tool"), count(s.Prompts, "prompt"), count(s.Resources, "resource"), plain(s.Catalog))
		if len(s.UnknownTools) > 0 {
			out.hang("  ", yellow("enabledTools or disabledTools names what it does not have: "+plain(series(s.UnknownTools))))
		}
	})
	return errors.Join(err, failed)
}

func runCheck(path string) error {
	report := struct {
		Valid           bool              `json:"valid"`
		StartedBackends int               `json:"startedBackends"`
		Servers         []gateway.Summary `json:"servers"`
	}{Servers: []gateway.Summary{}}
	config, err := gateway.Load(path, wrapper.Here())
	if err == nil {
		report.Servers, err = gateway.Check(config)
	}
	report.Valid = err == nil
	return errors.Join(err, newOutput(os.Stdout).json(report))
}

func runGateway(path string) error {
	config, dir, err := loadGateway(path)
	if err != nil {
		return err
	}
	g, err := gateway.New(config, dir, os.Stdout)
	if err != nil {
		return err
	}
	wrapper.CloseOnSignal(g)
	return wrapper.Serve(g, pipe.Stdin(), os.Stdout)
}
