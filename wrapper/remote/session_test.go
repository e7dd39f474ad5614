package remote_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

var logLine = jsonrpc.NewNotification(jsonrpc.LogMessage, `{"level":"info","data":"hi"}`)

// forget makes the server answer every request of its current session with a status.
func (b *bridge) forget(status int) {
	sent := b.Requests(jsonrpc.Initialized)
	dead := sent[len(sent)-1].Header.Get(remote.HeaderSession)
	b.Handle("", func(w webtest.Reply, r webtest.Request) {
		if r.Header.Get(remote.HeaderSession) == dead {
			w.WriteHeader(status)
		} else {
			b.SDK.ServeHTTP(w.ResponseWriter, r.Request)
		}
	})
}

func TestEveryRequestCarriesTheSessionAndTheAgreedVersion(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.start()
	// Sent at once, as a script would, and with a version that the server does not have.
	c.Send(jsonrpc.NewRequest(`"i"`, jsonrpc.Initialize, "{"+strings.Replace(c.Greeting(), "2025-11-25", "2025-12-01", 1)+"}") +
		jsonrpc.NewNotification(jsonrpc.Initialized, ""))
	echoes(t, c)
	testkit.Contains(t, c.Reply(`"i"`).Result, `"2025-11-25"`)
	b.Await(http.MethodGet, 1)
	c.Close()
	b.Want(http.MethodDelete, 1)
	all := b.Requests("")
	testkit.Equal(t, all[0].Header.Get(remote.HeaderSession)+all[0].Header.Get(remote.HeaderVersion), "")
	id := all[1].Header.Get(remote.HeaderSession)
	testkit.Equal(t, id != "", true)
	for _, r := range all[1:] {
		testkit.Equal(t, r.Header.Get(remote.HeaderSession)+" "+r.Header.Get(remote.HeaderVersion), id+" 2025-11-25")
		testkit.Equal(t, r.Header.Get(remote.HeaderMethod), "")
	}
	testkit.Equal(t, b.Await(call, 1).Header.Get("Accept"), "application/json, text/event-stream")
}

func TestOnlyAnIdlePolicyEndsAUsedSession(t *testing.T) {
	b := newBridge(t, webtest.Sessions, "--idle-timeout", "1ms")
	kept := b.open()
	echoes(t, kept)
	b.args = append(b.args, "--policy", "idle")
	idle := b.open()
	for i := range 3 {
		echoes(t, idle)
		b.Await(http.MethodDelete, i+1)
	}
	echoes(t, kept)
	testkit.Equal(t, b.Await(call, 5).Header.Get(remote.HeaderSession), b.Await(call, 1).Header.Get(remote.HeaderSession))
}

func TestAForgottenSessionIsRenewedWithWhatTheClientSetUp(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	c.Result(jsonrpc.SetLevel, `"level":"error"`)
	echoes(t, c)
	b.forget(http.StatusNotFound)
	var ids []string
	for range 5 {
		ids = append(ids, c.Begin(call, mcptest.Args("echo", "again")))
	}
	for _, id := range ids {
		testkit.Equal(t, mcptest.Text(c.Reply(id)), "again")
	}
	b.Want(jsonrpc.Initialize, 2)
	b.Want(jsonrpc.SetLevel, 2)
	c.WantNothingMore()
	b.Want(http.MethodDelete, 1)
}

func TestTheLossOfAKeptSessionIsReportedOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		// notes returns what follows the tool's own text.
		notes := func(c *mcptest.Client) string {
			texts := gjson.Get(c.Result(call, mcptest.Args("echo", "hello")), "content.#.text").Raw
			testkit.Contains(t, texts, `["hello"`)
			return strings.TrimPrefix(texts, `["hello"`)
		}
		forgetOnce := func() { b.Once(call, webtest.Status(http.StatusNotFound, "")) }
		c := b.open()
		forgetOnce()
		testkit.Equal(t, notes(c), "]") // no call had left anything there
		for range 2 {
			forgetOnce()
			testkit.Contains(t, notes(c), `,"lazymcp: web: the server had forgotten the session`)
			testkit.Equal(t, notes(c), "]")
		}

		b.args = append(b.args, "--policy", "idle")
		stateless := b.open()
		echoes(t, stateless)
		forgetOnce()
		testkit.Equal(t, notes(stateless), "]")
	}, webtest.Sessions, webtest.SSE)
}

func TestASessionForgottenBeforeItsFirstCallIsRenewed(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	b.forget(http.StatusNotFound)
	c.Result(jsonrpc.ListPrompts, "")
	echoes(t, c)
	b.Want(jsonrpc.Initialize, 2)
}

func TestACallIsSentAgainOnlyOnce(t *testing.T) {
	eachKind(t, func(_ *testing.T, b *bridge) {
		c := b.open()
		b.Handle(call, webtest.Status(http.StatusNotFound, ""))
		c.Refused("echo", "", "forgotten the session", "404")
		b.Want(call, 2)
		c.WantNothingMore()
	}, webtest.Sessions, webtest.SSE)
}

func TestAServerThatForgetsAtOnceGivesAnError(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	b.open().Close()
	b.Handle(jsonrpc.Initialized, webtest.Status(http.StatusNotFound, ""))
	b.Handle(jsonrpc.ListTools, webtest.Status(http.StatusNotFound, ""))
	b.open().Refused("echo", "", "forgotten the session")
	b.Want(call, 0)
}

func TestStatus400DropsADeadSessionButNotAHealthyOne(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	b.Once(call, webtest.Status(http.StatusBadRequest, "no such session name"))
	c.Refused("echo", "", "400", "no such session name")
	b.Once(call, func(w webtest.Reply, r webtest.Request) {
		webtest.Status(http.StatusNotFound, jsonrpc.NewError(r.Message.ID, jsonrpc.CodeMethodNotFound, "unknown"))(w, r)
	})
	testkit.Equal(t, c.Request(call, mcptest.Args("echo", "")).Error, `{"code":-32601,"message":"unknown"}`)
	echoes(t, c)
	b.Want(jsonrpc.Initialize, 1)

	b.forget(http.StatusBadRequest)
	c.Refused("echo", "", "400", "the next request opens a new one")
	b.Want(call, 4)
	echoes(t, c)
	b.Want(jsonrpc.Initialize, 2)
	c.WantNothingMore()
}

func TestAStreamIsResumedAfterItsLastWholeEvent(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	b.Await(http.MethodGet, 1)
	b.Once(call, func(w webtest.Reply, _ webtest.Request) { w.Stream("id: 1\nretry: 1\ndata:\n\nid: 2\ndata: {") })
	b.Once(http.MethodGet,
		func(w webtest.Reply, _ webtest.Request) { w.Stream("id: 2\n" + webtest.Event(logLine)) },
		webtest.Status(http.StatusServiceUnavailable, ""),
		func(w webtest.Reply, _ webtest.Request) {
			w.Stream(webtest.Event(jsonrpc.NewResult("1", "{}")) + webtest.Event(webtest.Said(b.Await(call, 1), "late")))
		})
	testkit.Equal(t, c.Call("echo", ""), "late")
	c.Next(jsonrpc.LogMessage)
	for i, want := range []string{"", "1", "2", "2"} {
		testkit.Equal(t, b.Await(http.MethodGet, i+1).Header.Get(remote.HeaderLastEvent), want)
	}
	b.Want(call, 1)
	c.WantNothingMore()
}

func TestAStreamThatCannotBeResumedFailsItsCall(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	b.Await(http.MethodGet, 1)
	b.Handle(call, func(w webtest.Reply, _ webtest.Request) { w.Stream("id: 1\ndata:\n\n") })
	b.Handle(http.MethodGet, webtest.Status(http.StatusNotFound, ""))
	c.Refused("echo", "", "outcome is unknown", "404")
	b.Handle(http.MethodGet, func(w webtest.Reply, _ webtest.Request) { w.Stream("") })
	c.Refused("echo", "", "outcome is unknown")
	b.Want(call, 2)
}

func TestTheGETStreamIsReopenedAndItsFailuresAreItsOwn(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	b.Once(http.MethodGet,
		func(w webtest.Reply, _ webtest.Request) {
			w.Stream("retry: 1\ndata:\n\ndata: not json\n\nevent: ping\ndata: {}\n\n")
		},
		webtest.HangUp,
		func(w webtest.Reply, _ webtest.Request) {
			w.Stream(webtest.Event(jsonrpc.NewNotification("lazymcp/ended", "")) + "id: 7\n" + webtest.Event(logLine))
		},
		webtest.Status(http.StatusNotFound, ""),
		webtest.Status(http.StatusMethodNotAllowed, ""))
	c := b.open()
	echoes(t, c)
	c.Next(jsonrpc.LogMessage)
	testkit.Equal(t, b.Await(http.MethodGet, 5).Header.Get(remote.HeaderLastEvent), "7")
	echoes(t, c)
	b.Want(jsonrpc.Initialize, 1)
	c.WantNothingMore()
}

func TestCancellingClosesTheStreamAndTellsOnlyAnOlderServer(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		c := b.open()
		b.Once(call, func(w webtest.Reply, r webtest.Request) { w.Stream(""); <-r.Context().Done() })
		id := c.Begin(call, mcptest.Args("echo", ""))
		held := b.Await(call, 1)
		echoes(t, c)
		c.Cancel(id)
		testkit.Eventually(t, "the stream is closed", func() bool { return held.Context().Err() != nil })
		if c.Modern {
			b.Want(jsonrpc.Cancelled, 0)
		} else {
			testkit.Equal(t, b.Await(jsonrpc.Cancelled, 1).Message.Param("requestId").Raw, id)
		}
		c.WantNothingMore()
	}, webtest.Sessions, webtest.Modern)
}

func TestBodiesPassAsTheyAre(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	c := b.open()
	const id, result = "9007199254740993", `{"z":1.0,"a":"<\u00e9>"}`
	request := jsonrpc.NewRequest(id, call, `{"name":"echo", "arguments":{"n":1e3}}`)
	// A batch, over several lines, as 2025-03-26 allows.
	b.Once(call, webtest.Status(http.StatusOK, "\ufeff[\r\n"+logLine+","+jsonrpc.NewResult(id, result)+"]"))
	c.Send(request)
	testkit.Equal(t, c.Reply(id).Result, result)
	c.Next(jsonrpc.LogMessage)
	testkit.Equal(t, b.Await(call, 1).Message.Line, request)
}
