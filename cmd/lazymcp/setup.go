package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lazymcp/internal/state"
	"lazymcp/rewriter"
	"lazymcp/scanner"
	"lazymcp/service"
	"lazymcp/wrapper"
)

const dryRunNotice = "This was a dry run: nothing was changed."

// setupOptions holds the flags that the setup commands share.
type setupOptions struct {
	rewriter.Request
	policies          []string
	dryRun, yes       bool
	service, watching bool
}

func setupCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Setup}}
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Wrap your clients' MCP servers so that they start on first use",
		Long: `Find the MCP servers of your AI clients, show what would change, and wrap them.

Only command and args change in an entry (with --remote, a URL), each file is
backed up first, and no server is started.
A NAME is a server's, or CLIENT:NAME for one client's.`,
		Example: `  lazymcp setup --dry-run
  lazymcp setup
  lazymcp setup --yes --client codex --skip github --policy notes=idle
  lazymcp setup --service --remote`,
		RunE: func(*cobra.Command, []string) error { return runSetup(&options) },
	}
	options.fileFlags(cmd)
	options.writeFlags(cmd)
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "wrap only the servers with this `NAME`")
	cmd.Flags().StringSliceVar(&options.Skip, "skip", nil, "leave the servers with this `NAME` direct")
	cmd.Flags().StringSliceVar(&options.policies, "policy", nil, "set `NAME=POLICY`: keep, idle, shared or direct")
	cmd.Flags().BoolVar(&options.service, "service", false, "also install the user service")
	cmd.Flags().BoolVar(&options.watching, "watch", false, "with --service: have it wrap new entries as they appear")
	cmd.Flags().BoolVar(&options.Remote, "remote", false, "also point remote entries at a local port of the service")
	cmd.Flags().StringSliceVar(&options.NoLogin, "no-login", nil, "with --remote: the server `NAME` needs no OAuth login")
	cmd.AddCommand(setupStatusCommand(), setupUpdateCommand(), setupWatchCommand(), setupVerifyCommand(),
		setupUninstallCommand(), setupBackupsCommand(), setupRestoreCommand())
	return cmd
}

// fileFlags adds the flags that choose files.
func (o *setupOptions) fileFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&o.Clients, "client", nil, "only this `CLIENT`: codex, claude-code, cursor,\nclaude-desktop, gemini, opencode, vscode, windsurf")
	cmd.Flags().StringArrayVar(&o.Configs, "config", nil, "only the config at `PATH`; repeatable")
	cmd.Flags().StringArrayVar(&o.Projects, "project", nil, "only the project files in `DIR`; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(rewriter.ClientIDs(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagDirname("project")
}

// writeFlags adds the flags of a command that changes files.
func (o *setupOptions) writeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.dryRun, "dry-run", "n", false, "show what would change, and change nothing")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
}

// surroundings finds the machine, and lazymcp's own place on it.
func surroundings() (scanner.Machine, service.Programs, error) {
	machine, err := scanner.ThisMachine()
	if err != nil {
		return machine, service.Programs{}, err
	}
	programs, err := service.FindPrograms(state.In(machine.Home))
	return machine, programs, err
}

func (o *setupOptions) plan() (*planView, error) {
	o.Policies = map[string]wrapper.Policy{}
	for _, pair := range o.policies {
		at := strings.LastIndexByte(pair, '=')
		if at < 1 {
			return nil, usageError{fmt.Errorf("--policy takes NAME=POLICY, such as notes=idle, not %q", pair)}
		}
		policy, err := rewriter.ParsePolicy(pair[at+1:])
		if err != nil {
			return nil, usageError{err}
		}
		o.Policies[pair[:at]] = policy
	}
	machine, programs, err := surroundings()
	if err != nil {
		return nil, err
	}
	if o.service {
		settings, err := service.Service{Programs: programs}.Settings()
		if err != nil {
			return nil, err
		}
		settings.Watch = settings.Watch || o.watching
		o.Service = &settings
	}
	plan, err := rewriter.NewPlan(machine, programs, o.Request)
	if _, bad := errors.AsType[rewriter.RequestError](err); bad {
		return nil, usageError{err}
	} else if err != nil {
		return nil, err
	}
	return newPlanView(plan, newOutput(os.Stdout)), nil
}

func runSetup(options *setupOptions) error {
	switch {
	case options.watching && !options.service:
		return usageError{errors.New("--watch needs --service; without a service, run `lazymcp setup watch --apply`")}
	case len(options.NoLogin) > 0 && !options.Remote:
		return usageError{errors.New("--no-login needs --remote")}
	}
	view, err := options.plan()
	if err != nil {
		return err
	}
	if len(view.Items()) == 0 {
		if view.nothingFound(); !options.service {
			return view.fail(view.Failures())
		}
	}
	if !options.dryRun && !options.yes && interactive() {
		if err := chooseServers(view); err != nil {
			return err
		}
		if err := chooseService(view); err != nil {
			return err
		}
	}
	view.RequireService()
	view.servers()
	return options.carryOut(view)
}

// carryOut shows a plan's changes and, unless this is a dry run or the user declines, makes them.
func (o *setupOptions) carryOut(view *planView) error {
	view.notes(view.Untouched())
	if view.Idle() {
		view.line("Nothing to change.")
		return view.fail(view.Failures())
	}
	if o.dryRun || !o.yes {
		view.preview()
	}
	if o.dryRun {
		view.line(dryRunNotice)
		return view.fail(view.Failures())
	}
	if err := o.confirm("Make these changes?"); err != nil {
		return err
	}
	return view.apply()
}
