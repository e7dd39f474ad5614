package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"lazymcp/backup"
	"lazymcp/rewriter"
	"lazymcp/service"
	"lazymcp/wrapper/daemon"
)

const (
	serviceLog    = "`lazymcp logs " + service.LogName + "`"
	stoppedNotice = "The service stays stopped until `lazymcp service start` or your next login. Until then its named servers and local ports do not answer."
)

func serviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Keep the daemon running from login, for local ports and named servers",
		Long: `Keep the daemon running from login, for local ports and named servers. Wrapped
commands do not need this. It is your own systemd unit, launchd agent or login
entry, and is never installed for the whole system.`,
		Example: `  lazymcp service install
  lazymcp service status`,
	}
	cmd.AddCommand(serviceInstallCommand(), serviceUninstallCommand(), serviceStatusCommand(),
		serviceAction("start", "Start the installed service", func(_ context.Context, s service.Service) error {
			if err := s.Start(); err != nil {
				return err
			}
			printService(newOutput(os.Stdout), s.Status())
			return nil
		}),
		serviceAction("stop", "Stop the service until it is started or you log in again", func(_ context.Context, s service.Service) error {
			err := s.Stop()
			if err == nil {
				newOutput(os.Stdout).line("Stopped. " + stoppedNotice)
			}
			return err
		}),
		// The service manager starts the first of these, and that the second.
		serviceAction("run", "", untilSignal(func(ctx context.Context, s service.Service) error { return s.Supervise(ctx) })),
		serviceAction("serve", "", untilSignal(serveAsService)),
	)
	return cmd
}

type serviceWork func(context.Context, service.Service) error

// serviceAction makes a subcommand, which is hidden if it has no description.
func serviceAction(name, short string, work serviceWork) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Hidden: short == "", Example: "  lazymcp service " + name, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, programs, err := surroundings()
			if err != nil {
				return err
			}
			return work(cmd.Context(), service.Service{Programs: programs})
		},
	}
}

func untilSignal(work serviceWork) serviceWork {
	return func(ctx context.Context, s service.Service) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return work(ctx, s)
	}
}

func serviceInstallCommand() *cobra.Command {
	var settings service.Settings
	cmd := serviceAction("install", "Install and start the service, or change its settings", func(_ context.Context, s service.Service) error {
		if err := s.Check(settings); err != nil {
			return err
		}
		unlock, err := backup.Lock(s.State)
		if err != nil {
			return err
		}
		err = s.Install(settings)
		if unlock(); err != nil {
			return err
		}
		printService(newOutput(os.Stdout), s.Status())
		return nil
	})
	cmd.Example += "\n  lazymcp service install --watch --daemon-config daemon.json"
	cmd.Flags().StringVar(&settings.DaemonConfig, "daemon-config", "", "serve the named servers of this JSON `file`")
	cmd.Flags().BoolVar(&settings.Watch, "watch", false, `also run "setup watch --apply", which wraps new entries`)
	return cmd
}

func serviceUninstallCommand() *cobra.Command {
	options := setupOptions{Request: rewriter.Request{Mode: rewriter.Uninstall, OnlyRemote: true}}
	cmd := serviceAction("uninstall", "Restore the URLs that point at the service, and remove it", func(context.Context, service.Service) error {
		view, err := options.plan()
		if err != nil {
			return err
		}
		options.yes = options.yes || len(view.Changes()) == 0 // only an edit to a config is worth a question
		return options.carryOut(view)
	})
	options.writeFlags(cmd)
	return cmd
}

func serviceStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := serviceAction("status", "Show whether the service is installed and running", func(_ context.Context, s service.Service) error {
		out := newOutput(os.Stdout)
		if asJSON {
			return out.json(s.Status())
		}
		printService(out, s.Status())
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printService(out output, status service.Status) {
	switch {
	case !status.Installed:
		out.line("The service is not installed. Only local ports and named servers need it.")
		return
	case status.Running:
		out.line("The service is installed and %s (daemon pid %d).", green("running"), status.PID)
	default:
		out.line("The service is installed but %s. `lazymcp service start` starts it; its log is %s.", yellow("not running"), serviceLog)
	}
	out.hang("  Defined in: ", plain(status.Definition))
	if status.DaemonConfig != "" {
		out.hang("  Named servers: ", plain(status.DaemonConfig))
	}
	if status.Watch {
		out.hang("  ", "It wraps new entries as they appear.")
	}
}

// serveAsService is the daemon's side of the terms that service.Supervise states.
func serveAsService(ctx context.Context, s service.Service) error {
	settings, err := s.Settings()
	if err != nil {
		return err
	}
	log := newOutput(os.Stderr)
	var watching sync.WaitGroup
	defer watching.Wait()
	inOffice, leave := context.WithCancel(ctx)
	defer leave()
	replaced := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		leave()
		close(replaced)
	}()
	options := residentOptions(s.State, daemon.Socket(s.State), daemon.Config{Path: settings.DaemonConfig})
	options.Service = &daemon.Service{
		Replaced: replaced, Freed: func() { fmt.Println() },
		BadConfig: func(err error) { log.line("No named server is served: %v; fix that, then run `lazymcp reload`.", err) },
	}
	announce := options.Ready
	options.Ready = func(info daemon.Info) {
		if announce(info); settings.Watch {
			watching.Go(func() {
				watch := setupOptions{Request: rewriter.Request{Mode: rewriter.Update}}
				if err := watch.watch(inOffice, log, watchInterval, true); err != nil {
					log.line("The watch has ended: %v", err)
				}
			})
		}
	}
	return daemon.Run(ctx, options)
}
