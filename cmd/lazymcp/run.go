package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/inspect"
	"lazymcp/wrapper/remote"
	"lazymcp/wrapper/run"
)

func runCommand() *cobra.Command {
	var flags wrapper.Flags
	var remoteFlags remote.Flags
	var inspecting, refreshing bool
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Stand in for a server, and start it on first use",
		Long: `Stand in for a server on stdin and stdout, and start it on first use.

This is lazymcp-run with more to it. In a client's entry, prefer lazymcp-run for a local
server: it starts sooner and takes less memory.`,
		Example: `  lazymcp run --policy idle -- npx -y @modelcontextprotocol/server-memory
  lazymcp run --url https://example.com/mcp --header 'Authorization: Bearer $API_TOKEN'
  lazymcp run --inspect --config memory.json
  lazymcp run --refresh-cache -- npx -y @modelcontextprotocol/server-memory`,
		RunE: func(_ *cobra.Command, command []string) error {
			spec, err := remoteFlags.Spec(wrapper.Here())
			if err != nil {
				return usageError{err}
			}
			if spec, err = flags.Spec(spec, command); errors.Is(err, wrapper.ErrUsage) {
				return usageError{fmt.Errorf("%w or --url URL", err)}
			} else if err != nil {
				return err
			}
			dir, err := state.Find()
			if err != nil {
				return err
			}
			cfg := wrapper.Prepare(spec, dir, wrapper.Stderr{})
			if spec.URL != "" {
				if err := remote.Check(spec); err != nil {
					return err
				}
				cfg.Connect = remote.Connector(cfg)
			}
			switch {
			case inspecting:
				return newOutput(os.Stdout).json(inspect.Describe(cfg, os.Environ()))
			case refreshing:
				return refresh(cfg)
			}
			return run.Serve(cfg)
		},
	}
	set := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.Register(set)
	remoteFlags.Register(set)
	cmd.Flags().AddGoFlagSet(set)
	cmd.Flags().BoolVar(&inspecting, "inspect", false, "print the resolved settings and the state of the catalog, as JSON")
	cmd.Flags().BoolVar(&refreshing, "refresh-cache", false, "discard the server's catalogs, start it once and report what it offers")
	cmd.MarkFlagsMutuallyExclusive("inspect", "refresh-cache")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func refresh(cfg wrapper.Config) error {
	offer, err := inspect.Refresh(cfg)
	if err != nil {
		return err
	}
	out := newOutput(os.Stdout)
	out.line("Discarded the catalogs of %s, and started it once (protocol %s). It offers:", bold(plain(cfg.Name)), plain(offer.Version))
	var rows [][]string
	for _, list := range offer.Lists {
		rows = append(rows, []string{count(len(list.Names), list.Noun), plain(series(list.Names))})
	}
	out.table("  ", rows)
	out.line("Each client records a new catalog in its next session.")
	return nil
}
