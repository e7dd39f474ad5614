// Package e2e drives the real Codex and Claude Code binaries, and locates real servers,
// for tests and the benchmark. It plays the model on loopback, so it needs no account.
//
// It runs on Linux only, inside a network namespace: `make e2e` installs the packages
// that package.json pins and makes the namespace.
package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"

	"lazymcp/internal/testkit"
)

// Package is a pinned npm package with a program.
type Package struct {
	Name string // as npx takes it
	bin  string
}

// The real servers, which all start offline, and the official conformance suite.
var (
	Everything         = Package{"@modelcontextprotocol/server-everything", "mcp-server-everything"}
	Filesystem         = Package{"@modelcontextprotocol/server-filesystem", "mcp-server-filesystem"}
	Memory             = Package{"@modelcontextprotocol/server-memory", "mcp-server-memory"}
	SequentialThinking = Package{"@modelcontextprotocol/server-sequential-thinking", "mcp-server-sequential-thinking"}
	Playwright         = Package{"@playwright/mcp", "playwright-mcp"}
	ChromeDevTools     = Package{"chrome-devtools-mcp", "chrome-devtools-mcp"} // pass --no-usage-statistics
	Context7           = Package{"@upstash/context7-mcp", "context7-mcp"}
	Conformance        = Package{"@modelcontextprotocol/conformance", "conformance"}
)

// Program returns the path of the package's executable, which needs node on PATH.
func (p Package) Program() string { return installed("node_modules", ".bin", p.bin) }

// Context7API returns a value for CONTEXT7_API_URL: a stand-in for the service behind that
// server, which answers any query with "the manual on QUERY".
var Context7API = sync.OnceValue(func() string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/context", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "the manual on ", r.FormValue("query"))
	})
	return httptest.NewServer(mux).URL
})

func installed(names ...string) string {
	return filepath.Join(testkit.Root(), "internal", "e2e", filepath.Join(names...))
}

// installedMatch finds a file whose path holds the name of the platform.
func installedMatch(pattern string) (string, error) {
	paths, err := filepath.Glob(installed("node_modules", pattern))
	if err != nil || len(paths) == 0 {
		return "", fmt.Errorf("%s is not installed; run `make e2e`", pattern)
	}
	return paths[0], nil
}

// Offline fails unless loopback is the only network, since real clients call home.
func Offline() error {
	addrs, err := net.InterfaceAddrs()
	for _, addr := range addrs {
		if ip, ok := addr.(*net.IPNet); !ok || !ip.IP.IsLoopback() {
			return errors.New("real clients run only in a network namespace; use `make e2e` or .ci/offline")
		}
	}
	return err
}
