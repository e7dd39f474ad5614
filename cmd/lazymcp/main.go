// Command lazymcp wraps the MCP servers of AI clients so that they start on first use.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"lazymcp/internal/build"
)

func main() { os.Exit(execute()) }

func execute() int {
	root := &cobra.Command{
		Use:           "lazymcp",
		Short:         "Start MCP servers on first use instead of in every client session",
		Version:       build.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "lazymcp:", err)
		return 1
	}
	return 0
}
