package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"lazymcp/internal/state"
	"lazymcp/wrapper/dev"
)

func devCommand() *cobra.Command {
	var options dev.Options
	var timeoutMS int32
	cmd := &cobra.Command{
		Use:   "dev [flags] -- COMMAND [ARG...]",
		Short: "Run a server that you are writing, with a tool that restarts it",
		Long: `Run a server that you are writing, with one more tool that restarts it in the same
client session. If the new code fails to start, the old process keeps serving.`,
		Example: `  lazymcp dev -- node server.js
  lazymcp dev --restart-timeout-ms 30000 -- go run ./cmd/server`,
		RunE: func(_ *cobra.Command, command []string) error {
			switch {
			case len(command) == 0:
				return usageError{errors.New("put the server's command after --")}
			case options.Tool == "" || timeoutMS <= 0 || options.TailLines <= 0:
				return usageError{errors.New("--tool-name needs a name, and --restart-timeout-ms and --stderr-tail-lines a number above 0")}
			}
			dir, err := state.Find()
			if err != nil {
				return err
			}
			options.Timeout = time.Duration(timeoutMS) * time.Millisecond
			return dev.Serve(command, dir, options)
		},
	}
	cmd.Flags().StringVar(&options.Tool, "tool-name", "restart_dev_server", "the `name` of the restart tool")
	cmd.Flags().Int32Var(&timeoutMS, "restart-timeout-ms", 10000, "how many `milliseconds` a new process has to get ready")
	cmd.Flags().IntVar(&options.TailLines, "stderr-tail-lines", 200, "how many `lines` of stderr a failure reports")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
