package wrapper

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"lazymcp/internal/pipe"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/usage"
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

// ServeStdio runs one session on this process's stdin and stdout. Sharing says that its
// connector is likely to give it a seat at the daemon.
func ServeStdio(cfg Config, sharing bool) error {
	var session *Session
	// Watching for signals takes three threads, which are made while the first server is started.
	// Until then their default will do, since no server outlives this process.
	watch, connect := sync.OnceFunc(func() { CloseOnSignal(session) }), cfg.Connect
	cfg.Connect = func(start Start) (Upstream, error) {
		if sharing {
			go watch()
		}
		defer watch()
		return connect(start)
	}
	session = NewSession(cfg, os.Stdout)
	session.onStdio = runtime.GOOS != "windows" // which cannot wait for a pipe with a limit
	return Serve(session, &stdin{session: session, sharing: sharing}, os.Stdout)
}

// stdin is a session's input. Until the first wake, all the work is done on its one thread: a
// timer would touch another's memory, a tenth of all that the wrapper has.
type stdin struct {
	session *Session
	sharing bool
	awake   io.Reader
}

func (in *stdin) Read(p []byte) (int, error) {
	switch s := in.session; {
	case in.awake != nil:
	case !s.woken.Load():
		// A client that is still opening the session must not wait for the record.
		if s.unannounced() && !pipe.Readable(0, usage.Lag) {
			s.publish()
		}
		return pipe.Read(os.Stdin, p)
	case in.sharing:
		in.awake = pipe.NewDirect(os.Stdin)
	default:
		in.awake = pipe.Stdin()
	}
	return in.awake.Read(p)
}

// surviveClosedOutput keeps Go from ending the process when a client closes stderr, which many a server survives.
var surviveClosedOutput = sync.OnceFunc(func() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) })

// Stderr is this process's stderr, for a server's.
type Stderr struct{}

func (Stderr) Write(p []byte) (int, error) {
	surviveClosedOutput()
	return os.Stderr.Write(p)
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
