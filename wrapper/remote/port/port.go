// Package port serves remote servers over Streamable HTTP on loopback, each caller through a
// session of the engine. A port adds no credentials: it passes on those of its caller.
package port

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/remote"
)

// Set is a daemon's local ports.
type Set struct {
	State state.Dir
	// Registered makes it serve the URLs that were given to Register. Only one daemon can.
	Registered bool

	mu      sync.Mutex
	servers map[int]*server
}

// route is a remote server that a port may forward to. Its Spec has no headers, and no URL if
// that was registered.
type route struct{ spec wrapper.Spec }

// routes are those of one port, by the hash of their URL. That of the root path is also under atRoot.
type routes map[string]*route

const atRoot = "/"

// server is one port.
type server struct {
	state    state.Dir
	salt     catalog.Salt
	port     string
	listener net.Listener
	http     http.Server
	routes   atomic.Pointer[routes]
	sessions table
}

func listen(port int) (net.Listener, error) {
	l, err := net.Listen("tcp4", net.JoinHostPort(loopback, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the local port %d (%w); if it is taken, stop the program that has it or choose another port", port, errors.Unwrap(err))
	}
	return l, nil
}

// Replace serves the ports of these remote servers, and the registered ones, in place of what was
// served before. After an error nothing has changed. The sessions of a server that has changed or gone
// are closed, and the answers that they owe get up to wait.
func (s *Set) Replace(specs []wrapper.Spec, wait time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted, err := s.plan(specs)
	if err != nil {
		return err
	}
	next := map[int]*server{}
	var fresh []*server
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		if next[port] = s.servers[port]; next[port] != nil {
			continue
		}
		l, err := listen(port)
		if err != nil {
			for _, server := range fresh {
				_ = server.listener.Close()
			}
			return err
		}
		next[port] = &server{state: s.State, salt: catalog.LoadSalt(s.State), port: strconv.Itoa(port), listener: l}
		fresh = append(fresh, next[port])
	}
	for port, server := range next {
		go closeAll(server.adopt(wanted[port]), wait)
	}
	for _, server := range fresh {
		server.http = http.Server{Handler: server, ReadHeaderTimeout: time.Minute}
		go func() { _ = server.http.Serve(server.listener) }() // it returns when the listener is closed
	}
	for port, server := range s.servers {
		if next[port] == nil {
			go server.shut()(wait)
		}
	}
	s.servers = next
	return nil
}

// plan returns the routes of each port.
func (s *Set) plan(specs []wrapper.Spec) (map[int]routes, error) {
	wanted, owners := map[int]routes{}, map[int]string{}
	add := func(port int, key string, r *route) {
		if wanted[port] == nil {
			wanted[port] = routes{}
		}
		wanted[port][key] = r
	}
	if s.Registered {
		for _, r := range registrations(s.State) {
			add(r.Port, r.hash, &route{wrapper.Spec{Name: r.Name}})
		}
	}
	for _, spec := range specs {
		if err := remote.Check(spec); err != nil {
			return nil, fmt.Errorf("%s: %w", spec.Name, err)
		}
		port := spec.LocalPort
		u, _ := remote.ParseURL(spec.URL)
		switch {
		case port == 0:
			continue
		case owners[port] != "":
			return nil, fmt.Errorf("%s and %s both have the local port %d", owners[port], spec.Name, port)
		case isOwnHost(u.Host, strconv.Itoa(port)):
			return nil, fmt.Errorf("%s: the local port %d would forward to itself", spec.Name, port)
		}
		owners[port], spec.Headers = spec.Name, nil
		r := &route{spec}
		if add(port, hashURL(catalog.LoadSalt(s.State), u), r); !mayHoldKey(u) {
			add(port, atRoot, r)
		}
	}
	return wanted, nil
}

// adopt makes some routes the port's, and returns the sessions of those that it no longer has.
func (s *server) adopt(next routes) []*session {
	kept := map[*route]bool{}
	if before := s.routes.Load(); before != nil {
		for key, old := range *before {
			if r := next[key]; r != nil && reflect.DeepEqual(r.spec, old.spec) {
				next[key], kept[old] = old, true
			}
		}
	}
	s.routes.Store(&next)
	return s.sessions.removeIf(func(session *session) bool { return !kept[session.route] })
}

// shut frees a port at once. The function that it returns ends the sessions, and then the connections.
func (s *server) shut() (finish func(wait time.Duration)) {
	_ = s.listener.Close()
	s.http.SetKeepAlivesEnabled(false) // so that callers find whoever has the port next
	stale := s.adopt(nil)
	return func(wait time.Duration) {
		closeAll(stale, wait)
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		_ = s.http.Shutdown(ctx) // lets the last answers out
		_ = s.http.Close()
	}
}

// Served is a server at a port.
type Served struct {
	Name    string
	Address string // for a person; it holds no key
}

// Served returns what the ports serve, by name.
func (s *Set) Served() []Served {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Served
	for port, server := range s.servers {
		served := *server.routes.Load()
		for key, r := range served {
			if key == atRoot {
				all = append(all, Served{r.spec.Name, LocalURL(port, "")})
			} else if r != served[atRoot] {
				all = append(all, Served{r.spec.Name, LocalURL(port, "") + " followed by its own URL"})
			}
		}
	}
	slices.SortFunc(all, func(a, b Served) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Release stops serving and frees the ports. The function that it returns ends the sessions.
func (s *Set) Release() (finish func(wait time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var finishers []func(time.Duration)
	for _, server := range s.servers {
		finishers = append(finishers, server.shut())
	}
	s.servers = nil
	return func(wait time.Duration) {
		var closing sync.WaitGroup
		for _, finish := range finishers {
			closing.Go(func() { finish(wait) })
		}
		closing.Wait()
	}
}
