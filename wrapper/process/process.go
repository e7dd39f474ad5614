// Package process runs a server as a child process, and makes sure that nothing of it
// is left when it is stopped or when its owner is killed.
//
// On Windows the server's tree is a kill-on-close Job Object. Elsewhere it is a process
// group led by a watcher, plus the descendants that left the group.
package process

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// Command is what to run.
type Command struct {
	Name      string // as the user wrote it
	Args      []string
	Env       []string // the whole environment
	Dir       string
	Stderr    io.Writer // gets the server's stderr; may be nil
	TailLines int       // lines of stderr kept; 0 means a small default
}

// ExitError says how a server ended.
type ExitError struct {
	Status string // such as "exit status 1" or "signal: killed"
	Stderr string // the end of its stderr, secrets not masked
}

// Error leaves stderr out, because it may hold secrets.
func (e *ExitError) Error() string { return e.Status }

// Success is the Status of a process that ended well.
const Success = "exit status 0"

// stderrPatience bounds the wait for a Command.Stderr that has stopped taking output.
const stderrPatience = time.Second

// Process is a started server.
type Process struct {
	child
	container *container // nil unless the command runs one
	tail      tail
	stopper   stopper
	started   time.Time

	stopping sync.Once
	status   string        // set before exited is closed
	exited   chan struct{} // the first process has ended
	drained  chan struct{} // stderr has ended
	gone     chan struct{} // the whole tree has, and everything is released
}

// Start starts a server.
func Start(c Command) (*Process, error) {
	path, err := LookPath(c)
	if err != nil {
		return nil, err
	}
	p := &Process{
		tail:    tail{lines: c.TailLines},
		started: time.Now(),
		exited:  make(chan struct{}),
		drained: make(chan struct{}),
		gone:    make(chan struct{}),
	}
	p.container, c.Args = labelContainer(path, c)
	if err := p.spawn(path, c, p.container); err != nil {
		if _, dirErr := os.Stat(c.Dir); c.Dir != "" && dirErr != nil {
			return nil, fmt.Errorf("cannot start %q in its working directory: %w", c.Name, dirErr)
		}
		return nil, fmt.Errorf("cannot start %q: %w", c.Name, err)
	}
	p.stopper = stopper{tree: p.tree, closeStdin: p.closeStdin, exited: p.exited, hurry: make(chan struct{}, 1)}
	go p.drainStderr(c.Stderr)
	go func() {
		p.status = p.wait()
		close(p.exited)
		// A launcher may leave its child to serve. Then the end of stdout is the end of the server.
		if p.status != Success || !p.handedOver() {
			p.beginStop(unaskedGrace)
		}
	}()
	return p, nil
}

// PID is the id of the first process of the server's tree.
func (p *Process) PID() int { return p.pid }

// Started is when Start was called.
func (p *Process) Started() time.Time { return p.started }

// Environments returns the environments of the tree's processes, parents before their
// children. Those that the system does not show are left out.
func (p *Process) Environments() (all [][]string) {
	for _, pid := range p.tree.lineage() {
		if env := environOf(pid); len(env) > 0 {
			all = append(all, env)
		}
	}
	return all
}

// Write writes to the server's stdin.
func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Read reads the server's stdout. It returns io.EOF once the server has exited and its
// output is drained, even if some other process still holds the pipe.
func (p *Process) Read(b []byte) (int, error) {
	n, err := p.stdout.Read(b)
	p.tree.active()
	return n, err
}

// Stderr returns the end of what the server has written to stderr so far.
func (p *Process) Stderr() string { return p.tail.String() }

// Memory returns the resident memory of the server's tree in bytes, or 0 if it is unknown.
func (p *Process) Memory() uint64 { return Resident(p.tree.lineage()) }

// Wait is for after Read's EOF. It stops whatever is left of the server, and always
// returns an *ExitError.
func (p *Process) Wait() error {
	p.beginStop(unaskedGrace)
	<-p.gone
	return &ExitError{Status: p.exitStatus(), Stderr: p.Stderr()}
}

// Stop closes stdin, terminates the tree and then kills it, waiting up to grace between
// the stages, and returns as soon as the tree is gone. It unblocks Read and Write. It may
// be called concurrently and again; a call with less grace hurries an earlier one.
func (p *Process) Stop(grace time.Duration) {
	p.beginStop(grace)
	p.stopper.shorten(grace)
	<-p.gone
}

func (p *Process) beginStop(grace time.Duration) {
	p.stopping.Do(func() {
		p.stopper.grace = grace
		go p.stop()
	})
}

func (p *Process) stop() {
	signalled := p.stopper.run()
	// A container engine's client that ends well by itself has seen its container end.
	if p.container != nil && (signalled || p.exitStatus() != Success) {
		p.container.kill()
	}
	p.release()
	select {
	case <-p.drained:
	case <-time.After(stderrPatience):
	}
	close(p.gone)
}

func (p *Process) exitStatus() string {
	select {
	case <-p.exited:
		return p.status
	default:
		return "still running, as it could not be killed"
	}
}

func (p *Process) drainStderr(to io.Writer) {
	defer close(p.drained)
	chunk := make([]byte, 16<<10)
	for {
		n, err := p.stderr.Read(chunk)
		if err != nil {
			return
		}
		p.tail.add(chunk[:n])
		if to != nil {
			_, _ = to.Write(chunk[:n]) // a broken log must not block the server
		}
	}
}

// output runs a short command, and returns its stdout.
func output(c Command, limit time.Duration) []byte {
	p, err := Start(c)
	if err != nil {
		return nil
	}
	defer p.Stop(0)
	defer time.AfterFunc(limit, func() { p.Stop(0) }).Stop()
	out, _ := io.ReadAll(p)
	return out
}
