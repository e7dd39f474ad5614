package port_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/remote"
)

func note(text string) string {
	return jsonrpc.NewNotification(jsonrpc.LogMessage, `{"level":"info","data":"`+text+`"}`)
}

func TestAnswersEqualTheServersOwn(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		kind    webtest.Kind
		version string
	}{
		{webtest.SSE, "2024-11-05"}, {webtest.Sessions, "2025-03-26"}, {webtest.SessionsJSON, "2025-06-18"},
		{webtest.Sessions, "2025-11-25"}, {webtest.Sessions, ""}, {webtest.Modern, ""},
	} {
		t.Run(string(c.kind)+"/"+cmp.Or(c.version, "newest"), func(t *testing.T) {
			w := newWorld(t, c.kind)
			d := webtest.SDKDifferential(c.version, 100+seed)
			d.Direct, d.Wrapped = webtest.Transport(c.kind, w.URL), webtest.Transport(webtest.Sessions, w.local)
			d.Run(t)
		})
	}
}

func TestAWarmCallerCausesNoTrafficUntilItsFirstCall(t *testing.T) {
	eachKind(t, func(t *testing.T, w *world) {
		newCaller(t, w.local).open()
		w.Handle("", webtest.HangUp)
		// Another daemon, so that nothing is awake.
		lazymcp(t, w.home, "stop")
		local := webtest.Port(t, w.home, w.URL+"/mcp", "")
		before := len(w.Requests(""))
		c := newCaller(t, local).open()
		w.Want("", before)
		w.Handle("", nil)
		c.echoes()
	}, webtest.Sessions, webtest.Modern)
}

func TestAnOldServersRefusalOfTheProbeIsReplayed(t *testing.T) {
	w := newWorld(t, webtest.Sessions)
	w.Handle(jsonrpc.Discover, webtest.Status(http.StatusBadRequest, jsonrpc.NewError("null", -32000, "No valid session ID")))
	newCaller(t, w.local).open().echoes()
	before := len(w.Requests(""))
	c := newCaller(t, w.local)
	c.words.Modern = true
	mcptest.WantError(t, c.request(jsonrpc.Discover, "").want(http.StatusBadRequest).next(), "No valid session ID")
	c.open()
	w.Want("", before)
	c.echoes()
}

func TestForeignAndMalformedRequestsAreRefused(t *testing.T) {
	w := newWorld(t, webtest.Modern)
	c, port := newCaller(t, w.local), strings.Trim(w.local[len("http://127.0.0.1"):], "/")
	c.words.Modern = true
	for _, header := range [][]string{
		{"Host", "rebound.example" + port}, {"Host", "127.0.0.1.example" + port}, {"Host", "localhost"},
		{"Origin", "http://rebound.example" + port}, {"Origin", "null"}, {"Origin", "http://localhost:1"},
	} {
		c.echo(header...).want(http.StatusForbidden)
	}
	c.echo("Content-Type", "text/plain").want(http.StatusUnsupportedMediaType)
	for _, name := range []string{remote.HeaderVersion, remote.HeaderMethod, remote.HeaderName} {
		testkit.Contains(t, c.echo(name, "").want(http.StatusBadRequest).next().Error, "-32020")
	}
	c.do(http.MethodPost, "{").want(http.StatusBadRequest)
	c.do(http.MethodPost, jsonrpc.NewRequest("1", jsonrpc.ListTools, "")).want(http.StatusBadRequest)
	c.do(http.MethodGet, "").want(http.StatusMethodNotAllowed)
	c.do(http.MethodDelete, "").want(http.StatusMethodNotAllowed)
	other := webtest.New(t, webtest.Modern)
	for _, path := range []string{other.URL + "/mcp", w.URL + "/other", "mcp", "?a"} {
		newCaller(t, w.local+path).do(http.MethodPost, "{}").want(http.StatusNotFound)
	}
	w.Want("", 0)
	other.Want("", 0)
	c.echo("Host", "localhost"+port, "Origin", "http://localhost"+port).want(http.StatusOK)
	c.request("no/such", "").want(http.StatusNotFound)
}

func TestCallersAreKeptApartByTheirHeaders(t *testing.T) {
	eachKind(t, func(t *testing.T, w *world) {
		for i, who := range []string{"Bearer a", "Bearer b", ""} {
			before := len(w.Requests(""))
			c := newCaller(t, w.local, "Authorization", who).open()
			w.Want(jsonrpc.ListTools, 2*(i+1)) // both pages, since another caller's catalog is not used
			c.echo("Traceparent", "differs each time").want(http.StatusOK).next()
			for _, r := range w.Requests("")[before:] {
				testkit.Equal(t, r.Header.Get("Authorization")+r.Header.Get("X-Owner"), who)
			}
			if c.words.Modern {
				continue
			}
			for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
				c.do(method, jsonrpc.NewRequest("1", jsonrpc.Ping, ""), "Authorization", "Bearer thief").want(http.StatusNotFound)
			}
			c.echoes()
		}
	}, webtest.Sessions, webtest.Modern)
}

func TestRefusalsKeepTheirStatus(t *testing.T) {
	eachKind(t, func(t *testing.T, w *world) {
		const challenge = `Bearer error="invalid_token"`
		c := newCaller(t, w.local)
		w.Handle("", webtest.Status(http.StatusUnauthorized, "", "WWW-Authenticate", challenge))
		refused := c.request(jsonrpc.Initialize, c.words.Greeting()).want(http.StatusUnauthorized)
		testkit.Equal(t, refused.Header.Get("WWW-Authenticate")+refused.Header.Get(remote.HeaderSession), challenge)
		mcptest.WantError(t, refused.next(), "401 Unauthorized")

		w.Handle("", nil)
		c.open()
		w.Once(call, webtest.Status(http.StatusForbidden, ""), webtest.Status(http.StatusTooManyRequests, "", "Retry-After", "3"),
			webtest.Status(http.StatusInternalServerError, ""))
		c.echo().want(http.StatusForbidden)
		testkit.Equal(t, c.echo().want(http.StatusTooManyRequests).Header.Get("Retry-After"), "3")
		mcptest.WantError(t, c.echo().want(http.StatusOK).next(), "500")
		c.echoes()
	}, webtest.Sessions, webtest.Modern, webtest.SSE)
}

func TestATokenThatExpiredWhileAsleepGives401OnTheCall(t *testing.T) {
	w := newWorld(t, webtest.Sessions)
	newCaller(t, w.local).open()
	w.Handle("", webtest.Status(http.StatusUnauthorized, ""))
	c := newCaller(t, w.local).open()
	for range 5 { // also once the engine backs off
		c.echo().want(http.StatusUnauthorized)
	}
}

func TestMessagesReachTheStreamThatTheyBelongTo(t *testing.T) {
	w := newWorld(t, webtest.Sessions)
	unrelated := make(chan struct{})
	w.Once(http.MethodGet, func(reply webtest.Reply, _ webtest.Request) {
		reply.Stream("")
		<-unrelated
		reply.Stream(webtest.Event(note("unrelated")))
	})
	c := newCaller(t, w.local).open()
	own := c.do(http.MethodGet, "").want(http.StatusOK)
	w.Handle(http.MethodPost, webtest.Status(http.StatusAccepted, ""))
	w.Handle(call, func(reply webtest.Reply, r webtest.Request) {
		reply.Stream(webtest.Event(note(r.Message.ID)) + webtest.Event(jsonrpc.NewRequest("10"+r.Message.ID, "elicitation/create", "{}")))
		w.Await(http.MethodPost, 2)
		reply.Stream(webtest.Event(webtest.Said(r, "done")))
	})
	calls := map[string]*answer{}
	for _, id := range []string{"1", "2"} {
		calls[id] = c.do(http.MethodPost, jsonrpc.NewRequest(id, call, `{"name":"echo"}`))
	}
	testkit.Contains(t, c.echo().next().Error, "still open")
	close(unrelated)
	testkit.Equal(t, own.next().Line, note("unrelated"))
	for id, a := range calls {
		testkit.Equal(t, a.next().Line, note(id))
		testkit.Equal(t, a.next().ID, "10"+id)
		c.do(http.MethodPost, jsonrpc.NewResult("10"+id, "{}")).want(http.StatusAccepted)
	}
	for id, a := range calls {
		testkit.Equal(t, a.next().ID, id)
		testkit.Equal(t, a.next().Kind, jsonrpc.Invalid)
	}

	c.do(http.MethodDelete, "").want(http.StatusNoContent)
	testkit.Equal(t, own.next().Kind, jsonrpc.Invalid)
	w.Await(http.MethodDelete, 1)
	c.echo().want(http.StatusNotFound)
}

func TestWithoutAGETStreamAQuestionComesWithTheOpenCall(t *testing.T) {
	w := newWorld(t, webtest.SSE)
	c := newCaller(t, w.local)
	c.words.Capabilities = `{"elicitation":{}}`
	asked := c.open().request(call, mcptest.Args("confirm", "sure?"))
	c.do(http.MethodPost, jsonrpc.NewResult(asked.next().ID, `{"action":"decline"}`))
	testkit.Equal(t, mcptest.Text(asked.next()), "decline")

	c.do(http.MethodGet, "")
	testkit.Equal(t, c.request(call, mcptest.Args("progress", "")+`,"_meta":{"progressToken":"p"}`).next().Method, jsonrpc.Progress)
}

func TestABatchIsAnsweredAsOne(t *testing.T) {
	c := newCaller(t, newWorld(t, webtest.Sessions).local).open()
	batch := "[" + jsonrpc.NewRequest("1", call, "{"+mcptest.Args("echo", "a")+"}") + "," + jsonrpc.NewRequest(`"1"`, jsonrpc.Ping, "") + ",5]"
	testkit.Equal(t, len(c.do(http.MethodPost, batch).next().Members()), 3)
}

func TestCallersOfTheNewProtocolShareNothingButTheConnection(t *testing.T) {
	w := newWorld(t, webtest.Modern)
	c := newCaller(t, w.local).open()
	w.Handle(jsonrpc.Listen, func(reply webtest.Reply, r webtest.Request) {
		reply.Stream(webtest.Event(wrapper.Acknowledgement(r.Message, gjson.Result{})))
		w.Await(call, 2)
		reply.Stream(webtest.Event(wrapper.ListChange(r.Message, jsonrpc.ToolsChanged)))
		<-r.Context().Done()
	})
	listen := c.request(jsonrpc.Listen, `"notifications":{"toolsListChanged":true}`)
	w.Handle(call, func(reply webtest.Reply, r webtest.Request) {
		text := r.Message.Param("arguments.text").Str
		reply.Stream(webtest.Event(note(text)))
		<-w.Await(call, 1).Context().Done()
		reply.Stream(webtest.Event(webtest.Said(r, text)))
	})
	first, second := c.request(call, mcptest.Args("echo", "first")), c.request(call, mcptest.Args("echo", "second"))
	testkit.Equal(t, first.next().Line, note("first"))
	testkit.Equal(t, second.next().Line, note("second"))
	for _, method := range []string{jsonrpc.Acknowledged, jsonrpc.ToolsChanged} {
		m := listen.next()
		testkit.Equal(t, m.Method+" "+m.Param(jsonrpc.MetaSubscription).Raw, method+" 1")
	}

	first.hangUp()
	reply := second.next()
	testkit.Equal(t, reply.ID+" "+mcptest.Text(reply), "1 second")
	listen.hangUp()
	testkit.Eventually(t, "the listen is closed", func() bool { return w.Await(jsonrpc.Listen, 1).Context().Err() != nil })
}

func TestInASessionOnlyANotificationCancels(t *testing.T) {
	w := newWorld(t, webtest.Sessions)
	c := newCaller(t, w.local).open()
	w.Handle(call, func(reply webtest.Reply, r webtest.Request) {
		reply.Stream(webtest.Event(note("busy")))
		<-r.Context().Done()
	})
	c.do(http.MethodPost, jsonrpc.NewRequest("2", call, `{"name":"echo"}`)).hangUp()
	cancelled := c.echo()
	cancelled.next()
	c.do(http.MethodPost, jsonrpc.NewNotification(jsonrpc.Cancelled, `{"requestId":1}`))
	testkit.Equal(t, cancelled.next().Kind, jsonrpc.Invalid)
	testkit.Equal(t, w.Await(jsonrpc.Cancelled, 1).Message.Param("requestId").Raw, "1")
	testkit.Equal(t, w.Await(call, 1).Context().Err(), nil)
}
