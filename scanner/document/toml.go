package document

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// origin is how a TOML key came to be, which decides what may add to it.
// go-toml's decoder checks the same, but in time that grows with the square of the tables.
type origin uint8

const (
	byValue     origin = iota // closed
	byPrefix                  // the front of a header's key
	byHeader                  // [key]
	byDots                    // the front of a dotted key
	byListEntry               // [[key]]
)

func (d *Document) parseTOML(body string, offset int) error {
	d.Root = &Node{Kind: Table}
	r := tomlReader{text: d.Text, offset: offset}
	var parser unstable.Parser
	parser.Reset([]byte(body))
	table, depth := d.Root, 1
	for r.err == nil && parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			r.keyValue(table, expression, depth, false)
		case unstable.ArrayTable:
			var list *Node
			list, depth = r.descend(d.Root, expression, 1, byPrefix, byListEntry)
			list.Kind, table = Array, &Node{Kind: Table}
			list.add(table)
		default:
			table, depth = r.descend(d.Root, expression, 1, byPrefix, byHeader)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		return syntaxError(body, int(parser.Range(syntax.Highlight).Offset), syntax.Message)
	}
	if r.deepest > MaxDepth {
		return errTooDeep
	}
	return errors.Join(r.err, parser.Error())
}

type tomlReader struct {
	text    string
	offset  int // of the parser's input in text
	deepest int
	keyEnd  int // of the key that descend read last
	err     error
}

func (r *tomlReader) fail(at int, complaint string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", 1+strings.Count(r.text[:at], "\n"), complaint)
	}
}

// descend follows an expression's dotted key, making the tables that are missing.
func (r *tomlReader) descend(n *Node, expression *unstable.Node, depth int, front, last origin) (*Node, int) {
	for keys := expression.Key(); keys.Next(); depth++ {
		if n.origin == byListEntry {
			n = n.members[len(n.members)-1]
		}
		key, use := keys.Node(), front
		if keys.IsLast() {
			use = last
		}
		start := r.offset + int(key.Raw.Offset)
		member := n.byKey[string(key.Data)]
		switch {
		case member == nil:
			member = &Node{Kind: Table, Key: string(key.Data), LastKeyStart: start, origin: use}
			n.add(member)
		case !member.origin.allows(use):
			r.fail(start, fmt.Sprintf("the key %q appears twice; remove one", key.Data))
			member = &Node{Kind: Table}
		case use == byHeader:
			member.origin = use
		}
		n, r.keyEnd, r.deepest = member, start+int(key.Raw.Length), max(r.deepest, depth)
	}
	return n, depth
}

// allows says whether a key that exists may be named again in some way.
func (o origin) allows(use origin) bool {
	switch use {
	case byPrefix:
		return o != byValue
	case byHeader:
		return o == byPrefix
	case byDots:
		return o == byDots || o == byPrefix
	}
	return use == byListEntry && o == byListEntry
}

func (r *tomlReader) keyValue(table *Node, pair *unstable.Node, depth int, inline bool) {
	n, depth := r.descend(table, pair, depth, byDots, byValue)
	n.Inline, n.KeyStart = inline, r.offset+int(pair.Raw.Offset)
	// The parser gives arrays and inline tables no range of their own.
	n.End = n.KeyStart + int(pair.Raw.Length)
	n.Start = n.End - len(strings.TrimLeft(r.text[r.keyEnd:n.End], " \t="))
	r.value(n, pair.Value(), depth)
}

func (r *tomlReader) value(n *Node, value *unstable.Node, depth int) {
	switch value.Kind {
	case unstable.Array:
		n.Kind, r.deepest = Array, max(r.deepest, depth)
		for members := value.Children(); members.Next(); {
			member := &Node{Inline: true}
			r.value(member, members.Node(), depth+1)
			n.add(member)
		}
	case unstable.InlineTable:
		n.Kind, r.deepest = Table, max(r.deepest, depth)
		for pairs := value.Children(); pairs.Next(); {
			r.keyValue(n, pairs.Node(), depth, true)
		}
	case unstable.String:
		n.Kind, n.Str, n.Start = String, string(value.Data), r.offset+int(value.Raw.Offset)
		n.End = n.Start + int(value.Raw.Length)
	default:
		n.Kind, n.Str = Scalar, string(value.Data)
		// The parser only delimits numbers and dates.
		if err := toml.Unmarshal([]byte("v="+n.Str), &struct{ V any }{}); err != nil {
			r.fail(r.keyEnd, strings.TrimPrefix(err.Error(), "toml: "))
		}
	}
}
