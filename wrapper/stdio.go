package wrapper

import (
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"lazymcp/internal/pipe"
	"lazymcp/wrapper/usage"
)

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
