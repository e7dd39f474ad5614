//go:build unix

package process

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"lazymcp/internal/pipe"
)

const (
	closeStdinWord = "close"
	straysVariable = "LAZYMCP_STRAYS"
	heldStdin      = 3
)

// watcherScript waits for the end of a pipe that only the owner writes to, which comes
// however the owner dies. It then runs the reaper, its arguments, and kills the group in case
// that failed. A shell does the waiting because it takes a fraction of a Go program's memory.
//
// It holds the server's stdin open, so that the server does not exit, and cut its children
// loose, before the reaper has seen them.
const watcherScript = `trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU; export ` + straysVariable + `=
while read -r line; do case $line in ` + closeStdinWord + `) exec 3>&-;; *) ` + straysVariable + `=$line;; esac; done
"$@" & exec 3>&-; wait; kill -s KILL 0`

// watcher outlives an owner that is killed, to clear its server away. It leads the server's
// process group, so the group's id cannot pass to strangers while it may be signalled.
type watcher struct {
	pid      int
	lifeline int
}

func startWatcher(serverStdin int, k *container) (*watcher, error) {
	var lifeline pipe.Pair
	if err := pipe.Open(&lifeline); err != nil {
		return nil, err
	}
	defer pipe.Close(lifeline.R)
	attr := &syscall.ProcAttr{
		Dir:   "/",
		Files: []uintptr{0: uintptr(lifeline.R), 1: closedFile, 2: closedFile, heldStdin: uintptr(serverStdin)},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	}
	if k != nil {
		attr.Dir, attr.Env = k.engine.Dir, k.engine.environ()
	}
	pid, err := syscall.ForkExec(shell, append([]string{"sh", "-c", watcherScript, "lazymcp-watcher"}, reaperCommand(k)...), attr)
	if err != nil {
		pipe.Close(lifeline.W)
		return nil, fmt.Errorf("starting its watcher, %s: %w", shell, err)
	}
	_, _ = unix.FcntlInt(uintptr(lifeline.W), unix.F_SETFL, unix.O_NONBLOCK)
	return &watcher{pid: pid, lifeline: lifeline.W}, nil
}

// tell sends the watcher a line. A watcher that someone has stopped or killed is no reason to wait.
func (w *watcher) tell(line string) { _, _ = unix.Write(w.lifeline, []byte(line+"\n")) }

// dismiss ends the watcher, and with it anything that is still in its group.
func (w *watcher) dismiss() {
	_ = unix.Kill(-w.pid, unix.SIGKILL)
	reap(w.pid)
	pipe.Close(w.lifeline)
}

// reapTree stops the group of the watcher that started this process.
func reapTree() {
	strays, fromWatcher := os.LookupEnv(straysVariable)
	if !fromWatcher || unix.Getpgrp() != os.Getppid() {
		return
	}
	t := &tree{group: unix.Getpgrp()}
	t.recall(strays)
	s := stopper{tree: t, closeStdin: func() { pipe.Close(heldStdin) }, grace: unaskedGrace}
	s.run()
}
