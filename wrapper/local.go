package wrapper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/npx"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/usage"
)

// measureAfter is when a server's memory is taken, if it lives that long: its start is over by then.
const measureAfter = 2 * time.Second

// Local starts a prepared Spec as a child process.
type Local struct {
	Spec
	State     state.Dir
	Stderr    io.Writer // nil: the log
	TailLines int       // of stderr, for errors; 0 is a few
}

// Start starts the server.
func (l Local) Start() (Upstream, error) {
	c := &child{Local: l, started: time.Now()}
	if l.Dir == neutralDir(l.State) {
		_ = os.MkdirAll(l.Dir, 0o700) // it may have been removed while the server slept
	}
	command := l.Process()
	command.Stderr, command.TailLines = l.stderr(), l.TailLines
	if c.process = l.startDirectly(command); c.process != nil {
		c.direct = true
		return c, nil
	}
	var err error
	if c.process, err = process.Start(command); err != nil {
		return nil, errors.New(l.Mask(err.Error()))
	}
	return c, nil
}

func (l Local) stderr() io.Writer {
	if l.Stderr == nil {
		return l.log(l.State).Stderr(l.Mask)
	}
	return l.Stderr
}

// Strays returns a function that sends a line where the server's stderr goes. It never
// blocks: if nobody reads there, lines are dropped.
func (l Local) Strays() func(line string) {
	out := jsonrpc.NewOutbox(l.stderr())
	return func(line string) {
		if out.Backlog() < 1<<20 {
			out.Put(line)
		}
	}
}

// startDirectly starts the program that npx would end up running, if that is known.
func (l Local) startDirectly(command process.Command) *process.Process {
	direct, ok, why := npx.Choose(l.State, command, l.ExactCommand)
	if why != "" {
		l.log(l.State).Printf("%s", why)
	}
	if !ok {
		return nil
	}
	p, err := process.Start(direct)
	if err != nil {
		npx.Forget(l.State, command)
	}
	return p
}

// child is the Upstream of a child process.
type child struct {
	Local
	process *process.Process
	direct  bool // it is an npx package's program, started without npx

	started  time.Time
	took     atomic.Int64 // from started to its first message
	measured sync.Once
}

func (c *child) PID() int { return c.process.PID() }

func (c *child) Write(p []byte) (int, error) {
	if c.HeaderFraming {
		return len(p), jsonrpc.WriteFramed(c.process, p)
	}
	return c.process.Write(p)
}

func (c *child) TryWrite(p []byte) int {
	if c.HeaderFraming {
		return 0
	}
	return c.process.TryWrite(p)
}

func (c *child) Relay(client io.Writer) error {
	relay := jsonrpc.Copy
	if c.HeaderFraming {
		relay = jsonrpc.CopyFramed
	}
	if err := relay(watched{c, client}, c.process); err != nil {
		return fmt.Errorf("reading from the server: %w", err)
	}
	var exit *process.ExitError
	errors.As(c.process.Wait(), &exit)
	err := c.withStderr(fmt.Errorf("%s ended (%s)", c.Command, exit.Status))
	if c.direct && c.took.Load() == 0 {
		npx.Forget(c.State, c.Process())
		return TryAgain(err)
	}
	return err
}

// StderrMark stands before the end of a server's stderr in an error about it.
const StderrMark = "; its stderr ends:\n"

// withStderr adds the server's last words to an error about it.
func (c *child) withStderr(err error) error {
	if tail := strings.TrimSpace(c.Mask(c.process.Stderr())); tail != "" {
		return fmt.Errorf("%w%s%s", err, StderrMark, tail)
	}
	return err
}

func (c *child) Stop(grace time.Duration) {
	c.measure()
	c.process.Stop(grace)
}

// watched notices a server's first message.
type watched struct {
	*child
	client io.Writer
}

func (w watched) Write(p []byte) (int, error) {
	if w.took.Load() == 0 {
		jsonrpc.Each(p, func(m jsonrpc.Message) {
			if m.Kind != jsonrpc.Invalid && w.took.CompareAndSwap(0, max(1, int64(time.Since(w.started)))) {
				time.AfterFunc(measureAfter, w.upkeep)
			}
		})
	}
	return w.client.Write(p)
}

// upkeep is the work that follows a start, once nobody is waiting for the server.
func (c *child) upkeep() {
	c.measure()
	prune(c.State, cmp.Or(c.CacheDir, catalog.Root(c.State)))
}

// measure looks at a server that has answered: how npx started it, and what it costs.
func (c *child) measure() {
	if c.took.Load() == 0 {
		return
	}
	c.measured.Do(func() {
		server := catalog.LoadSalt(c.State).Hash(append([]string{c.Command}, c.Args...)...)
		if c.direct {
			// What laziness saves is the cost of the command as it is written.
			if _, known := usage.CostOf(c.State, server); known {
				return
			}
		} else if !c.ExactCommand {
			if err := npx.Learn(c.State, c.Process(), c.process); err != nil {
				c.log(c.State).Printf("the next start goes through npx too: %v", err)
			}
		}
		if memory := c.process.Memory(); memory > 0 {
			_ = usage.SaveCost(c.State, server, usage.Cost{Memory: memory, Start: time.Duration(c.took.Load())})
		}
	})
}
