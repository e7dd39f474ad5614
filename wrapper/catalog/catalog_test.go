package catalog_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lazymcp/internal/testkit"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

func TestStoredCatalogComesBackWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.Map(rapid.String(), func(text string) string { return `{ "a":` + jsonrpc.Quote(text) + `}` })
		want := &catalog.Catalog{
			Recorded: time.Unix(rapid.Int64Range(0, 1<<40).Draw(t, "time"), 0), Old: rapid.Bool().Draw(t, "old"),
			Habits: catalog.Habits{Roots: true, Changes: 2, Delay: time.Second, Doubtful: rapid.Bool().Draw(t, "doubtful")},
			Answers: map[string]catalog.Answer{
				jsonrpc.Discover:  {Error: raw.Draw(t, "error")},
				jsonrpc.ListTools: {Pages: rapid.SliceOfN(raw, 1, 4).Draw(t, "pages")},
			},
		}
		data := want.Encode(catalog.Facets{rapid.String().Draw(t, "facet"): "hash"})
		if got, _, err := catalog.Decode(slices.Clone(data)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		if _, _, err := catalog.Decode(slices.Clone(data[:at])); err == nil {
			t.Fatal("a catalog that was cut short was accepted")
		}
		data[at] ^= 1
		if _, _, err := catalog.Decode(data); err == nil {
			t.Fatal("an altered catalog was accepted")
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add((&catalog.Catalog{Answers: map[string]catalog.Answer{jsonrpc.ListTools: {Pages: []string{"{}"}}}}).Encode(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, _, err := catalog.Decode(data); err == nil {
			for method, answer := range c.Answers {
				if answer.Error == "" && len(answer.Pages) == 0 {
					t.Fatalf("%s has no answer", method)
				}
			}
		}
	})
}

func TestVariablesThatChooseOrAuthoriseAlwaysCount(t *testing.T) {
	for _, name := range []string{
		"SSH_AUTH_SOCK", "DISPLAY", "VIRTUAL_ENV", "AWS_PROFILE", "KUBECONFIG", "HOME", "LANG", "TZ", "NODE_OPTIONS",
		"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "WARP_API_KEY",
	} {
		testkit.Equal(t, len(catalog.Environment([]string{name + "=x"}, nil)), 1)
	}
}

func TestKeyKeepsItsPartsApart(t *testing.T) {
	const salt = catalog.Salt("salt")
	testkit.Equal(t, salt.Hash("ab", "c") == salt.Hash("a", "bc"), false)
	testkit.Equal(t, salt.Hash("a") == catalog.Salt("other").Hash("a"), false)
}
