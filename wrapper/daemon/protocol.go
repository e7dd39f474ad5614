// Package daemon is the process that holds shared servers, and the wrappers' way to it.
// It starts on demand, and a wrapper that cannot reach it runs its server privately.
package daemon

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"lazymcp/internal/build"
	"lazymcp/internal/socket"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/usage"
)

// A connection opens with one line of JSON each way. After opJoin or opClient, MCP messages follow.
// A join (see joining) moves to pipes before its reply; only a wrapper of the daemon's own build makes one.
type (
	request struct {
		Op   string     `json:"op"`
		Name string     `json:"name,omitempty"`
		Mode ReloadMode `json:"mode,omitempty"`
	}
	reply struct {
		Error   string         `json:"error,omitempty"`
		Message string         `json:"message,omitempty"`
		PID     int            `json:"pid,omitempty"`
		Policy  wrapper.Policy `json:"policy,omitempty"`
		Info    *Info          `json:"info,omitempty"`
	}
)

const (
	opJoin   = "join"   // take a seat at a shared process
	opClient = "client" // open a session with a named server
	opInfo   = "info"
	opReload = "reload"
	opPorts  = "ports" // read the registered URLs again
	opStop   = "stop"
	opYield  = "yield" // hand the socket to a resident daemon
)

// Info describes a running daemon.
type Info struct {
	PID      int       `json:"pid"`
	Started  time.Time `json:"started"`
	Version  string    `json:"version"`
	Socket   string    `json:"socket"`
	Config   string    `json:"config"`
	Resident bool      `json:"resident"`
	Service  bool      `json:"service"`
	// Named has, for each named server, the counts of its ended sessions.
	Named []usage.Session `json:"named"`
}

// patience bounds a wait for the daemon itself, which does nothing slow before it replies.
const patience = 10 * time.Second

// Socket returns the socket of this build's daemon. Builds never share one, so after an
// upgrade the old daemon only serves the sessions that it has, and exits after them.
func Socket(dir state.Dir) string { return dir.Path("run", build.ID+".sock") }

// Find returns the socket of a running daemon, this build's if it has one.
func Find(dir state.Dir) string {
	for _, socket := range sockets(dir) {
		if c, err := dial(socket); err == nil {
			_ = c.Close()
			return socket
		}
	}
	return Socket(dir)
}

// sockets returns those of every build, this one's first.
func sockets(dir state.Dir) []string {
	all := []string{Socket(dir)}
	files, _ := os.ReadDir(dir.Path("run"))
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".sock" {
			all = append(all, dir.Path("run", file.Name()))
		}
	}
	return all
}

// ErrNotRunning says that nothing listens on a socket.
var ErrNotRunning = errors.New("no daemon is running")

// conn is a connection whose first line can be read apart from the rest.
type conn struct {
	*socket.Conn
	reader *bufio.Reader
}

func newConn(c *socket.Conn) *conn { return &conn{c, bufio.NewReaderSize(c, 256)} }

func dial(path string) (*conn, error) {
	if err := checkLength(path); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	c, err := socket.Dial(path)
	if errors.Is(err, socket.ErrNobody) {
		return nil, fmt.Errorf("%w at %s", ErrNotRunning, path)
	} else if err != nil {
		return nil, err
	}
	return newConn(c), nil
}

// limit bounds every wait on the connection, until lift.
func (c *conn) limit() { _ = c.SetDeadline(time.Now().Add(patience)) }
func (c *conn) lift()  { _ = c.SetDeadline(time.Time{}) }

func (c *conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func writeLine[T request | reply](c *conn, v T) error { return json.NewEncoder(c.Conn).Encode(v) }

// exchange opens a connection's business. The reply's own error is left to the caller.
func (c *conn) exchange(r request) (reply, error) {
	c.limit()
	defer c.lift()
	var answer reply
	if err := writeLine(c, r); err != nil {
		return answer, unanswered(err)
	}
	line, err := c.reader.ReadBytes('\n')
	if err = cmp.Or(err, json.Unmarshal(line, &answer)); err != nil {
		return answer, unanswered(err)
	}
	return answer, nil
}

func unanswered(err error) error { return fmt.Errorf("the daemon did not answer: %w", err) }

// open dials a daemon and makes a request, which it must grant.
func open(socket string, r request) (*conn, reply, error) {
	c, err := dial(socket)
	if err != nil {
		return nil, reply{}, err
	}
	answer, err := c.exchange(r)
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	if err != nil {
		_ = c.Close()
		return nil, answer, err
	}
	return c, answer, nil
}
