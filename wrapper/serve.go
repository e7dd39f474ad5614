package wrapper

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"lazymcp/internal/pipe"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
)

const (
	// owedGrace is how long answers that are still owed get at the end of input.
	owedGrace = 3 * time.Second
	// closeGrace fits both stages of a stop into the two seconds that Codex allows.
	closeGrace = 750 * time.Millisecond
)

// Front is what a client talks to: a Session, or something that stands on sessions.
type Front interface {
	// Write takes whole lines from the client.
	io.Writer
	// Close gives owed answers up to wait, and each stage of a stop up to grace.
	Close(wait, grace time.Duration)
}

// Serve feeds a client's messages to a front until they end, and closes it.
// The client is told, on out, if the reason is a message over the limit.
func Serve(front Front, in io.Reader, out io.Writer) error {
	err := jsonrpc.Copy(front, in)
	pipe.RestoreStdin()
	if err == nil {
		front.Close(owedGrace, closeGrace)
		return nil
	}
	front.Close(0, closeGrace)
	if errors.Is(err, jsonrpc.ErrTooLarge) {
		_, _ = io.WriteString(out, jsonrpc.NewError("null", jsonrpc.CodeInvalidRequest, "lazymcp: "+err.Error()))
	}
	return err
}

// CloseOnSignal closes a front and exits when the process is told to stop, or when its
// parent is gone on a system that does not end stdin then.
func CloseOnSignal(front Front) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	surviveClosedOutput()
	go func() {
		status := 0
		select {
		case s := <-signals:
			status = 128 + int(s.(syscall.Signal))
		case <-process.ParentGone():
		}
		front.Close(0, closeGrace)
		pipe.RestoreStdin()
		os.Exit(status)
	}()
}
