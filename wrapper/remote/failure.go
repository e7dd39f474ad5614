package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"lazymcp/internal/secret"
	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

const (
	maxErrorBody = 1 << 20
	maxExcerpt   = 300
)

// StatusError is a response whose status is no success.
type StatusError struct {
	Status         int
	Header         http.Header
	reply          jsonrpc.Message // the body, if it is a JSON-RPC error
	headline, text string
}

func (e *StatusError) Error() string { return e.text }

// IsRefusal reports whether the caller, and not the message, is what the server objects to.
func (e *StatusError) IsRefusal() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden || e.Status == http.StatusTooManyRequests
}

// Explains reports whether an error response that lazymcp made was for this status.
func (e *StatusError) Explains(reply jsonrpc.Message) bool {
	message := gjson.Get(reply.Error, "message").Str
	return strings.HasPrefix(message, "lazymcp: ") && strings.Contains(message, e.headline)
}

// isVerdict reports whether the server read the message and rejected it, and would again.
func (e *StatusError) isVerdict() bool {
	return e.Status/100 == 4 && !e.IsRefusal() && e.Status != http.StatusProxyAuthRequired && e.Status != http.StatusRequestTimeout
}

// do sends a request. Any status but a success is a *StatusError.
func (c *connection) do(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := client().Do(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err != nil {
		if connected.Load() {
			return nil, c.dropped(err)
		}
		return nil, fmt.Errorf("cannot reach %s, so the request was not sent: %s", c.peer(), c.cause(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	refused := c.statusError(response)
	if refused.IsRefusal() && c.hooks.Refused != nil {
		c.hooks.Refused(refused)
	}
	return nil, refused
}

// peer names the server in an error. That begins with the entry's name, which by default is the host already.
func (c *connection) peer() string {
	if c.cfg.Name == c.url.Host {
		return "the server"
	}
	return c.url.Host
}

// dropped is the error for a connection that ended while an answer was owed.
func (c *connection) dropped(err error) error {
	if errors.Is(err, jsonrpc.ErrTooLarge) {
		return fmt.Errorf("the answer from %s was not read: %w", c.peer(), err)
	}
	return fmt.Errorf("the connection to %s was dropped before the answer (%s); the outcome is unknown, and the request was not sent again",
		c.peer(), c.cause(cmp.Or(err, io.EOF)))
}

// cause words an error of net/http without the URL in it.
func (c *connection) cause(err error) string {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return c.mask(err.Error())
}

// mask hides the entry's secrets in text that came from the server.
func (c *connection) mask(text string) string {
	args := []string{c.cfg.URL}
	for name, value := range c.cfg.Headers {
		args = append(args, "--header", name+": "+value)
	}
	return secret.Printable(secret.Text(text, nil, args))
}

func (c *connection) statusError(response *http.Response) *StatusError {
	e := &StatusError{Status: response.StatusCode, Header: response.Header}
	e.headline = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", c.peer(), e.Status, http.StatusText(e.Status)))
	e.text = e.headline
	kind := MediaType(response.Header)
	if kind != TypeEvents && kind != "text/html" {
		said, _ := ReadMessage(io.LimitReader(response.Body, maxErrorBody), -1)
		if m := jsonrpc.Parse(said); m.Kind == jsonrpc.Response && gjson.Get(m.Error, "code").Exists() {
			e.reply, said = m, gjson.Get(m.Error, "message").Str
		}
		if said = strings.TrimSpace(c.mask(said)); said != "" && said != http.StatusText(e.Status) {
			e.text += fmt.Sprintf(" (%.*s)", maxExcerpt, said)
		}
	}
	switch after := response.Header.Get("Retry-After"); {
	case e.Status/100 == 3:
		e.text += "; a redirect is followed only within one origin and with the same method, so set the URL to " +
			c.mask(response.Header.Get("Location")) + " if you trust it"
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		e.text += "; " + c.credentialsAdvice()
	case after != "":
		e.text += fmt.Sprintf("; it says Retry-After: %.40s", secret.Printable(after))
	}
	return e
}

// credentialsAdvice looks for a header that was sent with the name of a variable in place of its value.
func (c *connection) credentialsAdvice() string {
	unexpanded := regexp.MustCompile(`(^| )\$[A-Z_][A-Z0-9_]*$`)
	for name, value := range c.cfg.Headers {
		if unexpanded.MatchString(value) {
			return "the header " + name + " names a variable that is not set; set it, and see that the client passes it on"
		}
	}
	return "check the credentials in the entry's headers. A server that needs an OAuth login must stay direct"
}

// failure returns the response for a request that the server did not answer.
func (c *connection) failure(m jsonrpc.Message, err error) string {
	c.cfg.Log.Printf("%s failed: %s", m.Method, brief(err))
	return wrapper.TransportError(m.ID, c.cfg.ErrorPrefix()+err.Error())
}

// brief leaves out a server's own words, which may quote a call's arguments.
func brief(err error) string {
	if rejected, ok := errors.AsType[*StatusError](err); ok {
		return fmt.Sprintf("HTTP %d %s", rejected.Status, http.StatusText(rejected.Status))
	}
	return err.Error()
}

// forgotten returns the notice that the server has dropped the session. It hands back m, if
// that is a request, which the server must not have acted on.
func (c *connection) forgotten(m jsonrpc.Message, sign error) string {
	c.noteLoss()
	params := `{"reason":` + jsonrpc.Quote(c.peer()+" has forgotten the session ("+brief(sign)+")")
	if m.Kind == jsonrpc.Request {
		params += `,"request":` + strings.TrimSpace(m.Line)
	}
	return jsonrpc.NewNotification(wrapper.NoticeForgotten, params+"}")
}
