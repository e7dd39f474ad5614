package settings_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"

	"lazymcp/internal/settings"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = `{"a":"// é, ] /* \" */","b":[1]}`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		"\ufeff" + clean, string(wide),
		"// first\r\n{ /* a\nb */ \"a\": \"// é, ] /* \\\" */\", \"b\": [1, /* x */ ], // last\r\n}// end",
	} {
		object, err := settings.Parse([]byte(text))
		testkit.Equal(t, err, nil)
		testkit.Equal(t, jsonrpc.Equal(object.Raw, clean), true)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "line 1",
		"{\n/* a\nb */\n\"a\" 1}": "line 4",
		`{"a":[,]}`:               "line 1",
		`{} /* open`:              "line 1",
		"[]":                      "one JSON object",
		strings.Repeat("[", 1001): "1,000 levels",
	} {
		_, err := settings.Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

// Whatever is accepted is JSON, and a file that is JSON already is not changed.
func FuzzParse(f *testing.F) {
	f.Add("{\"a\":[1,],// c\n\"b\":\"\\\\\"/**/}")
	f.Fuzz(func(t *testing.T, text string) {
		object, err := settings.Parse([]byte(text))
		if err == nil && (!json.Valid([]byte(object.Raw)) || json.Valid([]byte(text)) && strings.TrimSpace(object.Raw) != strings.TrimSpace(text)) {
			t.Fatalf("%q was read as %q", text, object.Raw)
		}
	})
}
