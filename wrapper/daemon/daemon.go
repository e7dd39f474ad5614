package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/build"
	"lazymcp/internal/pipe"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/share"
)

// unusedFor is how long an on-demand daemon waits for another session. Starting one is cheap.
const unusedFor = time.Second

// Options say how a daemon runs.
type Options struct {
	State  state.Dir
	Socket string
	// Resident keeps it running while unused.
	Resident bool
	// Service, if set, makes it the user service's, and it reads Config.Path itself.
	Service *Service
	// Config is where its named servers come from.
	Config Config
	// Remote and Ports serve its remote servers, and are needed if it has any. They are
	// given from outside because lazymcp-run, which also runs this daemon, links no HTTP.
	Remote func(wrapper.Config) wrapper.Connector
	Ports  Ports
	// Ready, if set, is called once it accepts connections.
	Ready func(Info)
}

// Ports are a daemon's local ports.
type Ports interface {
	// Replace serves these remote servers in place of the last, or fails and changes nothing.
	// Answers that a changed server owes get up to wait.
	Replace(remote []wrapper.Spec, wait time.Duration) error
	// Release frees the ports. The answers that are owed get up to wait.
	Release() (finish func(wait time.Duration))
}

type daemon struct {
	Options
	started  time.Time
	listener *listener
	pool     share.Pool
	named    namedServers
	stop     context.CancelFunc

	mu      sync.Mutex
	conns   int
	seats   int
	unused  *time.Timer
	closers []*conn // asked for the stop, and learn from the close that it is done
}

// Run runs a daemon until ctx ends, it is told to stop, or it is not needed.
func Run(ctx context.Context, options Options) error {
	d := &daemon{Options: options, started: time.Now()}
	specs, err := options.Config.specs()
	if err != nil {
		return err
	}
	if d.listener, err = listen(d.Socket, d.Resident); err != nil {
		return err
	}
	if _, err := d.named.replace(d, specs, Force); err != nil {
		_ = d.listener.Close()
		return err
	}
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	if !d.Resident {
		d.mu.Lock()
		d.unused = time.AfterFunc(startPatience, d.stopIfUnused)
		d.mu.Unlock()
	}
	if d.Service != nil {
		d.startService(ctx)
	} else {
		pipe.OneProcessor() // the service also reads clients' configs, which must not hold up calls
	}
	go d.accept()
	if d.Ready != nil {
		d.Ready(d.info())
	}

	<-ctx.Done()
	_ = d.listener.Close()
	d.named.close()
	if d.Ports != nil {
		d.Ports.Release()(0)
	}
	d.pool.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.closers {
		_ = c.Close()
	}
	return nil
}

func (d *daemon) accept() {
	for {
		raw, err := d.listener.Accept()
		if errors.Is(err, os.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // another user's, or we are out of descriptors for now
			continue
		}
		d.count(1)
		go func() {
			defer d.count(-1)
			d.serve(newConn(raw))
		}()
	}
}

func (d *daemon) count(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conns += change; d.conns == 0 {
		jsonrpc.Reclaim()
	}
}

func (d *daemon) stopIfUnused() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conns == 0 && d.pool.Len() == 0 {
		d.stop()
	} else if d.seats == 0 {
		d.unused.Reset(unusedFor)
	}
}

func (d *daemon) serve(c *conn) {
	c.limit()
	line, err := c.reader.ReadString('\n')
	c.lift()
	r := request{Op: gjson.Get(line, "op").Str}
	if err == nil && r.Op != opJoin {
		err = json.Unmarshal([]byte(line), &r)
	}
	var answer reply
	switch {
	case err != nil:
	case r.Op == opJoin && gjson.Get(line, "command").Exists():
		err = d.seat(c, parseJoining(line))
	case r.Op == opClient:
		err = d.named.serve(d, c, r.Name)
	case r.Op == opInfo:
		info := d.info()
		answer.Info = &info
	case r.Op == opReload:
		answer.Message, err = d.reload(r.Mode)
	case r.Op == opPorts:
		err = d.named.refreshPorts(d)
	case r.Op == opYield && !d.Resident:
		_ = d.listener.Close()
	case r.Op == opStop:
		d.mu.Lock()
		d.closers = append(d.closers, c)
		d.mu.Unlock()
		_ = writeLine(c, reply{PID: os.Getpid()})
		d.stop()
		return
	default:
		err = errors.New("the daemon does not know the request " + r.Op + "; it may be of another version")
	}
	if err != nil {
		answer.Error = err.Error()
	}
	if err != nil || r.Op != opJoin && r.Op != opClient {
		_ = writeLine(c, answer)
	}
	_ = c.Close()
}

// seat carries messages between a wrapper and a shared process, until either is gone.
func (d *daemon) seat(c *conn, j joining) error {
	d.countSeat(1)
	defer d.countSeat(-1)
	err := c.OfferPipes()
	if err != nil {
		return err
	}
	var seat wrapper.Upstream
	withUmask(j.umask, func(int) {
		seat, err = d.pool.Join(share.Want{Key: j.key, Start: j.start, Local: wrapper.Local{Spec: j.spec, State: d.State}})
	})
	if err != nil {
		return err
	}
	_, _ = io.WriteString(c, `{"pid":`+strconv.Itoa(seat.PID())+"}\n")
	go func() {
		_ = seat.Relay(c)
		_ = c.Close()
	}()
	_ = jsonrpc.Copy(seat, c)
	seat.Stop(0)
	return nil
}

func (d *daemon) countSeat(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seats += change; d.seats == 0 && d.unused != nil {
		d.unused.Reset(unusedFor)
	}
}

func (d *daemon) info() Info {
	return Info{
		PID: os.Getpid(), Started: d.started, Version: build.Version, Socket: d.Socket,
		Config: d.Config.Path, Resident: d.Resident, Service: d.Service != nil, Named: d.named.usage(d),
	}
}

func (d *daemon) reload(mode ReloadMode) (string, error) {
	if d.Config.Path == "" {
		return "", errors.New("there is nothing to reload from: the daemon was started without --daemon-config")
	}
	config, err := ReadConfig(d.Config.Path)
	if err != nil {
		return "", err
	}
	specs, err := config.specs()
	if err != nil {
		return "", err
	}
	return d.named.replace(d, specs, mode)
}
