package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// patch is a JSON object with some of its bytes changed, and the rest neither read nor copied.
type patch struct {
	gjson.Result
	edits []edit
}

// edit puts text in place of the bytes from at to end.
type edit struct {
	at, end int
	text    string
}

// newPatch takes a raw object. Params that were left out count as an empty one.
func newPatch(raw string) patch {
	return patch{Result: gjson.Result{Type: gjson.JSON, Raw: cmp.Or(raw, "{}")}}
}

// replace changes a value that was looked up in the patch, if it exists.
func (p *patch) replace(value gjson.Result, raw string) {
	if value.Exists() {
		p.edits = append(p.edits, edit{value.Index, value.Index + len(value.Raw), raw})
	}
}

// prefix puts text, which needs no escapes, before a string.
func (p *patch) prefix(value gjson.Result, text string) {
	if value.Type == gjson.String {
		p.edits = append(p.edits, edit{value.Index + 1, value.Index + 1, text})
	}
}

// add puts members at the start of the object. It is for one use in a patch.
func (p *patch) add(members string) {
	if !p.IsObject() {
		return
	}
	if !strings.HasPrefix(strings.TrimSpace(p.Raw[1:]), "}") {
		members += ","
	}
	p.edits = append(p.edits, edit{1, 1, members})
}

// parts appends the pieces of the changed text.
func (p *patch) parts(to []string) []string {
	slices.SortFunc(p.edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	from := 0
	for _, e := range p.edits {
		to, from = append(to, p.Raw[from:e.at], e.text), e.end
	}
	return append(to, p.Raw[from:])
}

// between returns the changed text with something before and after it, in memory of its own.
func (p *patch) between(before, after string) string {
	var room [8]string
	return strings.Join(append(p.parts(append(room[:0], before)), after), "")
}

func (p *patch) text() string { return p.between("", "") }
