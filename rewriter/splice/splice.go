// Package splice changes the front of entries' command lines and URLs in a JSON or TOML config,
// and no other byte.
//
// The words that stay are moved as written, never encoded again. That is why taking a
// prefix off gives back the bytes that were there before it was put on.
package splice

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lazymcp/scanner/document"
)

// Edit replaces the first Drop words of an entry's command line with Prefix. At least one word stays.
type Edit struct {
	Path   []string // the keys that lead to the entry
	Drop   int
	Prefix []string
	// KeepArgs keeps an args key that ends up empty.
	KeepArgs bool
	// URLKey makes it an edit of the string under that key: Drop counts bytes, and Prefix needs no escapes.
	URLKey string
}

// Apply returns the document with the edits made. It parses the result, and fails
// unless the command lines are as asked and every other value is as it was.
func Apply(doc *document.Document, edits []Edit) (*document.Document, error) {
	e := editor{style: newStyle(doc)}
	want := make([][]string, len(edits))
	for i, edit := range edits {
		entry := doc.Root.Get(edit.Path...)
		if edit.URLKey != "" {
			url := entry.Get(edit.URLKey)
			if !url.Is(document.String) || len(url.Str) <= edit.Drop {
				return nil, fmt.Errorf("%s has no URL to edit", strings.Join(edit.Path, "."))
			}
			want[i] = []string{strings.Join(edit.Prefix, "") + url.Str[edit.Drop:]}
			e.url(url, edit)
			continue
		}
		argv := entry.Argv()
		if len(argv) <= edit.Drop {
			return nil, fmt.Errorf("%s has no command line to edit", strings.Join(edit.Path, "."))
		}
		want[i] = slices.Concat(edit.Prefix, argv[edit.Drop:])
		e.entry(entry, edit)
	}
	result, err := document.Parse(doc.Format, e.result())
	if err != nil {
		return nil, fmt.Errorf("the edited text would not parse: %w", err)
	}
	edited := map[*document.Node][]string{} // the keys that may differ
	for i, edit := range edits {
		entry := result.Root.Get(edit.Path...)
		got, keys := entry.Argv(), []string{document.CommandKey, document.ArgsKey}
		if edit.URLKey != "" {
			got, keys = []string{entry.Get(edit.URLKey).Text()}, []string{edit.URLKey}
		}
		if edited[entry] = keys; !slices.Equal(got, want[i]) {
			return nil, fmt.Errorf("the change to %s cannot be written as %s", strings.Join(edit.Path, "."), doc.Format)
		}
	}
	for _, d := range document.Diff(doc, result) {
		last := len(d.Path) - 1
		if !slices.Contains(edited[result.Root.Get(d.Path[:last]...)], d.Path[last]) {
			return nil, errors.New("the edit would also change " + strings.Join(d.Path, "."))
		}
	}
	return result, nil
}

type replacement struct {
	start, end int
	text       string
}

type editor struct {
	style
	replacements []replacement
}

func (e *editor) replace(start, end int, text string) {
	e.replacements = append(e.replacements, replacement{start, end, text})
}

func (e *editor) result() string {
	slices.SortStableFunc(e.replacements, func(a, b replacement) int { return cmp.Compare(a.start, b.start) })
	size := len(e.text)
	for _, r := range e.replacements {
		size += len(r.text)
	}
	var out strings.Builder
	out.Grow(size)
	done := 0
	for _, r := range e.replacements {
		out.WriteString(e.text[done:r.start])
		out.WriteString(r.text)
		done = r.end
	}
	out.WriteString(e.text[done:])
	return out.String()
}

func (e *editor) entry(entry *document.Node, edit Edit) {
	command, args := entry.Get(document.CommandKey), entry.Get(document.ArgsKey)
	words := make([]string, len(edit.Prefix))
	for i, word := range edit.Prefix {
		words[i] = e.quote(word, command)
	}
	if command.Kind == document.Array {
		e.list(command, edit.Drop, words)
		return
	}
	// The first word that stays passes between command and args.
	kept := command
	if edit.Drop > 0 {
		kept = args.Members()[edit.Drop-1]
	}
	drop := max(edit.Drop-1, 0)
	if edit.Drop == 0 || len(words) == 0 {
		words, drop = append(words, e.text[kept.Start:kept.End]), edit.Drop
	}
	e.replace(command.Start, command.End, words[0])
	words = words[1:]
	switch {
	case args == nil:
		e.addArgs(command, words)
	case len(words) > 0 || drop < len(args.Members()) || edit.KeepArgs || !e.removeArgs(command, args):
		e.list(args, drop, words)
	}
}

// url changes the front of a string inside its quotes.
func (e *editor) url(url *document.Node, edit Edit) {
	prefix, at := strings.Join(edit.Prefix, ""), e.skip(url.Start, `"'`)
	if at-url.Start == len(`"""`) {
		at = e.skip(at, "\r\n") // TOML drops a line end here
	}
	if strings.HasPrefix(e.text[at:], url.Str[:edit.Drop]) {
		e.replace(at, at+edit.Drop, prefix)
	} else { // a client has written it again, with escapes
		e.replace(url.Start, url.End, Quote(prefix+url.Str[edit.Drop:]))
	}
}

// list replaces the first members of an array with words.
func (e *editor) list(array *document.Node, drop int, words []string) {
	members := array.Members()
	if len(members) == 0 {
		e.replace(array.Start+1, array.Start+1, strings.Join(words, e.comma(array)))
		return
	}
	if len(words) > 0 {
		at, separator := members[0].Start, e.separator(array)
		// A comment on a line of its own stays with the member beneath it.
		if first := e.skipSpace(array.Start + 1); strings.Contains(e.text[array.Start:first], "\n") {
			at = first
		}
		e.replace(at, at, strings.Join(words, separator)+separator)
	}
	for _, member := range members[:drop] {
		switch comma := e.skipComments(member.End); {
		case e.text[comma] != ',':
			e.replace(member.Start, member.End, "")
		case comma == e.skipSpace(member.End):
			e.replace(member.Start, e.skipSpace(comma+1), "")
		default:
			e.replace(member.Start, member.End, "")
			e.replace(comma, comma+1, "")
		}
	}
}

// addArgs writes an args key that is spelt and placed like the command key.
func (e *editor) addArgs(command *document.Node, words []string) {
	member := e.siblingKey(command, document.ArgsKey) + "[" + strings.Join(words, e.comma(command)) + "]"
	indent, ownLine := e.indent(command.KeyStart)
	if !command.Inline {
		end := e.lineEnd(command.End)
		e.replace(end, end, e.newline+indent+member)
		return
	}
	separator := e.comma(command)
	if ownLine {
		separator = "," + e.newline + indent
	}
	// A comment after the command must stay on the command's line.
	if after := e.skip(command.End, " \t,"); ownLine && e.skipComments(after) != e.skipSpace(after) && after == e.skipSpace(after) {
		e.replace(command.KeyStart, command.KeyStart, member+separator)
		return
	}
	e.replace(command.End, command.End, separator+member)
}

// removeArgs undoes addArgs. It declines where a comment would be lost.
func (e *editor) removeArgs(command, args *document.Node) bool {
	at := args.Start + 1
	for _, member := range args.Members() {
		if e.skip(at, space+",") != member.Start {
			return false
		}
		at = member.End
	}
	if e.skip(at, space+",") != args.End-1 {
		return false
	}
	comma := e.skipSpace(args.End)
	switch {
	case !args.Inline:
		if e.skip(args.End, " \t") != e.lineEnd(args.End) {
			return false
		}
		// The line goes with the line end before it, as the last line may have none.
		before := strings.TrimRight(e.text[:args.KeyStart], " \t")
		e.replace(len(strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r")), e.lineEnd(args.End), "")
	case e.skip(command.End, space+",") == args.KeyStart:
		e.replace(command.End, args.End, "")
	case e.text[comma] == ',':
		e.replace(args.KeyStart, e.skipSpace(comma+1), "")
	default:
		return false
	}
	return true
}
