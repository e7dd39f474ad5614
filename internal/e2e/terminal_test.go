//go:build e2e

package e2e_test

import (
	"flag"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/cellbuf"

	"lazymcp/internal/e2e"
	"lazymcp/internal/testkit"
)

var pictures = flag.Bool("pictures", false, "write the README's pictures to docs/")

const columns = 88

// TestInATerminal goes through the form and looks at status, as a person does.
func TestInATerminal(t *testing.T) {
	m := newMachine(t, e2e.ClaudeCode, map[string]e2e.Package{"context7": e2e.Context7})
	entry := func(name string, server e2e.Package) e2e.Entry {
		testkit.Equal(t, e2e.Install(m.home, server), nil)
		m.names = append(m.names, name)
		return e2e.Entry{Name: name, Command: server.Npx(), Env: map[string]string{"CONTEXT7_API_URL": e2e.Context7API()}}
	}
	context7, memory := entry("context7", e2e.Context7), entry("memory", e2e.Memory)
	m.home.Write(t, e2e.Codex.ConfigFile(), e2e.Codex.Config(context7, memory))
	m.home.Write(t, e2e.ClaudeCode.ConfigFile(), e2e.ClaudeCode.Config(context7, memory,
		entry("playwright", e2e.Playwright), entry("thinking", e2e.SequentialThinking)))

	tmux := func(args ...string) string {
		cmd := m.home.Command("tmux", append([]string{"-u", "-S", m.home.Path("tmux")}, args...)...)
		cmd.Env = append(cmd.Env, "LANG=C.UTF-8", "PATH="+filepath.Dir(testkit.Program(t, "cmd/lazymcp"))+":"+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	press := func(keys, shows string) (screen string) {
		tmux("send-keys", keys, "Enter")
		defer func() { t.Log(ansi.Strip(screen)) }()
		testkit.Eventually(t, "the screen shows "+shows, func() bool {
			screen = tmux("capture-pane", "-p", "-e")
			return strings.Contains(ansi.Strip(screen), shows)
		})
		return screen
	}
	testkit.Program(t, "cmd/lazymcp-run")
	tmux("new-session", "-d", "-x", fmt.Sprint(columns), "-y", "40", "env PS1='$ ' sh")
	savePicture(t, "setup.svg", press("lazymcp setup", "thinking"))
	tmux("send-keys", "Escape")
	press("", "othing")
	testkit.Contains(t, m.lazymcp("setup", "--yes"), "6 servers wrapped")

	m.record("app")
	a, b := m.session("app"), m.session("app")
	m.session("app")
	queryDocs(t, a, "hooks")
	queryDocs(t, b, "effects")
	queryDocs(t, b, "refs")
	screen := press("clear; echo '$ lazymcp status'; lazymcp status", "Daemon")
	testkit.Contains(t, strings.Join(strings.Fields(ansi.Strip(screen)), " "), "context7 awake 2")
	savePicture(t, "status.svg", screen)
}

// savePicture draws a screen as SVG.
func savePicture(t *testing.T, name, screen string) {
	if !*pictures {
		return
	}
	const cellWidth, lineHeight, margin = 8.4, 19, 16
	rows := strings.Count(strings.TrimRight(ansi.Strip(screen), "$ \n"), "\n") + 1
	cells := cellbuf.NewBuffer(columns, rows)
	cellbuf.SetContent(cells, screen)

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" xml:space="preserve" fill="#d8dee9" `+
		`font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="14">`+"\n"+
		`<rect width="100%%" height="100%%" rx="8" fill="#1b1f27"/>`+"\n", columns*cellWidth+2*margin, rows*lineHeight+2*margin)
	for y := range rows {
		// Each word has its own place, so that columns line up in any font.
		for x := 0; x < columns; x++ {
			first, from, word := cells.Cell(x, y), x, ""
			for ; x < columns && cells.Cell(x, y).Rune > ' '; x++ {
				word += cells.Cell(x, y).String() //nolint:modernize // a word is short
			}
			if word != "" {
				fmt.Fprintf(&svg, `<text x="%.1f" y="%d"%s>%s</text>`, margin+float64(from)*cellWidth, margin+14+y*lineHeight, paint(first.Style), html.EscapeString(word))
			}
		}
		svg.WriteString("\n")
	}
	testkit.Equal(t, os.WriteFile(filepath.Join(testkit.Root(), "docs", name), []byte(svg.String()+"</svg>\n"), 0o644), nil)
}

func paint(style cellbuf.Style) (attributes string) {
	if color, basic := style.Fg.(ansi.BasicColor); basic {
		attributes = ` fill="` + [...]string{"#7b8496", "#f07178", "#a3d977", "#ebcb8b", "#82aaff", "#c792ea", "#89ddff", "#d8dee9"}[color%8] + `"`
	} else if style.Fg != nil {
		r, g, b, _ := style.Fg.RGBA()
		attributes = fmt.Sprintf(` fill="#%02x%02x%02x"`, r>>8, g>>8, b>>8)
	}
	if style.Attrs&cellbuf.BoldAttr != 0 {
		attributes += ` font-weight="bold"`
	}
	if style.Attrs&cellbuf.FaintAttr != 0 {
		attributes += ` opacity=".6"`
	}
	return attributes
}
