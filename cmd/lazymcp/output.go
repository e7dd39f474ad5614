package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/dustin/go-humanize"

	"lazymcp/internal/secret"
)

// The terminal's own sixteen colours read well on any background. Lip Gloss drops
// them under NO_COLOR and when stdout is no terminal.
var (
	bold   = lipgloss.NewStyle().Bold(true).Render
	faint  = lipgloss.NewStyle().Faint(true).Render
	red    = lipgloss.NewStyle().Foreground(lipgloss.Color("1")).Render
	green  = lipgloss.NewStyle().Foreground(lipgloss.Color("2")).Render
	yellow = lipgloss.NewStyle().Foreground(lipgloss.Color("3")).Render
)

// output prints for people: wrapped on a terminal, and in whole lines for a pipe.
type output struct {
	io.Writer
	width int // 0 is unlimited
}

func newOutput(file *os.File) output {
	width, _, _ := term.GetSize(file.Fd())
	return output{Writer: file, width: width}
}

// line prints a paragraph.
func (o output) line(format string, args ...any) { o.hang("", fmt.Sprintf(format, args...)) }

func (o output) blank() { fmt.Fprintln(o) }

// hang prints text after a lead, and keeps its further lines under its first.
func (o output) hang(lead, text string) {
	indent := ansi.StringWidth(lead)
	if room := o.width - indent; room >= 20 {
		// Wrap would break at every hyphen, also in flags and package names.
		const stand = "\ue000"
		text = strings.ReplaceAll(ansi.Wrap(strings.ReplaceAll(text, "-", stand), room, ""), stand, "-")
	}
	fmt.Fprintln(o, strings.TrimRight(lead+strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", indent)), " "))
}

// table prints rows in columns, the last of which wraps.
func (o output) table(indent string, rows [][]string) {
	widths := columnWidths(rows)
	for _, row := range rows {
		o.row(indent, widths, row)
	}
}

func (o output) row(indent string, widths []int, row []string) {
	last := len(row) - 1
	if o.width > 0 && last > 0 && ansi.StringWidth(row[0]) > widths[0] {
		o.hang(indent, row[0])
		row = append([]string{""}, row[1:]...)
	}
	o.hang(indent+columns(widths, row[:last]), row[last])
}

// widestColumn keeps one long cell from pushing every row aside.
const widestColumn = 22

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(ansi.StringWidth(cell), widestColumn))
		}
	}
	return widths
}

// columns pads cells to their widths. A column that is empty in every row takes no room.
func columns(widths []int, cells []string) string {
	var out strings.Builder
	for i, cell := range cells {
		if widths[i] > 0 {
			out.WriteString(cell + strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell), 0)+2))
		}
	}
	return out.String()
}

func (o output) json(value any) error {
	encoder := json.NewEncoder(o)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// plain makes text from a file or a server safe to print within one line.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, secret.Printable(text))
}

// count returns "1 server" or "2 servers".
func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "y"):
		return fmt.Sprintf("%d %sies", n, strings.TrimSuffix(noun, "y"))
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// size returns bytes as "84 MB".
func size(bytes uint64) string { return humanize.Bytes(bytes) }

// series returns "a, b and c".
func series(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
