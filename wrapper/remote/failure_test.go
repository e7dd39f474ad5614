package remote_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/internal/webtest"
	"lazymcp/wrapper/jsonrpc"
)

func TestEachFailureGivesOneErrorThatNamesIt(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		b.args = append(b.args, "--header", "X-Key: open-sesame")
		c := b.open()
		failures := map[string]webtest.Handler{
			"401 Unauthorized (no such key: ***)":           webtest.Status(401, "no such key: open-sesame"),
			"403 Forbidden (wrong scope)":                   webtest.Status(403, jsonrpc.NewError("null", jsonrpc.CodeInvalidRequest, "wrong scope")),
			"429 Too Many Requests; it says Retry-After: 7": webtest.Status(429, "", "Retry-After", "7"),
			"500 Internal Server Error":                     webtest.Status(500, ""),
			"502 Bad Gateway":                               webtest.Status(502, "<html>", "Content-Type", "text/html"),
			"the outcome is unknown":                        webtest.HangUp,
		}
		for want, failure := range failures {
			b.Once(call, failure)
			c.Refused("echo", "", "lazymcp: web: ", want)
		}
		b.Want(call, len(failures))
		echoes(t, c)
		c.WantNothingMore()
	}, webtest.Sessions, webtest.Modern, webtest.SSE)
}

func TestAReplyWithoutTheAnswerIsAnError(t *testing.T) {
	eachKind(t, func(_ *testing.T, b *bridge) {
		c := b.open()
		b.Once(call,
			webtest.Status(http.StatusAccepted, ""),
			webtest.Status(http.StatusOK, "<html>Log in</html>", "Content-Type", "text/html"),
			webtest.Status(http.StatusOK, jsonrpc.NewResult(`"another"`, "{}")),
			webtest.Status(http.StatusOK, jsonrpc.NewError("null", jsonrpc.CodeParse, "unreadable")),
			func(w webtest.Reply, _ webtest.Request) { w.Stream(": nothing\n\n") },
			func(w webtest.Reply, r webtest.Request) { w.Stream(`data: {"jsonrpc":`); webtest.HangUp(w, r) })
		for _, want := range []string{"202 with no JSON-RPC response", "text/html", "no JSON-RPC response", "unreadable", "dropped", "dropped"} {
			c.Refused("echo", "", want)
		}
		b.Want(call, 6)
		c.WantNothingMore()
	}, webtest.Sessions, webtest.Modern)
}

func TestAFailedProbeIsNotTakenForAnOldServer(t *testing.T) {
	t.Parallel()
	lasting := jsonrpc.NewError("null", jsonrpc.CodeInvalidRequest, "no")
	for i, failure := range []webtest.Handler{webtest.Status(401, lasting), webtest.Status(429, ""), webtest.Status(503, lasting), webtest.HangUp} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			b := newBridge(t, webtest.Modern)
			b.Once(jsonrpc.Discover, failure)
			first := b.open()
			testkit.Equal(t, first.Modern, false)
			first.Close()
			testkit.Equal(t, b.open().Modern, true)
		})
	}
}

func TestAnyRejectionOfTheProbeIsRecordedOnceInitializeWorks(t *testing.T) {
	t.Parallel()
	for i, rejection := range []webtest.Handler{
		webtest.Status(400, jsonrpc.NewError("null", -32000, "No valid session ID")), webtest.Status(404, ""), webtest.Status(422, "expected initialize"),
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			b := newBridge(t, webtest.Sessions)
			b.Handle(jsonrpc.Discover, rejection)
			b.open().Close()
			b.open().Close()
			b.Want(jsonrpc.Discover, 1)
		})
	}
}

func TestAFailedWakeIsRetriedByTheNextCall(t *testing.T) {
	eachKind(t, func(t *testing.T, b *bridge) {
		b.open().Close()
		c := b.open()
		b.Handle("", webtest.Status(http.StatusUnauthorized, ""))
		c.Refused("echo", "", "401 Unauthorized")
		b.Handle("", nil)
		b.Want(call, 0)
		echoes(t, c)
	}, webtest.Sessions, webtest.Modern, webtest.SSE)
}

func TestCertificatesAreChecked(t *testing.T) {
	t.Parallel()
	server := webtest.Unstarted(t, webtest.Sessions)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	b := &bridge{Server: server, t: t, home: testkit.NewHome(t), url: server.URL}
	c := b.start()
	mcptest.WantError(t, c.Request(jsonrpc.Initialize, c.Greeting()), "not sent", "certificate")
	b.Want("", 0)

	if runtime.GOOS == "linux" { // the other systems have their own stores
		b.env = []string{"SSL_CERT_FILE=" + b.home.Write(t, "ca.pem", pemOf(server.Certificate()))}
		echoes(t, b.open())
		testkit.Equal(t, b.Await(call, 1).ProtoMajor, 2)
	}
}

func pemOf(cert *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}))
}

func TestTheWrongTransportIsNamed(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	b.Handle("", webtest.Status(http.StatusMethodNotAllowed, ""))
	c := b.start()
	mcptest.WantError(t, c.Request(jsonrpc.Initialize, c.Greeting()), "405", `"sse"`)

	b.args = []string{"--protocol", "sse"}
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		b.Handle("", webtest.Status(status, "hello"))
		c = b.start()
		mcptest.WantError(t, c.Request(jsonrpc.Initialize, c.Greeting()), `"streamable-http"`)
	}
}

func TestSSEEndpointMustBeAtTheSameOrigin(t *testing.T) {
	b := newBridge(t, webtest.SSE)
	other := webtest.New(t, webtest.SSE)
	b.Handle(http.MethodGet, func(w webtest.Reply, _ webtest.Request) { w.Stream("event: endpoint\ndata: " + other.URL + "\n\n") })
	c := b.start()
	mcptest.WantError(t, c.Request(jsonrpc.Initialize, c.Greeting()), "another origin")
	other.Want("", 0)
}

func TestADroppedSSEStreamFailsOpenCallsAndIsRenewed(t *testing.T) {
	b := newBridge(t, webtest.SSE)
	c := b.open()
	b.Once(call, webtest.Status(http.StatusAccepted, ""))
	id := c.Begin(call, mcptest.Args("echo", ""))
	b.Await(call, 1)
	b.CloseClientConnections()
	mcptest.WantError(t, c.Reply(id), "dropped", "unknown")
	mcptest.AwaitAsleep(t, b.home, "web")
	echoes(t, c)
	b.Want(call, 2)
	b.Want(jsonrpc.Initialize, 2)
}

func TestARefusalNamesTheHeaderWhoseVariableIsNotSet(t *testing.T) {
	b := newBridge(t, webtest.Sessions)
	b.Handle("", webtest.Status(http.StatusUnauthorized, ""))
	cmd := b.home.Command(testkit.Program(t, "cmd/lazymcp"), "run", "--url", b.url, "--header", "Authorization: Bearer $TOKEN")
	c := mcptest.Start(t, cmd)
	message := mcptest.Text(c.Request(jsonrpc.Initialize, c.Greeting()))
	testkit.Contains(t, message, "401", "the header Authorization names a variable that is not set")
	testkit.Equal(t, strings.Count(message, b.Listener.Addr().String()), 1)
}
