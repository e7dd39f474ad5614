package daemon

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
)

// A field that is added to the Spec fails here, until it is either sent or listed as the session's own.
func TestJoinRequestCarriesTheLaunch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := rapid.Make[wrapper.Spec]().Draw(t, "spec")
		client := rapid.Make[catalog.Client]()
		start := wrapper.Start{Probe: client.Draw(t, "probe"), Client: client.Draw(t, "client")}
		key, umask := rapid.String().Draw(t, "key"), rapid.IntRange(0, 0o777).Draw(t, "umask")

		line := joining{key, umask, spec, start}.line()
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %s", line)
		}
		got := parseJoining(line)
		for _, own := range []string{
			"Policy", "AnyDir", "URL", "SSE", "Headers", "LocalPort", "IdleTimeout", "StartupTimeout", "CallTimeout",
			"IgnoreEnv", "Strict", "DisableCache", "ProtocolVersion",
		} {
			reflect.ValueOf(&spec).Elem().FieldByName(own).SetZero()
		}
		if want := (joining{key, umask, spec, start}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
