package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
)

func (d *Document) parseJSON(body string, offset int) error {
	// gjson.Valid recurses, so the depth is checked before it.
	if tooDeep(body) || !gjson.Valid(body) {
		body, d.Loose = blank(body), true
		switch {
		case strings.Trim(body, " \t\r\n") == "":
			d.Root, d.Loose = &Node{Kind: Table}, false
			return nil
		case tooDeep(body):
			return errTooDeep
		case !gjson.Valid(body):
			return jsonError(body)
		}
	}
	value := strings.TrimLeft(body, " \t\r\n")
	if value[0] != '{' {
		return errors.New("it does not hold a JSON object")
	}
	start := offset + len(body) - len(value)
	value = strings.TrimRight(value, " \t\r\n")
	d.Root = &Node{Kind: Table, Start: start, End: start + len(value), raw: value}
	return nil
}

// blank puts spaces in place of comments and trailing commas.
func blank(body string) string {
	text := jsonc.ToJSON([]byte(body))
	// jsonc also blanks the comma of [,], which no client accepts.
	for i, c := range text[:min(len(text), len(body))] {
		if c == '[' || c == '{' {
			end := len(text) - len(bytes.TrimLeft(text[i+1:], " \t\r\n"))
			if inside := body[i+1 : min(end, len(body))]; strings.Contains(inside, ",") {
				copy(text[i+1:], jsonc.ToJSON([]byte(inside)))
			}
		}
	}
	return string(text)
}

// jsonError asks the standard library, which is slower but says where and why.
func jsonError(body string) error {
	err := json.Unmarshal([]byte(body), &struct{}{})
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return syntaxError(body, int(max(syntax.Offset-1, 0)), err.Error())
	}
	return errors.New("it is not valid JSON")
}

func tooDeep(text string) bool {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case '}', ']':
			depth--
		case '"':
			i = closingQuote(text, i)
		}
	}
	return false
}

func closingQuote(text string, i int) int {
	for {
		next := strings.IndexByte(text[i+1:], '"')
		if next < 0 {
			return len(text)
		}
		i += 1 + next
		escapes := 0
		for text[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func (n *Node) readJSON() {
	n.read = true
	if strings.TrimLeft(n.raw[1:len(n.raw)-1], " \t\r\n") == "" {
		return
	}
	gjson.Result{Type: gjson.JSON, Raw: n.raw, Index: n.Start}.ForEach(func(key, value gjson.Result) bool {
		member := &Node{
			Key: key.Str, KeyStart: key.Index, LastKeyStart: key.Index, Inline: true,
			Start: value.Index, End: value.Index + len(value.Raw),
		}
		switch value.Raw[0] {
		case '{':
			member.Kind, member.raw = Table, value.Raw
		case '[':
			member.Kind, member.raw = Array, value.Raw
		case '"':
			member.Kind, member.Str = String, value.Str
		default:
			member.Str = value.Raw
		}
		n.add(member)
		return true
	})
}
