package daemon

import (
	"errors"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// takeSeat is the exchange of a join.
func (c *conn) takeSeat(request string) (reply, error) {
	c.limit()
	_, err := io.WriteString(c, request)
	if err == nil {
		err = c.TakePipes()
	}
	if err != nil {
		return reply{}, err
	}
	c.limit()
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return reply{}, err
	}
	c.lift()
	return reply{PID: int(gjson.Get(line, "pid").Int()), Error: gjson.Get(line, "error").Str}, c.ReadDirectly()
}

// seat is the Upstream of a shared process, seen from a wrapper.
type seat struct {
	*conn
	pid int
}

func (s seat) PID() int           { return s.pid }
func (s seat) Stop(time.Duration) { _ = s.Close() }

func (s seat) Relay(client io.Writer) error {
	_ = jsonrpc.Copy(client, s.conn)
	return wrapper.TryAgain(errors.New("the daemon was stopped, killed or reloaded"))
}
