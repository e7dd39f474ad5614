package document

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

func TestErrorsNameTheLineAndCause(t *testing.T) {
	deep := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{JSON, "{\n// c\n\"a\": 1\n\"b\": 2}", "line 4: invalid character"},
		{JSON, "{\n\"a\": {", "line 2: unexpected end"},
		{JSON, "{} /* open", "line 1"},
		{JSON, "{\"a\": [ /* , */ ],\n\"b\": [,]}", "line 2: invalid character ','"},
		{JSON, "{\n“a”: 1}", "line 2: unexpected character U+201C"},
		{TOML, "\na =\u00a01", "line 2: unexpected character U+00A0"},
		{JSON, "{}{}", "after top-level value"},
		{JSON, "[]", "does not hold a JSON object"},
		{JSON, "\xff\xfe{\x00", "UTF-16"},
		{JSON, `{"a":` + deep + "}", "1000 levels"},
		{JSON, "// \"\n" + strings.Repeat("[", 1<<20), "1000 levels"},
		{TOML, "a = " + deep, "1000 levels"},
		{TOML, "[" + strings.Repeat("a.", MaxDepth) + "a]", "1000 levels"},
		{TOML, "a = 1\nb = \n", "line 2"},
		{TOML, "[s.a]\n[s.\"a\"]\n", "line 2"},
		{TOML, "a = 1\na = 2\n", "line 2"},
	} {
		if _, err := Parse(c.format, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAnEmptyFileHasNoMembers(t *testing.T) {
	for _, format := range []Format{JSON, TOML} {
		for _, text := range []string{"", BOM, " \r\n"} {
			if doc, err := Parse(format, text); err != nil || doc.Root.Members() != nil {
				t.Errorf("%s %q: %v", format, text, err)
			}
		}
	}
}

func TestDiffComparesValuesNotLayout(t *testing.T) {
	before, _ := Parse(TOML, "a.same = ['x']\na.gone = 1\nlist = [{k = 1}]\ntext = '1'")
	after, _ := Parse(TOML, "text = 1\n[[list]]\nk = 2\n[a] # c\nsame = [\"x\"]\nnew = 1")
	var got []string
	for _, d := range Diff(before, after) {
		got = append(got, fmt.Sprint(d.Path, d.Old != nil, d.New != nil))
	}
	if want := "[a gone] true false|[a new] false true|[list] true true|[text] true true"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func acceptsAsTheDecoderDoes(t *testing.T, text string) {
	_, got := Parse(TOML, text)
	if want := toml.Unmarshal([]byte(strings.TrimPrefix(text, BOM)), &map[string]any{}); (got == nil) != (want == nil) && !errors.Is(got, errTooDeep) {
		t.Fatalf("got %v, want %v, for:\n%s", got, want, text)
	}
}

func TestTOMLKeysAreDefinedOnce(t *testing.T) {
	key := rapid.SampledFrom([]string{"a", "b", "a.a", "a.b", "b.a", "a.b.a", "a.a.b"})
	shape := rapid.SampledFrom([]string{"[K]", "[[K]]", "K = 1", "K = {}", "K = [{}]", "b = { K = 1, a.b = 2 }"})
	lines := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return strings.Replace(shape.Draw(t, "shape"), "K", key.Draw(t, "key"), 1)
	}), 2, 5)
	for seed := range 5000 {
		acceptsAsTheDecoderDoes(t, strings.Join(lines.Example(seed), "\n"))
	}
}

func FuzzTOML(f *testing.F) {
	f.Add("a.b = 1_0\n[c]\nd = [1979-05-27T07:32:00Z, 1e3, {e = 0x1f}]\n[[c.f]]\n[c.f.g]")
	f.Add("a = 2027-13-01")
	f.Add("a = 99999999999999999999")
	f.Fuzz(acceptsAsTheDecoderDoes)
}
