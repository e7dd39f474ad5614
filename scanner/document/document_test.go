package document

import (
	"fmt"
	"strings"
	"testing"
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
