package splice

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/jsonc"
	"pgregory.net/rapid"

	"lazymcp/scanner/document"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func edit(t fataler, format document.Format, text string, e Edit) string {
	t.Helper()
	doc, err := document.Parse(format, text)
	if err == nil {
		doc, err = Apply(doc, []Edit{e})
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return doc.Text
}

func TestNewTextFollowsTheFile(t *testing.T) {
	for _, c := range []struct {
		format        document.Format
		before, after string
	}{
		{document.JSON, `{"a":{"command":"x"}}`, `{"a":{"command":"run","args":["--","x"]}}`},
		{document.JSON, `{"a": {"args": [ ], "command": "\u0078"}}`, `{"a": {"args": ["--", "\u0078" ], "command": "run"}}`},
		{document.JSON, `{"a": {"command": ["x" , "y"]}}`, `{"a": {"command": ["run" , "--" , "x" , "y"]}}`},
		{document.JSON, "{\"a\": {\r\n\t\"command\": \"x\"\r\n}}", "{\"a\": {\r\n\t\"command\": \"run\",\r\n\t\"args\": [\"--\", \"x\"]\r\n}}"},
		{document.JSON, "{\"a\": {\n \"command\": \"x\", // mine\n}}", "{\"a\": {\n \"args\": [\"--\", \"x\"],\n \"command\": \"run\", // mine\n}}"},
		{document.JSON, "{\"a\": {\n// \"command\": \"old\",\n\"command\": \"x\", \"args\": [\n  // why\n  \"y\",\n]}}",
			"{\"a\": {\n// \"command\": \"old\",\n\"command\": \"run\", \"args\": [\n  \"--\",\n  \"x\",\n  // why\n  \"y\",\n]}}"},
		{document.TOML, "[a]\n  command = 'x' # mine", "[a]\n  command = 'run' # mine\n  args = ['--', 'x']"},
		{document.TOML, "\ufeff'a'.\"command\"=\"x\"\r\n", "\ufeff'a'.\"command\"=\"run\"\r\n'a'.\"args\"=[\"--\",\"x\"]\r\n"},
		{document.TOML, `a = { command = """x""", b = 1 }`, `a = { command = "run", args = ["--", """x"""], b = 1 }`},
		{document.TOML, "a = {\n  command = \"\\x78\",\n}", "a = {\n  command = \"run\",\n  args = [\"--\", \"\\x78\"],\n}"},
	} {
		path := []string{"a"}
		if got := edit(t, c.format, c.before, Edit{Path: path, Prefix: []string{"run", "--"}}); got != c.after {
			t.Errorf("got\n%s\nwant\n%s", got, c.after)
		}
		if got := edit(t, c.format, c.after, Edit{Path: path, Drop: 2, KeepArgs: strings.Contains(c.before, "[ ]")}); got != c.before {
			t.Errorf("undone, got\n%s\nwant\n%s", got, c.before)
		}
	}
}

func TestUndoKeepsCommentsAddedSince(t *testing.T) {
	text := "[a]\ncommand = 'run'\nargs = [\n  '--strict', # one, two\n  '--' # three\n  , 'x',\n] # four\n"
	want := "[a]\ncommand = 'x'\nargs = [\n  # one, two\n   # three\n   ] # four\n"
	if got := edit(t, document.TOML, text, Edit{Path: []string{"a"}, Drop: 3}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusesAWordThatTheFormatCannotHold(t *testing.T) {
	doc, _ := document.Parse(document.JSON, `{"a":{"command":"x"}}`)
	if _, err := Apply(doc, []Edit{{Path: []string{"a"}, Prefix: []string{"/home/\xff/run", "--"}}}); err == nil {
		t.Error("a path that is not UTF-8 was written")
	}
}

// decode reads a config without the document package, as a second opinion.
func decode(t fataler, format document.Format, text string) (values map[string]any) {
	data := []byte(strings.TrimPrefix(text, document.BOM))
	err := toml.Unmarshal(data, &values)
	if format == document.JSON {
		values = nil
		decoder := json.NewDecoder(strings.NewReader(string(jsonc.ToJSON(data))))
		decoder.UseNumber()
		err = decoder.Decode(&values)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return values
}

// checkRoundTrip wraps the entry s.NAME, changes the prefix and undoes both.
func checkRoundTrip(t fataler, doc *document.Document, name, word string) {
	path, format := []string{"s", name}, doc.Format
	entry := doc.Root.Get(path...)
	prefix := []string{`C:\it's "here"`, word, "--"}
	keep := entry.Get(document.ArgsKey) != nil
	wrapped := edit(t, format, doc.Text, Edit{Path: path, Prefix: prefix})

	want, got := decode(t, format, doc.Text), decode(t, format, wrapped)
	var argv []any
	for _, word := range slices.Concat(prefix, entry.Argv()) {
		argv = append(argv, word)
	}
	table := want["s"].(map[string]any)[name].(map[string]any)
	if table["command"] = argv; entry.Get(document.CommandKey).Is(document.String) {
		table["command"], table["args"] = argv[0], argv[1:]
	}
	if !reflect.DeepEqual(got, want) && fmt.Sprint(got) != fmt.Sprint(want) { // NaN equals nothing
		t.Fatalf("wrapping\n%s\ngave\n%s", doc.Text, wrapped)
	}
	changed := edit(t, format, wrapped, Edit{Path: path, Drop: 3, Prefix: []string{"run", "--"}})
	for drop, text := range map[int]string{3: wrapped, 2: changed} {
		if undone := edit(t, format, text, Edit{Path: path, Drop: drop, KeepArgs: keep}); undone != doc.Text {
			t.Fatalf("undoing\n%q\ngave\n%q\nnot\n%q", text, undone, doc.Text)
		}
	}
}

const local = "http://127.0.0.1:54300/"

// checkURLRoundTrip puts a local port before the URL of the entry s.NAME, and takes it off.
func checkURLRoundTrip(t fataler, doc *document.Document, name string) {
	path, format := []string{"s", name}, doc.Format
	wrapped := edit(t, format, doc.Text, Edit{Path: path, URLKey: "url", Prefix: []string{local}})
	want := decode(t, format, doc.Text)
	table := want["s"].(map[string]any)[name].(map[string]any)
	if table["url"] = local + table["url"].(string); !reflect.DeepEqual(decode(t, format, wrapped), want) {
		t.Fatalf("wrapping\n%s\ngave\n%s", doc.Text, wrapped)
	}
	if undone := edit(t, format, wrapped, Edit{Path: path, URLKey: "url", Drop: len(local)}); undone != doc.Text {
		t.Fatalf("undoing\n%q\ngave\n%q\nnot\n%q", wrapped, undone, doc.Text)
	}
}

func TestUndoesAURLThatAClientWroteAgainWithEscapes(t *testing.T) {
	text := `{"a":{"url":"http:\/\/127.0.0.1:54300\/https:\/\/a.test"}}`
	if got := edit(t, document.JSON, text, Edit{Path: []string{"a"}, URLKey: "url", Drop: len(local)}); got != `{"a":{"url":"https://a.test"}}` {
		t.Errorf("got %s", got)
	}
}

// writer draws configs in the many ways that people write them.
type writer struct {
	*rapid.T
	toml bool
}

func (w writer) one(choices ...string) string { return rapid.SampledFrom(choices).Draw(w.T, "choice") }

func (w writer) gap() string {
	if w.toml {
		return w.one("", " ", "\n  ", "\n\t", " # ], \"x\"\n", "\n  # c\n  ")
	}
	return w.one("", " ", "\n  ", "\n\t", " // ], \"x\"\n", "/* , */", "\n /* \n */ ")
}

func (w writer) str() string {
	if w.toml && w.one("basic", "literal") == "literal" {
		return w.one(`'C:\x'`, `''`, "'''a\nb'''", `"""q"""`, `"\e"`)
	}
	return w.one(`"npx"`, `"--"`, `"a\\"`, `"\u00e9 & <é>"`, `"// # ]"`, `"\""`)
}

func (w writer) join(open, end string, members []string) string {
	for i := range members {
		members[i] = w.gap() + members[i] + w.gap()
	}
	text := strings.Join(members, ",")
	if text != "" {
		text += w.one("", ",")
	}
	return open + text + w.gap() + end
}

func (w writer) array(least int) string {
	var members []string
	for range rapid.IntRange(least, 3).Draw(w.T, "length") {
		members = append(members, w.str())
	}
	return w.join("[", "]", members)
}

func (w writer) pair(key, value string) string {
	if w.toml {
		return w.one(key, `"`+key+`"`, "'"+key+"'") + w.one(" = ", "=", "\t=  ") + value
	}
	return `"` + key + `"` + w.one(": ", ":", " : ", ":/**/") + value
}

func (w writer) url() string {
	if w.toml && w.one("basic", "other") == "other" {
		return w.one(`'https://a.test/?q="'`, "'''\nhttps://a.test'''", `"""https://a.test"""`, "\"\"\"\\\n  https://a.test\"\"\"")
	}
	return w.one(`"https://a.test/mcp#x"`, `"\u0068ttps://a.test/?a=1\u0026b=é"`)
}

func (w writer) config(name string) string {
	members := []string{w.pair("timeout", w.one("9007199254740993", "30.0")), w.pair("command", w.str())}
	switch w.one("args", "none", "array", "url") {
	case "url":
		members[1] = w.pair("url", w.url())
	case "args":
		members = append(members, w.pair("args", w.array(0)))
	case "array":
		members[1] = w.pair("command", w.array(1))
	}
	members = rapid.Permutation(members[rapid.IntRange(0, 1).Draw(w.T, "first"):]).Draw(w.T, "order")
	var text string
	switch shape := w.one("table", "dotted", "inline"); {
	case !w.toml:
		text = w.gap() + w.join("{", "}", []string{w.pair("s", `{`+Quote(name)+`:`+w.join("{", "}", members)+`}`), `"z":{"command":"z"}`})
	case shape == "table":
		text = "[s." + Quote(name) + "]\n" + strings.Join(members, w.one("\n", " # c\n\n  ")) + w.one("", "\n[[z]]\ncommand = 'z'")
	case shape == "dotted":
		key := "s . " + Quote(name) + "."
		text = key + strings.Join(members, "\n"+key)
	default:
		text = "[s]\n" + Quote(name) + " = " + w.join("{", "}", members)
	}
	return w.one("", document.BOM) + strings.ReplaceAll(text+w.one("", "\n"), "\n", w.one("\n", "\r\n"))
}

func TestWrapChangesNothingElseAndUndoIsTheIdentity(t *testing.T) {
	for _, format := range []document.Format{document.JSON, document.TOML} {
		draw := rapid.Custom(func(t *rapid.T) [3]string {
			w := writer{t, format == document.TOML}
			name := w.one("a", "a.b", "*", "0", `C:\Users\me`, "@this", "é #")
			return [3]string{w.config(name), name, rapid.String().Draw(t, "word")}
		})
		for seed := range 1000 {
			c := draw.Example(seed)
			doc, err := document.Parse(format, c[0])
			if err != nil {
				t.Fatalf("%v in:\n%s", err, c[0])
			}
			if doc.Root.Get("s", c[1], "url") != nil {
				checkURLRoundTrip(t, doc, c[1])
			} else {
				checkRoundTrip(t, doc, c[1], c[2])
			}
		}
	}
}

func fuzz(f *testing.F, format document.Format, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := document.Parse(format, text)
		if err != nil || strings.ToValidUTF8(text, "") != text || strings.Contains(strings.ToLower(text), `\ud`) {
			return
		}
		for _, entry := range doc.Root.Get("s").Members() {
			if entry.Argv() != nil && doc.Root.Repeated() == nil && doc.Root.Get("s").Is(document.Table) && doc.Root.Get("s").Repeated() == nil && entry.Repeated() == nil {
				checkRoundTrip(t, doc, entry.Key, "word")
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	fuzz(f, document.JSON, `{"s":{"a":{"command":"x","args":["y",/**/"z",]},"b":{"command":["x"]}}}`, "{\"s\":{\"a\":{\n\"command\":\"x\" // c\n}}}")
}

func FuzzTOML(f *testing.F) {
	fuzz(f, document.TOML, "[s.a]\ncommand = 'x' # c\n[s.b]\ncommand=\"x\"\nargs=[\n'y', # c\n]", "s={a.command='x',b={command='y',args=[]}}\n[[t]]\n[t.u]")
}
