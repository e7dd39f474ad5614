// Package document reads a JSON or TOML config into one tree of values that know
// their byte ranges, so that an edit can leave every other byte alone.
package document

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Format is a config's syntax.
type Format string

// The formats. JSON may have comments and trailing commas.
const (
	JSON Format = "JSON"
	TOML Format = "TOML"
)

// BOM is the byte order mark that some Windows editors put first.
const BOM = "\ufeff"

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 1000

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", MaxDepth)

// Document is a parsed config.
type Document struct {
	Format Format
	Text   string
	Root   *Node
	Loose  bool // JSON that a strict parser refuses
}

// Parse reads a config. One that is empty has an empty table for a root.
func Parse(format Format, text string) (*Document, error) {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errors.New("it is saved as UTF-16; save it as UTF-8")
	}
	d := &Document{Format: format, Text: text}
	body := strings.TrimPrefix(text, BOM)
	parse := d.parseJSON
	if format == TOML {
		parse = d.parseTOML
	}
	if err := parse(body, len(text)-len(body)); err != nil {
		return nil, err
	}
	return d, nil
}

// syntaxError places a parser's complaint. Both parsers name a byte where the culprit is
// a character, such as the curly quote or no-break space of a pasted snippet.
func syntaxError(text string, offset int, complaint string) error {
	if r, size := utf8.DecodeRuneInString(text[offset:]); size > 1 {
		complaint = fmt.Sprintf("unexpected character %#U; retype it", r)
	}
	return fmt.Errorf("line %d: %s", 1+strings.Count(text[:offset], "\n"), complaint)
}

// Line returns the number of the line that holds a byte.
func (d *Document) Line(offset int) int { return 1 + strings.Count(d.Text[:offset], "\n") }

// Kind is a value's type, as far as configs are told apart by it.
type Kind uint8

// The kinds of value.
const (
	Scalar Kind = iota // a number, boolean, date or null
	String
	Array
	Table
)

// Node is a value. Its methods take nil for a value that is absent.
type Node struct {
	Kind Kind
	Key  string // decoded; empty in an array
	// Str is a string's decoded text, or a scalar as written.
	Str string
	// Start and End bound the value. A TOML table that is not inline has neither.
	Start, End int
	// KeyStart is where the key begins, and LastKeyStart its last dotted part.
	KeyStart, LastKeyStart int
	// Inline says that commas, not line ends, part this member from its neighbours.
	Inline bool

	raw      string // of JSON, whose members are read only when asked for
	read     bool
	members  []*Node
	byKey    map[string]*Node
	repeated *Node
	origin   origin // of TOML
}

// Members returns a table's or array's values in the order written.
func (n *Node) Members() []*Node {
	if n == nil {
		return nil
	}
	if !n.read && n.raw != "" {
		n.readJSON()
	}
	return n.members
}

// Get follows keys down through tables.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if len(n.Members()) == 0 {
			return nil
		}
		n = n.byKey[key]
	}
	return n
}

// Is says whether the value is present and of a kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Text returns Str, or nothing for an absent value.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.Str
}

// Strings returns the members of an array that holds only strings.
func (n *Node) Strings() (values []string, ok bool) {
	for _, member := range n.Members() {
		if member.Kind != String {
			return nil, false
		}
		values = append(values, member.Str)
	}
	return values, n.Is(Array)
}

// Repeated returns a member whose key the table already had, if there is one.
func (n *Node) Repeated() *Node {
	if len(n.Members()) == 0 {
		return nil
	}
	return n.repeated
}

func (n *Node) add(member *Node) {
	n.members = append(n.members, member)
	if n.Kind != Table {
		return
	}
	if n.byKey == nil {
		n.byKey = map[string]*Node{}
	}
	if n.byKey[member.Key] != nil {
		n.repeated = member
	}
	n.byKey[member.Key] = member
}
