package document

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func (d *Document) parseTOML(body string, offset int) error {
	data := []byte(body)
	// The parser below accepts repeated keys; the decoder does not.
	if err := toml.Unmarshal(data, &map[string]any{}); err != nil {
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := decode.Position()
			lines := strings.SplitN(body, "\n", max(line, 1))
			at := len(body) - len(lines[len(lines)-1]) + max(column-1, 0)
			return syntaxError(body, min(at, len(body)), strings.TrimPrefix(err.Error(), "toml: "))
		}
		return err
	}
	d.Root = &Node{Kind: Table}
	r := tomlReader{text: d.Text, offset: offset}
	var parser unstable.Parser
	parser.Reset(data)
	table, depth := d.Root, 1
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			r.keyValue(table, expression, depth, false)
		case unstable.ArrayTable:
			var list *Node
			list, depth = r.descend(d.Root, expression, 1)
			list.Kind, table = Array, &Node{Kind: Table}
			list.add(table)
		default:
			table, depth = r.descend(d.Root, expression, 1)
		}
	}
	if r.deepest > MaxDepth {
		return errTooDeep
	}
	return parser.Error()
}

type tomlReader struct {
	text    string
	offset  int // of the parser's input in text
	deepest int
	keyEnd  int // of the key that descend read last
}

// descend follows an expression's dotted key, making the tables that are missing.
func (r *tomlReader) descend(n *Node, expression *unstable.Node, depth int) (*Node, int) {
	for keys := expression.Key(); keys.Next(); depth++ {
		if n.Kind == Array {
			n = n.members[len(n.members)-1]
		}
		key := keys.Node()
		start := r.offset + int(key.Raw.Offset)
		member := n.byKey[string(key.Data)]
		if member == nil {
			member = &Node{Kind: Table, Key: string(key.Data), LastKeyStart: start}
			n.add(member)
		}
		n, r.keyEnd, r.deepest = member, start+int(key.Raw.Length), max(r.deepest, depth)
	}
	return n, depth
}

func (r *tomlReader) keyValue(table *Node, pair *unstable.Node, depth int, inline bool) {
	n, depth := r.descend(table, pair, depth)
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
	}
}
