// Package share lets several sessions use one server process without seeing each other.
//
// It only routes. Each session's own engine still repeats its handshake, counts its idle
// time and survives a crash, and to it a seat at a shared process is one more upstream.
package share

import (
	"errors"
	"slices"
	"sync"
	"time"

	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
)

// Pool is a set of shared processes. The zero value is ready to use.
type Pool struct {
	mu      sync.Mutex
	servers []*server
	running sync.WaitGroup
}

// Want says which process a session may share, and how to start one.
type Want struct {
	// Key is equal for sessions whose command line, environment and directory match.
	Key string
	// Group, if set, is a name by which the process can be found and retired.
	Group string
	Start wrapper.Start
	Local wrapper.Local
	// Linger keeps the process for this long after its last call, even with no session left.
	Linger time.Duration
}

// Join returns a seat at a matching process, which it starts if there is none.
func (p *Pool) Join(want Want) (wrapper.Upstream, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.servers {
		if s := m.admit(want); s != nil {
			return s, nil
		}
	}
	upstream, err := want.Local.Start()
	if err != nil {
		return nil, err
	}
	m := newServer(want, upstream)
	s := m.admit(want)
	p.servers = append(p.servers, m)
	p.running.Go(func() {
		m.relay()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == m })
	})
	return s, nil
}

// Len returns the number of processes, counting those that are still stopping.
func (p *Pool) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.servers)
}

// Lingering returns a process that runs for a group with no session, or 0.
func (p *Pool) Lingering(group string) (pid int) {
	p.each(func(m *server) {
		if m.group == group && len(m.seats) == 0 && !m.over {
			pid = m.upstream.PID()
		}
	})
	return pid
}

// Retire makes the processes of a group take no more sessions, and stop with their last one.
func (p *Pool) Retire(group string) {
	p.each(func(m *server) {
		if m.group == group {
			m.closed = true
			m.stopIfEmpty()
		}
	})
}

// Close stops every process, and returns when they are gone.
func (p *Pool) Close() {
	p.each(func(m *server) { m.end(errors.New("the daemon was stopped")) })
	p.running.Wait()
}

func (p *Pool) each(visit func(*server)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.servers {
		m.mu.Lock()
		visit(m)
		m.mu.Unlock()
	}
}

// sameProtocol reports whether a server could tell two clients apart by more than their names.
func sameProtocol(a, b catalog.Client) bool {
	return a.Version == b.Version && a.Capabilities == b.Capabilities
}
