// Command lazymcp wraps the MCP servers of AI clients so that they start on first use.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lazymcp/internal/build"
	"lazymcp/internal/noquery"
	"lazymcp/internal/secret"
	"lazymcp/wrapper/run"
)

// The exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// usageError is a mistake in the command line that a command's RunE finds.
// Those that cobra finds before RunE need no marking.
type usageError struct{ error }

// errReported ends a command in failure when it has already said why.
var errReported = errors.New("already reported")

func main() {
	noquery.Restore()
	run.Init()
	os.Exit(execute())
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lazymcp",
		Short: "Start MCP servers on first use instead of in every client session",
		Long: `Start MCP servers on first use instead of in every client session.

The exit status is 0 for success, 1 for a failure and 2 for wrong usage.
Set NO_COLOR to turn colours off.`,
		Example: `  lazymcp setup --dry-run   # see what would change
  lazymcp setup             # choose servers and wrap them
  lazymcp setup uninstall   # undo it`,
		Version:       build.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(setupCommand(), statusCommand(), logsCommand(), runCommand(), devCommand())
	root.AddCommand(daemonCommand(), clientCommand(), reloadCommand(), stopCommand(), serviceCommand())
	root.AddCommand(gatewayCommand())

	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(lazymcp completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  lazymcp completion " + shell.Name()
	}
	return root
}

func execute() int {
	root := rootCommand()
	ran := false
	prepare(root, &ran)
	cmd, err := root.ExecuteC()
	if err == nil {
		return exitOK
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "lazymcp:", secret.Printable(err.Error()))
	}
	if _, marked := errors.AsType[usageError](err); marked || !ran {
		fmt.Fprintf(os.Stderr, "Run `%s --help` for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// prepare makes every command refuse a mistyped subcommand, and note when its own work begins.
func prepare(cmd *cobra.Command, ran *bool) {
	run := cmd.RunE
	if cmd.HasSubCommands() {
		cmd.Args, cmd.SuggestionsMinimumDistance = noSuchCommand, 2
		if !cmd.Runnable() {
			run = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	if run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*ran = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		prepare(sub, ran)
	}
}

func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var near []string
	for _, name := range cmd.SuggestionsFor(args[0]) {
		near = append(near, "`"+cmd.CommandPath()+" "+name+"`")
	}
	// A right word at the wrong level, as in `lazymcp uninstall`.
	for _, group := range cmd.Commands() {
		for _, sub := range group.Commands() {
			if sub.Name() == args[0] {
				near = append(near, "`"+sub.CommandPath()+"`")
			}
		}
	}
	if near == nil {
		return fmt.Errorf("unknown command %q", args[0])
	}
	return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
}
