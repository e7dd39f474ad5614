package splice

import (
	"fmt"
	"strings"

	"lazymcp/scanner/document"
)

const space = " \t\r\n"

// style reads how a file is written, so that new text can follow it.
type style struct {
	text    string
	toml    bool
	newline string
}

func newStyle(doc *document.Document) style {
	s := style{text: doc.Text, toml: doc.Format == document.TOML, newline: "\n"}
	if end := strings.IndexByte(s.text, '\n'); end > 0 && s.text[end-1] == '\r' {
		s.newline = "\r\n"
	}
	return s
}

// Quote writes a string that reads the same in JSON and in TOML, which Go's own quoting does not.
func Quote(word string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range word {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}

// quote writes a word with the kind of quotes that a neighbour has, where it can.
func (s style) quote(word string, like *document.Node) string {
	if s.text[like.Start] == '\'' && !strings.ContainsFunc(word, func(r rune) bool { return r == '\'' || r < ' ' || r == 0x7f }) {
		return "'" + word + "'"
	}
	return Quote(word)
}

// comma returns the separator within a line: tight where the member's own key is.
func (s style) comma(member *document.Node) string {
	if before := s.text[member.Start-1]; before == ':' || before == '=' {
		return ","
	}
	return ", "
}

// separator returns what stands between the members of an array that has some.
func (s style) separator(array *document.Node) string {
	members := array.Members()
	if indent, ownLine := s.indent(members[0].Start); ownLine {
		return "," + s.newline + indent
	}
	if len(members) > 1 {
		if gap := s.text[members[0].End:members[1].Start]; strings.Trim(gap, space) == "," {
			return gap
		}
	}
	return s.comma(array)
}

// siblingKey returns the text from a member's key up to its value, for another key of the same table.
func (s style) siblingKey(member *document.Node, key string) string {
	written := s.text[member.KeyStart:member.Start]
	if at := member.LastKeyStart - member.KeyStart; strings.Contains(written[at:], member.Key) && !strings.Contains(written[at:], "/") {
		return written[:at] + strings.Replace(written[at:], member.Key, key, 1)
	}
	assign := ": "
	if s.toml {
		assign = " = "
	}
	return s.text[member.KeyStart:member.LastKeyStart] + Quote(key) + assign
}

// indent returns the blanks before an offset, and whether they begin its line.
func (s style) indent(at int) (indent string, ownLine bool) {
	before := strings.TrimRight(s.text[:at], " \t")
	return s.text[len(before):at], strings.HasSuffix(before, "\n")
}

func (s style) skip(at int, set string) int {
	return len(s.text) - len(strings.TrimLeft(s.text[at:], set))
}

func (s style) skipSpace(at int) int { return s.skip(at, space) }

// skipComments skips blanks and comments.
func (s style) skipComments(at int) int {
	for {
		at = s.skipSpace(at)
		switch rest := s.text[at:]; {
		case strings.HasPrefix(rest, "#"), strings.HasPrefix(rest, "//"):
			at = s.lineEnd(at)
		case strings.HasPrefix(rest, "/*"):
			at += strings.Index(rest[2:], "*/") + len("/**/")
		default:
			return at
		}
	}
}

// lineEnd returns where the line that holds an offset ends, before its CR or LF.
func (s style) lineEnd(at int) int {
	line, _, _ := strings.Cut(s.text[at:], "\n")
	return at + len(strings.TrimSuffix(line, "\r"))
}
