package port

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"lazymcp/internal/secret"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/remote"
)

const (
	loopback = "127.0.0.1"
	origin   = "http://" + loopback + ":"
	// headerPort is on every response, and tells a local port from another program at its number.
	headerPort = "Lazymcp-Port"
	checkWait  = 2 * time.Second
)

// LocalURL returns the URL at which a port serves a remote one.
func LocalURL(port int, original string) string { return origin + strconv.Itoa(port) + "/" + original }

// ParseLocalURL undoes LocalURL, byte for byte. It needs nothing but the text.
func ParseLocalURL(local string) (port int, original string, ok bool) {
	number, original, _ := strings.Cut(strings.TrimPrefix(local, origin), "/")
	port, _ = strconv.Atoi(number)
	scheme, _, _ := strings.Cut(strings.ToLower(original), "://")
	if port < 1 || port > lastPort || local != LocalURL(port, original) || scheme != "http" && scheme != "https" || len(scheme) == len(original) {
		return 0, "", false
	}
	return port, original, true
}

// mayHoldKey reports whether knowing a URL may be all that it takes to use its server.
func mayHoldKey(u *url.URL) bool {
	return u.User != nil || u.RawQuery != "" || secret.URL(u.String()) != u.String()
}

// hashURL names a URL without giving it away. Clients escape URLs in their own ways, and drop the fragment.
func hashURL(salt catalog.Salt, u *url.URL) string {
	query, err := url.PathUnescape(u.RawQuery)
	if err != nil {
		query = u.RawQuery
	}
	return salt.Hash(u.Scheme, u.User.String(), u.Host, u.Path, query)
}

// Check returns nil if a local URL is being served. Nothing is sent to the remote server.
func Check(local string) error {
	u, err := remote.ParseURL(local)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkWait)
	defer cancel()
	request := (&http.Request{Method: http.MethodOptions, URL: u, Header: http.Header{}, Close: true}).WithContext(ctx)
	response, err := new(http.Transport).RoundTrip(request) // past any proxy, and after no redirect
	if err != nil {
		return fmt.Errorf("nothing answers at %s (%w); start the daemon with `lazymcp service start` or `lazymcp daemon`", u.Host, err)
	}
	_ = response.Body.Close()
	switch {
	case response.Header.Get(headerPort) == "":
		return errors.New("another program is listening at " + u.Host)
	case response.StatusCode != http.StatusNoContent:
		return errors.New("the daemon at " + u.Host + " does not serve this URL; run `lazymcp setup --remote` again")
	}
	return nil
}
