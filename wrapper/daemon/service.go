package daemon

import (
	"context"
	"time"

	"lazymcp/internal/state"
)

// Service makes a resident daemon the user service's.
type Service struct {
	// Replaced is closed when another daemon is to take over. This one frees its socket and
	// ports, calls Freed, and ends after the sessions and calls that it has.
	Replaced <-chan struct{}
	Freed    func()
	// BadConfig is told why the daemon starts without its named servers. The ports that
	// clients' entries point at must not depend on those.
	BadConfig func(error)
}

// OfService describes the service's daemon, of whatever build, or returns nil.
func OfService(dir state.Dir) *Info {
	for _, socket := range sockets(dir) {
		if info, err := Describe(socket); err == nil && info.Service {
			return info
		}
	}
	return nil
}

func (d *daemon) startService(ctx context.Context) {
	if d.Config.Path != "" {
		if _, err := d.reload(Force); err != nil {
			d.Service.BadConfig(err)
		}
	}
	go func() {
		select {
		case <-ctx.Done():
		case <-d.Service.Replaced:
			d.drain(ctx)
		}
	}()
}

func (d *daemon) drain(ctx context.Context) {
	_ = d.listener.Close()
	finish := d.Ports.Release()
	d.Service.Freed()
	finish(portGrace)
	for ctx.Err() == nil && d.connected() {
		time.Sleep(unusedFor)
	}
	d.stop()
}

func (d *daemon) connected() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.conns > 0
}
