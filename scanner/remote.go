package scanner

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/internal/environ"
	"lazymcp/scanner/document"
	"lazymcp/wrapper/remote"
	"lazymcp/wrapper/remote/port"
)

// readURL takes a remote entry's URL apart. A port outside setup's range is the user's own, from a server file.
func (e *Entry) readURL() {
	for _, key := range []string{"httpUrl", "url", "serverUrl"} {
		if e.URL == "" {
			e.URLKey, e.URL = key, e.Node.Get(key).Text()
		}
	}
	if number, original, ok := port.ParseLocalURL(e.URL); ok && e.Remote() && port.FirstPort <= number && number <= port.LastChosen {
		e.Prefix, e.URL = []string{port.LocalURL(number, "")}, original
	}
}

// Remote says whether the client reaches the entry's server by its URL.
func (e *Entry) Remote() bool { return e.URL != "" && e.Node.Get(document.CommandKey) == nil }

// WrittenURL returns the URL as the entry has it.
func (e *Entry) WrittenURL() string { return strings.Join(e.Prefix, "") + e.URL }

// MayLogIn says whether the client may own a login for a remote entry. Clients keep those in a
// keychain, so only a credential in the entry, or OAuth turned off, shows that there is none.
func (e *Entry) MayLogIn() bool {
	if e.Node.Get("oauth").Text() == "false" || isSet(e.Node.Get("bearer_token_env_var")) {
		return false
	}
	for _, key := range []string{"headers", "http_headers", "env_http_headers"} {
		for _, header := range e.Node.Get(key).Members() {
			name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(header.Key))
			if isSet(header) && (name == "authorization" || strings.HasSuffix(name, "apikey")) {
				return false
			}
		}
	}
	return true
}

// remoteObstacle says why a local port could not stand in for an entry's server.
func (e *Entry) remoteObstacle() string {
	u, err := remote.ParseURL(e.URL)
	switch {
	case slices.ContainsFunc([]string{"oauth", "auth", "oauth_resource", "scopes", "authProviderType"}, e.sets):
		return "remote, and the client owns its login (OAuth)"
	case strings.ContainsAny(e.URL, "${"):
		return "remote, and only the client can fill in the placeholder in its URL"
	// As part of a path, a client would tidy these in another way.
	case err != nil || strings.ContainsAny(e.URL, " \t\\") || strings.Contains(u.Path+"/", "/./") || strings.Contains(u.Path+"/", "/../"):
		return "remote, and its URL is not a plain http or https one"
	case !e.streamable(u):
		return "remote, and it may use another transport than Streamable HTTP, such as SSE"
	case e.File.Location.Scope == configs.Project:
		return "remote, and a project's file travels to machines without the local port"
	}
	return ""
}

func (e *Entry) sets(key string) bool {
	value := e.Node.Get(key)
	return isSet(value) || value.Is(document.Table)
}

// streamable says whether the server surely speaks Streamable HTTP. Several clients try that and then SSE.
func (e *Entry) streamable(u *url.URL) bool {
	if slices.Contains(strings.Split(strings.ToLower(u.Path), "/"), "sse") {
		return false
	}
	switch kind := e.Node.Get("type").Text(); {
	case slices.Contains([]string{"http", "streamable-http", "streamableHttp"}, kind):
		return true
	case kind != "" && kind != "remote":
		return false
	case e.File.Client.PlainURL != "":
		return e.File.Client.PlainURL == "http" || e.URLKey == "httpUrl"
	}
	return path.Base(u.Path) == "mcp"
}

// NetworkObstacle says why, in this environment, a client might not reach its server through a local port.
func (m Machine) NetworkObstacle() string {
	get := func(name string) string {
		upper, _ := environ.Lookup(m.Env, name)
		lower, _ := environ.Lookup(m.Env, strings.ToLower(name))
		return upper + lower
	}
	exempt := get("NO_PROXY")
	if get("HTTP_PROXY")+get("HTTPS_PROXY")+get("ALL_PROXY") != "" && exempt != "*" && !strings.Contains(exempt, "127.0.0.1") {
		return "remote, and the client would ask your proxy for the local port; add 127.0.0.1 to NO_PROXY"
	}
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "CLAUDE_CODE_CLIENT_CERT", "ALL_PROXY"} {
		if get(name) != "" {
			return "remote, and the daemon would not follow " + name
		}
	}
	return ""
}
