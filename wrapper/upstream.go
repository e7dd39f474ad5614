package wrapper

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"time"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// Upstream is one started server: a child process, an HTTP server, or a seat at
// a shared process. Messages pass as lines, and every Write holds whole lines.
type Upstream interface {
	// Write sends messages to the server. It is never called concurrently, may block
	// while the server is not reading, and must not keep p.
	io.Writer
	// Relay writes the server's messages to client, one Write at a time, until the
	// server is gone, and returns why. It is called once.
	Relay(client io.Writer) error
	// Stop ends the server, giving each stage up to grace, and returns when it is gone.
	// It unblocks Write and Relay, and may be called again, with less grace to hurry it.
	Stop(grace time.Duration)
	// PID is the server's process, or 0 when there is none on this machine.
	PID() int
}

// Connector starts a server. It may block.
type Connector func(Start) (Upstream, error)

// Start is what a Connector is told about the session that it starts a server for.
type Start struct {
	// Probe and Client are who the client said it was in server/discover and in
	// initialize. Each is zero until the client has sent it. A client that sends
	// neither is known, as Probe, by its first request.
	Probe, Client catalog.Client
	// Private forbids sharing the server with other sessions.
	Private bool
	// Unshared is for a connector to say why it could not share the server this time.
	Unshared func(reason string)
}

// Who returns the client as the server will know it.
func (s Start) Who() catalog.Client { return cmp.Or(s.Client, s.Probe) }

// ErrTryAgain in the error of Relay says that another start may well succeed.
// The session tries one if the server had been asked nothing but discovery.
var ErrTryAgain = errors.New("try again")

// TryAgain marks an error as ErrTryAgain, and leaves its text alone.
func TryAgain(err error) error { return passingError{err} }

type passingError struct{ error }

func (passingError) Is(target error) bool { return target == ErrTryAgain }

// Notifications by which an upstream tells the session about the server behind it.
// They never reach a client.
const (
	// NoticeUsed says that the server has served another session, so that it has
	// settled, and what it says is no longer fit for the catalog.
	NoticeUsed = "lazymcp/used"
	// NoticePrivate says that the session needs a server of its own, and gives a "reason".
	NoticePrivate = "lazymcp/private"
	// NoticeEnded gives the "reason" why the server is gone. With "retry" it is like ErrTryAgain.
	NoticeEnded = "lazymcp/ended"
	// NoticeForgotten gives the "reason" to believe that a remote server has dropped the session.
	// It hands back, as "request", one that the server certainly did not act on, if there is one.
	NoticeForgotten = "lazymcp/forgotten"
)

const transportMark = `"data":{"lazymcp":"transport"}`

// TransportError returns the response by which an upstream fails one request for a reason on
// the way to the server. It says nothing about the server, so nothing is learnt from it.
func TransportError(id, message string) string {
	return strings.TrimSuffix(jsonrpc.NewError(id, jsonrpc.CodeInternal, message), "}}\n") + "," + transportMark + "}}\n"
}

// IsTransportError reports whether a response came from TransportError.
func IsTransportError(m jsonrpc.Message) bool { return strings.HasSuffix(m.Error, transportMark+"}") }
