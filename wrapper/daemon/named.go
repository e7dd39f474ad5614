package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"lazymcp/wrapper"
	"lazymcp/wrapper/share"
	"lazymcp/wrapper/usage"
)

// namedServers are the servers that clients reach by name. Each connection is a session
// of its own, run inside the daemon.
type namedServers struct {
	mu      sync.Mutex
	current map[string]*namedServer
	clients map[*conn]client
	made    int
}

// namedServer is one version of a server file.
type namedServer struct {
	spec  wrapper.Spec
	group string // of its shared processes
	ended usage.Session
}

type client struct {
	server  *namedServer
	session *wrapper.Session
}

// replace adopts a config, all of it or nothing, and says what changed.
func (n *namedServers) replace(d *daemon, specs map[string]wrapper.Spec, mode ReloadMode) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if mode == WhenFree && len(n.clients) > 0 {
		return "", fmt.Errorf("the daemon is busy (connected clients: %d); use --graceful to leave them their servers, or --force", len(n.clients))
	}
	next := map[string]*namedServer{}
	var added, changed, removed int
	for name, spec := range specs {
		old := n.current[name]
		switch {
		case old == nil:
			added++
		case reflect.DeepEqual(old.spec, spec):
			next[name] = old
			continue
		default:
			changed++
		}
		n.made++
		next[name] = &namedServer{spec: spec, group: strconv.Itoa(n.made)}
	}
	if err := d.servePorts(next, mode); err != nil {
		return "", err
	}
	for name, old := range n.current {
		if next[name] == nil {
			removed++
		}
		if next[name] != old {
			d.pool.Retire(old.group)
		}
	}
	n.current = next
	if mode == Force {
		n.disconnect()
	}
	return fmt.Sprintf("%d added, %d changed, %d removed, %d unchanged", added, changed, removed, len(next)-added-changed), nil
}

// portGrace is how long calls through a local port may go on after their server has changed.
const portGrace = 10 * time.Minute

func (d *daemon) servePorts(servers map[string]*namedServer, mode ReloadMode) error {
	if d.Ports == nil {
		return nil
	}
	var remote []wrapper.Spec
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if spec := servers[name].spec; spec.URL != "" {
			remote = append(remote, spec)
		}
	}
	if mode == Force {
		return d.Ports.Replace(remote, 0)
	}
	return d.Ports.Replace(remote, portGrace)
}

func (n *namedServers) refreshPorts(d *daemon) error {
	if d.Ports == nil {
		return errors.New("a daemon that started on demand serves no ports; run `lazymcp service install` or `lazymcp daemon`")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return d.servePorts(n.current, Graceful)
}

// disconnect ends the sessions whose servers are no longer current.
func (n *namedServers) disconnect() {
	var closing sync.WaitGroup
	for c, client := range n.clients {
		if n.current[client.server.spec.Name] != client.server {
			closing.Go(func() {
				_ = c.Close()
				client.session.Close(0, time.Second)
			})
		}
	}
	closing.Wait()
}

func (n *namedServers) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current = nil
	n.disconnect()
}

// serve runs a session for a connection.
func (n *namedServers) serve(d *daemon, c *conn, name string) error {
	server, session, err := n.open(d, c, name)
	if err != nil {
		return err
	}
	_ = writeLine(c, reply{Policy: cmp.Or(server.spec.Policy, wrapper.Keep)})
	_ = wrapper.Serve(session, c, c)
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.clients, c)
	server.ended.Add(session.Usage())
	return nil
}

func (n *namedServers) open(d *daemon, c *conn, name string) (*namedServer, *wrapper.Session, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	server := n.current[name]
	if server == nil && len(n.current) == 0 {
		return nil, nil, errors.New("the daemon has no named servers; start it with --config or --daemon-config")
	} else if server == nil {
		return nil, nil, fmt.Errorf("the daemon has no server %q; it has %s", name, strings.Join(slices.Sorted(maps.Keys(n.current)), ", "))
	}
	cfg := wrapper.Prepare(server.spec, d.State, nil)
	if private := cfg.Connect; cfg.URL != "" {
		cfg.Connect = d.Remote(cfg)
	} else if cfg.Policy == wrapper.Shared {
		cfg.Connect = func(start wrapper.Start) (wrapper.Upstream, error) {
			if start.Private {
				return private(start)
			}
			return d.pool.Join(share.Want{
				Key: server.group + " " + cfg.Salt.Key(cfg.Sharing()), Group: server.group,
				Start: start, Local: wrapper.Local{Spec: cfg.Spec, State: d.State}, Linger: cfg.IdleTimeout,
			})
		}
	}
	session := wrapper.NewSession(cfg, c)
	if n.clients == nil {
		n.clients = map[*conn]client{}
	}
	n.clients[c] = client{server, session}
	return server, session, nil
}

func (n *namedServers) usage(d *daemon) []usage.Session {
	n.mu.Lock()
	defer n.mu.Unlock()
	var all []usage.Session
	for _, name := range slices.Sorted(maps.Keys(n.current)) {
		server := n.current[name]
		u := server.ended
		u.Name, u.Policy, u.State = name, string(cmp.Or(server.spec.Policy, wrapper.Keep)), usage.Asleep
		if u.ServerPID = d.pool.Lingering(server.group); u.ServerPID != 0 {
			u.State = usage.Awake
		}
		all = append(all, u)
	}
	return all
}
