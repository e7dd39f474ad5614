package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// One of these runs for every server in every client session, so whatever it links is paid many times over.
func TestRuntimeStaysLean(t *testing.T) {
	allowed := []string{"lazymcp/", "github.com/tidwall/gjson", "github.com/tidwall/match", "github.com/tidwall/pretty", "golang.org/x/sys/"}
	heavy := []string{"net/http", "crypto/tls", "regexp", "text/template", "testing"}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}} {{.Standard}}", ".")
		list.Env = append(os.Environ(), "GOOS="+system)
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(out)) {
			path, standard, _ := strings.Cut(strings.TrimSpace(line), " ")
			if slices.Contains(heavy, path) || standard != "true" && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
				t.Errorf("on %s, lazymcp-run imports %s", system, path)
			}
		}
	}
}
