package port

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"lazymcp/wrapper/remote"
)

// caller is who a request comes from, as far as a server can tell, and where it is going.
type caller struct {
	route   *route
	url     string
	headers map[string]string
	key     string // differs whenever the URL or a credential does
}

// isOwnHost reports whether a Host header names the port by an address that no DNS answer can change.
func isOwnHost(host, port string) bool {
	host = strings.ToLower(host)
	return host == loopback+":"+port || host == "localhost:"+port
}

// isForeign reports whether a request may have been sent by a web page.
func (s *server) isForeign(r *http.Request) bool {
	return !isOwnHost(r.Host, s.port) || slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool {
		host, plain := strings.CutPrefix(origin, "http://")
		return !plain || !isOwnHost(host, s.port)
	})
}

// identify returns a request's caller, and whether the port serves its path.
func (s *server) identify(r *http.Request) (caller, bool) {
	served := *s.routes.Load()
	var c caller
	if r.RequestURI == atRoot {
		if c.route = served[atRoot]; c.route != nil {
			c.url = c.route.spec.URL
		}
	} else if u, err := remote.ParseURL(strings.TrimPrefix(r.RequestURI, "/")); err == nil {
		c.route, c.url = served[hashURL(s.salt, u)], u.String()
	}
	if c.route == nil {
		return c, false
	}
	c.headers = map[string]string{}
	parts := []string{c.url}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		// Node's fetch adds this language by itself, and only some of a client's requests may use fetch.
		if !isPassedOn(name) || name == "Accept-Language" && r.Header.Get(name) == "*" {
			continue
		}
		c.headers[name] = strings.Join(r.Header[name], ", ")
		// One client's requests may come from different libraries.
		if name != "User-Agent" {
			parts = append(parts, name, c.headers[name])
		}
	}
	c.key = s.salt.Hash(parts...)
	return c, true
}

// isPassedOn reports whether a header, by its canonical name, is the caller's word to the server. The others
// describe one hop or one request, and would split a client's session if they counted.
func isPassedOn(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Expect", "Origin",
		"Accept", "Accept-Encoding", "Cache-Control", "Pragma",
		remote.HeaderSession, remote.HeaderVersion, remote.HeaderLastEvent, remote.HeaderMethod, remote.HeaderName,
		"Traceparent", "Tracestate", "Baggage", "B3", "Sentry-Trace", "X-Request-Id":
		return false
	}
	return !slices.ContainsFunc([]string{"Content-", "Proxy-", "Sec-Fetch-", "X-B3-", remote.HeaderParam}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}
