package usage

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/process"
)

const sessions = "sessions"

// Lag is how far a session's record may be behind the session.
const Lag = 20 * time.Millisecond

// Session is the record of one open client session with one server.
type Session struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Policy string `json:"policy"`
	Client string `json:"client"`
	Server string `json:"server"` // the key of its cost
	// PID holds the session, and is the same process if it started before Opened.
	PID    int   `json:"pid"`
	Opened int64 `json:"opened"` // Unix milliseconds

	State     string `json:"state"`
	ServerPID int    `json:"serverPid"`
	// Private says why a session under the shared policy has a process of its own.
	Private string `json:"private"`
	// Facets are what another session has to match to share the process.
	Facets catalog.Facets `json:"facets"`

	Calls      int64         `json:"calls"`
	Errors     int64         `json:"errors"`
	Latency    time.Duration `json:"latency"` // of all calls together
	LastCall   int64         `json:"lastCall"`
	LastMethod string        `json:"lastMethod"`
	LastError  string        `json:"lastError"`
}

// The states of a server.
const (
	Asleep   = "asleep"
	Starting = "starting"
	Awake    = "awake"
)

// Add takes in the counts of another session with the same server.
func (s *Session) Add(other Session) {
	s.Calls, s.Errors, s.Latency = s.Calls+other.Calls, s.Errors+other.Errors, s.Latency+other.Latency
	later := other.LastCall > s.LastCall
	if later {
		s.LastCall, s.LastMethod = other.LastCall, other.LastMethod
	}
	if other.LastError != "" && (later || s.LastError == "") {
		s.LastError = other.LastError
	}
}

var opened atomic.Int64

// NewRecord returns a path for the record of a session of this process.
func NewRecord(dir state.Dir) string {
	return dir.Path(sessions, strconv.Itoa(os.Getpid())+"-"+strconv.FormatInt(opened.Add(1), 10))
}

// Encode spells out the JSON, because reflection would cost every sleeping wrapper memory.
func (s *Session) Encode() []byte {
	out := append(make([]byte, 0, 512), `{"facets":`+s.Facets.JSON()...)
	for _, member := range [...][2]string{
		{"name", s.Name}, {"policy", s.Policy}, {"client", s.Client}, {"server", s.Server}, {"state", s.State},
		{"private", s.Private}, {"lastMethod", s.LastMethod}, {"lastError", s.LastError},
	} {
		out = gjson.AppendJSONString(append(out, `,"`+member[0]+`":`...), member[1])
	}
	for _, member := range [...]struct {
		name  string
		value int64
	}{
		{"format", format}, {"pid", int64(s.PID)}, {"opened", s.Opened}, {"serverPid", int64(s.ServerPID)},
		{"calls", s.Calls}, {"errors", s.Errors}, {"latency", int64(s.Latency)}, {"lastCall", s.LastCall},
	} {
		out = strconv.AppendInt(append(out, `,"`+member.name+`":`...), member.value, 10)
	}
	return append(out, "}\n"...)
}

// Sessions returns the records of the sessions whose processes still exist.
func Sessions(dir state.Dir) []Session {
	var all []Session
	for _, path := range liveRecords(dir) {
		var s Session
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &s) == nil && s.Format == format {
			all = append(all, s)
		}
	}
	return all
}

// liveRecords removes, as it goes, the records that killed wrappers left behind.
func liveRecords(dir state.Dir) []string {
	entries, _ := os.ReadDir(dir.Path(sessions))
	var paths []string
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), "-")
		path := filepath.Join(dir.Path(sessions), entry.Name())
		if pid, err := strconv.Atoi(owner); err != nil {
			continue
		} else if process.Alive(pid) {
			paths = append(paths, path)
		} else {
			_ = os.Remove(path)
		}
	}
	return paths
}

// Prune removes the records of ended sessions, and costs that are older than maxAge.
func Prune(dir state.Dir, maxAge time.Duration) {
	liveRecords(dir)
	state.Prune(dir.Path(sessions), maxAge)
	state.Prune(dir.Path(costs), maxAge)
}
