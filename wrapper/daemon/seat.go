package daemon

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// joinRequest spells out a request, with what a wrapper.Local needs of the Spec. A first use of
// encoding/json would be a tenth of what a wake adds.
func joinRequest(key string, umask int, spec wrapper.Spec, start wrapper.Start) string {
	q := jsonrpc.Quote
	list := func(texts []string) string {
		quoted := make([]string, len(texts))
		for i, text := range texts {
			quoted[i] = q(text)
		}
		return "[" + strings.Join(quoted, ",") + "]"
	}
	client := func(c catalog.Client) string {
		return `{"Name":` + q(c.Name) + `,"Version":` + q(c.Version) + `,"Capabilities":` + q(c.Capabilities) + `}`
	}
	return `{"op":"` + opJoin + `","key":` + q(key) + `,"umask":` + strconv.Itoa(umask) +
		`,"start":{"Probe":` + client(start.Probe) + `,"Client":` + client(start.Client) + `}` +
		`,"spec":{"Name":` + q(spec.Name) + `,"Command":` + q(spec.Command) + `,"Args":` + list(spec.Args) +
		`,"Env":` + list(spec.Env) + `,"Dir":` + q(spec.Dir) + `,"CacheDir":` + q(spec.CacheDir) + `,"LogFile":` + q(spec.LogFile) +
		`,"ExactCommand":` + strconv.FormatBool(spec.ExactCommand) + `,"HeaderFraming":` + strconv.FormatBool(spec.HeaderFraming) + "}}\n"
}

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
