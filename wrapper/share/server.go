package share

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// server is one shared process. Its lock guards it and its seats, and nothing blocks under it.
type server struct {
	key, group string
	upstream   wrapper.Upstream
	out        *jsonrpc.Outbox
	stray      func(line string)
	linger     time.Duration

	mu     sync.Mutex
	seats  []*seat
	corked []*seat // written to by the batch of messages at hand
	closed bool    // it takes no more sessions
	over   bool

	// The handshake is made once, and every session gets the same answers.
	prober, client    catalog.Client
	probe, initialize greeting
	initialized       bool
	early             []string // the list changes that it announced before its first real request
	stream            int      // the id of the one stream of list changes, which serves all the sessions

	level string // the last that it was sent, as JSON

	nextID    int
	calls     map[int]*call
	questions map[string]*seat // by the server's raw id
	tasks     map[string]*call
	// abandoned holds cancelled calls, on which the server may still be working.
	abandoned map[int]abandoned
	// untimely marks a server that has spoken with no call open, so that an open one proves nothing.
	untimely bool

	firstCaller *seat
	manyCallers bool
	lastCall    time.Time
}

type abandoned struct {
	seat *seat
	at   time.Time
}

// call is a session's request, under an id that is unique on the server.
type call struct {
	seat   *seat
	id     string // the session's own
	token  string // the session's own progress token; the server knows it as the call's id
	number int    // the server's id, kept for a task
	real   bool
	stream bool
	// msg is kept where the answer cannot be handled without it.
	msg       jsonrpc.Message
	mayLinger bool
	finished  bool // its task
}

func newServer(want Want, upstream wrapper.Upstream) *server {
	return &server{
		key: want.Key, group: want.Group, upstream: upstream, out: jsonrpc.NewOutbox(upstream), stray: want.Local.Strays(), linger: want.Linger,
		prober: want.Start.Probe, client: want.Start.Client,
		calls: map[int]*call{}, questions: map[string]*seat{}, tasks: map[string]*call{}, abandoned: map[int]abandoned{},
	}
}

// admit returns a seat if the session matches. One that has yet to send initialize is
// admitted on its probe alone, and looked at again then.
func (m *server) admit(want Want) *seat {
	m.mu.Lock()
	defer m.mu.Unlock()
	client := want.Start.Client
	if m.closed || m.key != want.Key || !sameProtocol(m.prober, want.Start.Probe) || client.Version != "" && !m.suits(client) {
		return nil
	}
	s := newSeat(m)
	m.seats = append(m.seats, s)
	if m.firstCaller != nil {
		s.notice(wrapper.NoticeUsed, "")
	}
	return s
}

// suits reports whether the process can serve a client of the older protocol, and reserves it if so.
func (m *server) suits(client catalog.Client) bool {
	if m.client.Version == "" && (m.probe.reply.Result == "" || len(m.seats) <= 1 && m.firstCaller == nil) {
		m.client = client
	}
	return sameProtocol(m.client, client)
}

func (m *server) relay() {
	err := cmp.Or(m.upstream.Relay(inbox{m}), errors.New("the server closed the connection"))
	m.mu.Lock()
	m.end(err)
	m.mu.Unlock()
	m.upstream.Stop(wrapper.StopGrace)
}

// end sends every session away, and stops the process.
func (m *server) end(cause error) {
	if m.over {
		return
	}
	m.over, m.closed = true, true
	for _, s := range slices.Clone(m.seats) {
		// A session is not to blame if another one's probe killed the server.
		innocent := m.probe.sent && !s.probed && m.initialize.reply.Result == "" && m.probe.reply.Result == ""
		reason := cause
		// Servers print what they were asked, so their last words are only for the one who asked.
		if text, _, cut := strings.Cut(cause.Error(), wrapper.StderrMark); cut && m.firstCaller != nil && (m.manyCallers || m.firstCaller != s) {
			reason = errors.New(text + "; `lazymcp logs` has its stderr")
		}
		s.dismiss(reason, innocent || errors.Is(cause, wrapper.ErrTryAgain))
	}
	go m.upstream.Stop(wrapper.StopGrace)
}

func (m *server) stopIfEmpty() {
	if len(m.seats) > 0 || m.over {
		return
	}
	if left := m.linger - time.Since(m.lastCall); left > 0 && !m.closed {
		time.AfterFunc(left, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.stopIfEmpty()
		})
		return
	}
	m.end(errors.New("no session is left"))
}

// newID returns an id for the server, as a number and as raw JSON.
func (m *server) newID() (int, string) {
	m.nextID++
	return m.nextID, strconv.Itoa(m.nextID)
}

// noteCaller notes a real request, after which nothing the server says is fit for a catalog.
func (m *server) noteCaller(s *seat) {
	if m.firstCaller == nil {
		m.firstCaller, m.early = s, nil
		for _, other := range m.seats {
			if other != s {
				other.notice(wrapper.NoticeUsed, "")
			}
		}
	}
	m.manyCallers = m.manyCallers || m.firstCaller != s
}

// owner returns the one session that a message from the server can be meant for, if there is just one.
func (m *server) owner(msg jsonrpc.Message) *seat {
	if task := cmp.Or(msg.Param(jsonrpc.MetaRelatedTask).Str, msg.Param("taskId").Str); task != "" {
		if c := m.tasks[task]; c != nil {
			return present(c.seat)
		}
	}
	if m.firstCaller == nil && len(m.seats) == 1 {
		return m.seats[0]
	}
	suspects := map[*seat]bool{}
	for _, c := range m.calls {
		if c.real {
			suspects[c.seat] = true
		}
	}
	for _, c := range m.tasks {
		if !c.finished {
			suspects[c.seat] = true
		}
	}
	m.forgetAbandoned()
	for _, a := range m.abandoned {
		suspects[a.seat] = true
	}
	m.untimely = m.untimely || len(suspects) == 0 && m.firstCaller != nil
	if !m.manyCallers {
		return present(m.firstCaller)
	}
	if len(suspects) == 1 && !m.untimely {
		for s := range suspects {
			return present(s)
		}
	}
	return nil
}

func (m *server) forgetAbandoned() {
	maps.DeleteFunc(m.abandoned, func(_ int, a abandoned) bool { return time.Since(a.at) > abandonedFor })
}

func present(s *seat) *seat {
	if s == nil || s.gone {
		return nil
	}
	return s
}

// askedForRoots ends the sharing of a server that wants to know one project. It reports
// whether owner has the process to itself now.
func (m *server) askedForRoots(owner *seat) bool {
	m.closed = true
	alone := owner != nil && !slices.ContainsFunc(m.seats, func(s *seat) bool { return s != owner && s.calling() })
	for _, s := range slices.Clone(m.seats) {
		if alone && s == owner {
			continue
		}
		s.notice(wrapper.NoticePrivate, `{"reason":"it asks for roots"}`)
		if alone {
			// No request of this session's may reach a server that has another's roots.
			s.dismiss(errors.New("the server stopped being shared, because it asked for roots"), true)
		}
	}
	return alone
}
