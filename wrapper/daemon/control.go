package daemon

import (
	"io"
	"math"

	"lazymcp/wrapper"
)

// ReloadMode says what a reload does about connected clients.
type ReloadMode string

// The modes of a reload.
const (
	WhenFree ReloadMode = ""         // fail if any is connected
	Graceful ReloadMode = "graceful" // leave them their servers
	Force    ReloadMode = "force"    // disconnect those whose servers changed
)

func ask(socket string, r request) (reply, error) {
	c, answer, err := open(socket, r)
	if err == nil {
		_ = c.Close()
	}
	return answer, err
}

// Describe asks a daemon about itself.
func Describe(socket string) (*Info, error) {
	answer, err := ask(socket, request{Op: opInfo})
	return answer.Info, err
}

// Reload has a daemon read its config again, and returns what changed.
func Reload(socket string, mode ReloadMode) (string, error) {
	answer, err := ask(socket, request{Op: opReload, Mode: mode})
	return answer.Message, err
}

// RefreshPorts has a resident daemon serve the URLs that are registered now. Its config is not read again.
func RefreshPorts(socket string) error {
	_, err := ask(socket, request{Op: opPorts})
	return err
}

// Stop ends a daemon, and returns its pid once its servers are gone.
func Stop(socket string) (int, error) {
	c, answer, err := open(socket, request{Op: opStop})
	if err != nil {
		return 0, err
	}
	defer func() { _ = c.Close() }()
	c.limit()
	_, err = io.Copy(io.Discard, c.reader) // it closes this connection last
	return answer.PID, err
}

// Client serves one of a daemon's named servers on this process's stdin and stdout. It is a
// session like any other, so it outlasts the daemon: open calls fail, and the next reconnects.
func Client(socket, name string) error {
	first, answer, err := open(socket, request{Op: opClient, Name: name})
	if err != nil {
		return err
	}
	return wrapper.ServeStdio(wrapper.Config{
		Spec: wrapper.Spec{Name: name, Policy: answer.Policy, StartupTimeout: math.MaxInt64}, Stay: true,
		Connect: func(wrapper.Start) (wrapper.Upstream, error) {
			c := first
			if first = nil; c == nil {
				if c, _, err = open(socket, request{Op: opClient, Name: name}); err != nil {
					return nil, err
				}
			}
			return seat{conn: c}, nil
		},
	}, false)
}
