// Package run is the wrapper as a program: it joins the engine to the daemon and to stdio.
package run

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"lazymcp/internal/build"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/process"
)

const usage = `Usage: lazymcp-run [flags] -- COMMAND [ARG...]
       lazymcp-run [flags] --config FILE

Stands in for an MCP server: answers a client's opening questions from a recording,
and starts the server on first use. "lazymcp setup" writes the entries that run it.

Example:
  lazymcp-run --name memory --policy idle -- npx -y @modelcontextprotocol/server-memory

Flags:
`

// Init comes first in main. Each program also serves as its own helper processes, and
// Init does not return in those.
func Init() {
	growStack(false)
	process.Init()
	if len(os.Args) != 3 || os.Args[1] != daemon.Argument {
		return
	}
	dir, err := state.Find()
	if err == nil {
		err = runDaemon(dir, os.Args[2])
	}
	os.Exit(report(err, 1))
}

// runDaemon tells the wrapper that started it when it listens, and only then watches for signals.
func runDaemon(dir state.Dir, socket string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	return daemon.Run(ctx, daemon.Options{State: dir, Socket: socket, Ready: func(daemon.Info) {
		_, _ = syscall.Write(syscall.Stdout, []byte("\n"))                       // os.Stdout would end us if the wrapper has gone
		signalled, _ := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) //nolint:govet // the process ends with it
		context.AfterFunc(signalled, stop)
	}})
}

// growStack gives the main goroutine the stack that a session needs, while there is next to
// nothing on it. Growing a deep one reads the tables of every function on it, which costs a
// sleeping wrapper more time and memory than its catalog does.
//
//go:noinline
func growStack(use bool) byte {
	if use {
		var frame [20 << 10]byte
		return frame[len(os.Args)]
	}
	return 0
}

// Main is lazymcp-run. It returns the exit status.
func Main(args []string) int {
	var flags wrapper.Flags
	set := flag.NewFlagSet("lazymcp-run", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags.Register(set)
	version := set.Bool("version", false, "print the version")
	switch err := set.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		printUsage(set)
		return 0
	case err != nil && !slices.Contains(args, "--"):
		// An edit, or another layer of the client's config, has replaced an entry's args.
		return report(fmt.Errorf("%w, and no -- comes before a server's command; if this is a client's entry, "+
			"run `lazymcp setup status` in its project", err), 2)
	case err != nil:
		return report(fmt.Errorf("%w; see lazymcp-run --help", err), 2)
	case *version:
		fmt.Println("lazymcp-run version", build.Version)
		return 0
	}
	spec, err := flags.Spec(wrapper.Here(), set.Args())
	switch {
	case errors.Is(err, wrapper.ErrUsage):
		return report(err, 2)
	case err != nil:
		return report(err, 1)
	case spec.URL != "":
		return report(errors.New("a remote server needs `lazymcp run` in place of lazymcp-run"), 1)
	}
	dir, err := state.Find()
	if err != nil {
		return report(err, 1)
	}
	return report(Serve(wrapper.Prepare(spec, dir, wrapper.Stderr{})), 1)
}

// Serve runs one session on stdin and stdout.
func Serve(cfg wrapper.Config) error {
	sharing := cfg.Policy == wrapper.Shared && cfg.URL == ""
	if sharing {
		cfg.Connect = daemon.Connector(cfg)
	}
	return wrapper.ServeStdio(cfg, sharing)
}

func printUsage(set *flag.FlagSet) {
	fmt.Print(usage)
	set.VisitAll(func(f *flag.Flag) {
		value, text := flag.UnquoteUsage(f)
		fmt.Printf("  %-28s %s\n", "--"+f.Name+" "+value, text)
	})
}

func report(err error, status int) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "lazymcp-run:", err)
	return status
}
