// Package status gathers what is running now, from the sessions' records and the daemon.
package status

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"lazymcp/internal/procs"
	"lazymcp/internal/state"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/usage"
)

// Report is the whole picture.
type Report struct {
	Daemon     *Daemon  `json:"daemon"`
	Servers    []Server `json:"servers"`
	SavedBytes uint64   `json:"saved_bytes"`
}

// Daemon describes the daemon.
type Daemon struct {
	PID           int       `json:"pid"`
	StartedAt     time.Time `json:"started_at"`
	UptimeSeconds int64     `json:"uptime_seconds"`
	ConfigPath    string    `json:"config_path"`
	Socket        string    `json:"socket"`
	Version       string    `json:"version"`
}

// Server is one process and its sessions, or the sessions of a server that is asleep.
type Server struct {
	Name         string   `json:"name"`
	Policy       string   `json:"policy"`
	State        string   `json:"state"`
	Sessions     int      `json:"sessions"`
	Clients      []string `json:"clients"`
	PID          int      `json:"pid"`
	MemoryBytes  uint64   `json:"memory_bytes"`
	SavedBytes   uint64   `json:"saved_bytes"`
	Calls        int64    `json:"calls"`
	Errors       int64    `json:"errors"`
	AvgLatencyMS float64  `json:"avg_latency_ms"`
	LastMethod   string   `json:"last_method"`
	LastError    string   `json:"last_error"`
	NotShared    string   `json:"not_shared,omitempty"`

	total usage.Session
}

// Gather makes a report. With an empty socket it finds the daemon, and does without one.
func Gather(dir state.Dir, socket string) (Report, error) {
	began := time.Now()
	r := Report{Servers: []Server{}}
	info, err := daemon.Describe(cmp.Or(socket, daemon.Find(dir)))
	if err != nil && !errors.Is(err, daemon.ErrNotRunning) {
		return r, err
	}
	// A call that ended just before this command must be counted.
	time.Sleep(usage.Lag*3/2 - time.Since(began))
	for _, session := range usage.Sessions(dir) {
		if isCurrent(session) {
			r.add(session)
		}
	}
	if info != nil {
		r.addDaemon(info)
	}
	slices.SortStableFunc(r.Servers, func(a, b Server) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.State, a.State), cmp.Compare(a.total.Opened, b.total.Opened))
	})
	r.measure(dir)
	r.explain()
	return r, nil
}

// isCurrent tells a session from the record of a killed one whose pid has been used again.
func isCurrent(session usage.Session) bool {
	// Start times are worked out from the boot time, which moves when the clock is set.
	const slack = time.Minute
	created, err := (&process.Process{Pid: int32(session.PID)}).CreateTime()
	return err != nil || created < session.Opened+slack.Milliseconds()
}

func (r *Report) add(session usage.Session) {
	i := slices.IndexFunc(r.Servers, func(s Server) bool {
		t := s.total
		return t.Name == session.Name && t.Server == session.Server && t.Policy == session.Policy &&
			t.State == session.State && t.ServerPID == session.ServerPID
	})
	if i < 0 {
		i, r.Servers = len(r.Servers), append(r.Servers, Server{total: session, Clients: []string{}})
	} else {
		r.Servers[i].total.Add(session)
	}
	s := &r.Servers[i]
	s.Name, s.State = session.Name, session.State
	s.Sessions++
	if session.Client != "" && !slices.Contains(s.Clients, session.Client) {
		s.Clients = append(s.Clients, session.Client)
	}
}

func (r *Report) addDaemon(info *daemon.Info) {
	r.Daemon = &Daemon{
		PID: info.PID, StartedAt: info.Started, UptimeSeconds: int64(time.Since(info.Started).Seconds()),
		ConfigPath: info.Config, Socket: info.Socket, Version: info.Version,
	}
	for _, named := range info.Named {
		if i := slices.IndexFunc(r.Servers, func(s Server) bool {
			return s.Name == named.Name && s.total.PID == info.PID && (named.ServerPID == 0 || s.total.ServerPID == named.ServerPID)
		}); i >= 0 {
			r.Servers[i].total.Add(named)
		} else {
			r.Servers = append(r.Servers, Server{Name: named.Name, State: named.State, Clients: []string{}, total: named})
		}
	}
}

// measure fills in the figures. What is saved is a process for each session that has none of its own.
func (r *Report) measure(dir state.Dir) {
	var table *procs.Table
	for i := range r.Servers {
		s := &r.Servers[i]
		t := s.total
		s.Policy, s.PID, s.Calls, s.Errors, s.LastMethod, s.LastError = t.Policy, t.ServerPID, t.Calls, t.Errors, t.LastMethod, t.LastError
		if t.Calls > 0 {
			s.AvgLatencyMS = float64((t.Latency / time.Duration(t.Calls)).Microseconds()) / 1000
		}
		if s.PID != 0 {
			if table == nil {
				table = procs.Read()
			}
			s.MemoryBytes = table.Memory(s.PID)
			s.SavedBytes = s.MemoryBytes * uint64(max(s.Sessions-1, 0))
		} else if cost, known := usage.CostOf(dir, t.Server); known && s.State == usage.Asleep {
			s.SavedBytes = cost.Memory * uint64(s.Sessions)
		}
		r.SavedBytes += s.SavedBytes
	}
}

// explain says why a process under the shared policy is not the only one of its name.
func (r *Report) explain() {
	first := map[string]*Server{}
	for i := range r.Servers {
		s := &r.Servers[i]
		if s.Policy != string(wrapper.Shared) || s.PID == 0 {
			continue
		}
		switch other := first[s.Name]; {
		case s.total.Private != "":
			s.NotShared = s.total.Private
		case other == nil:
			first[s.Name] = s
		default:
			s.NotShared = "the other process asked for roots, or belongs to another daemon"
			if differences := other.total.Facets.Differences(s.total.Facets); len(differences) > 0 {
				s.NotShared = "its sessions differ from the other's in " + catalog.Describe(differences)
			}
		}
	}
}
