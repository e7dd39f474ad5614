package main

import (
	"cmp"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"lazymcp/internal/state"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/remote"
	"lazymcp/wrapper/remote/port"
)

func daemonCommand() *cobra.Command {
	var socket, configPath string
	var config daemon.Config
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Run the daemon in the foreground, with named servers",
		Long: `Run the daemon in the foreground, with named servers that "lazymcp client" reaches.

Wrapped entries do not need this: a shared server starts the daemon by itself.`,
		Example: `  lazymcp daemon --config memory.json --config context7.json
  lazymcp daemon --daemon-config daemon.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := state.Find()
			if err == nil && configPath != "" {
				config, err = daemon.ReadConfig(configPath)
			}
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return daemon.Run(ctx, residentOptions(dir, cmp.Or(socket, config.Socket, daemon.Socket(dir)), config))
		},
	}
	socketFlag(cmd, &socket)
	cmd.Flags().StringArrayVar(&config.Files, "config", nil, "serve a server `file`; repeatable")
	cmd.Flags().StringVar(&configPath, "daemon-config", "", "read the socket and the server files from a JSON `file`, which reload reads again")
	cmd.MarkFlagsMutuallyExclusive("config", "daemon-config")
	return cmd
}

func residentOptions(dir state.Dir, socket string, config daemon.Config) daemon.Options {
	ports := &port.Set{State: dir, Registered: socket == daemon.Socket(dir)}
	return daemon.Options{
		State: dir, Socket: socket, Resident: true, Config: config, Remote: remote.Connector, Ports: ports,
		Ready: func(info daemon.Info) {
			newOutput(os.Stderr).line("The daemon is listening at %s, with %s.", plain(info.Socket), count(len(info.Named), "named server"))
			for _, served := range ports.Served() {
				newOutput(os.Stderr).line("%s is served at %s", plain(served.Name), plain(served.Address))
			}
		},
	}
}

func clientCommand() *cobra.Command {
	var name string
	cmd := talkToDaemon(&cobra.Command{
		Use:     "client --name NAME",
		Short:   "Connect stdin and stdout to one of the daemon's named servers",
		Example: `  lazymcp client --name memory`,
	}, func(socket string) error { return daemon.Client(socket, name) })
	cmd.Flags().StringVar(&name, "name", "", "the `name` in the server's file")
	_ = cmd.MarkFlagRequired("name")
	return cmd
}

func reloadCommand() *cobra.Command {
	var graceful, force bool
	cmd := talkToDaemon(&cobra.Command{
		Use:   "reload",
		Short: "Have the daemon read its config again",
		Long: `Have the daemon read its config again. Servers that did not change keep running, and a
bad config leaves the old one serving. It fails while clients are connected, unless a flag
says what to do with them.`,
		Example: `  lazymcp reload --graceful`,
	}, func(socket string) error {
		mode := daemon.WhenFree
		if graceful {
			mode = daemon.Graceful
		} else if force {
			mode = daemon.Force
		}
		changes, err := daemon.Reload(socket, mode)
		if err == nil {
			newOutput(os.Stdout).line("Reloaded: %s.", changes)
		}
		return err
	})
	cmd.Flags().BoolVar(&graceful, "graceful", false, "connected clients keep their servers, and new ones get the new set")
	cmd.Flags().BoolVar(&force, "force", false, "replace the servers that changed at once, failing their open calls")
	cmd.MarkFlagsMutuallyExclusive("graceful", "force")
	return cmd
}

func stopCommand() *cobra.Command {
	return talkToDaemon(&cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon and its servers",
		Long: `Stop the daemon and its servers. Open calls fail, and a wrapped session's next call
starts a new daemon. The user service stays stopped until "lazymcp service start"
or your next login.`,
		Example: `  lazymcp stop`,
	}, func(socket string) error {
		info, _ := daemon.Describe(socket) // Stop reports what is wrong
		pid, err := daemon.Stop(socket)
		if err != nil {
			return err
		}
		out := newOutput(os.Stdout)
		if out.line("Stopped the daemon (pid %d).", pid); info != nil && info.Service {
			out.line(stoppedNotice)
		}
		return nil
	})
}

// talkToDaemon completes a command whose work needs only the daemon's socket.
func talkToDaemon(cmd *cobra.Command, work func(socket string) error) *cobra.Command {
	var socket string
	socketFlag(cmd, &socket)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		if socket != "" {
			return work(socket)
		}
		dir, err := state.Find()
		if err != nil {
			return err
		}
		return work(daemon.Find(dir))
	}
	return cmd
}

func socketFlag(cmd *cobra.Command, socket *string) {
	cmd.Flags().StringVar(socket, "socket", "", "the daemon's socket, if its `path` is not the default one in ~/.lazymcp/run")
}
