//go:build linux

package main

import (
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lazymcp/internal/testkit"
)

func TestAFailingPeerDoesNotStopTheRest(t *testing.T) {
	testkit.Program(t, "internal/bench/bench-server")
	bin := programs(filepath.Dir(testkit.Program(t, "internal/bench/bench-relay")))
	var out strings.Builder
	err := run(t.Context(), bin, []string{
		"-rounds", "1", "-measures", "call", "-subjects", "broken,relay,nice",
		"-peer", "broken=sh {home}/missing.sh", "-peer", "nice=nice {server}",
	}, &out)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`broken +fails .*missing\.sh`, `relay +[\d.]+ µs .* 1\.00 ×`, `nice +[\d.]+ µs`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("want %s in:\n%s", want, &out)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		value, base float64
		target      target
		want        string
	}{
		{42, 40, times(1.1), "1.05 × meets ≤ 1.1 ×"},
		{46, 40, times(1.1), "1.15 × MISSES ≤ 1.1 ×"},
		{30, 1200, lessBy(38), "1/40.0 meets ≤ 1/38"},
		{40, 1200, lessBy(38), "1/30.0 MISSES ≤ 1/38"},
		{5.5, 2, plus(3), "+3.50 MISSES ≤ +3"},
		{0, math.NaN(), atMost(0), "meets ≤ 0"},
		{1, math.NaN(), times(2), "no base to judge by"},
	} {
		if got := strings.Join(strings.Fields(compare(c.value, c.base, c.target)), " "); got != c.want {
			t.Errorf("%v against %v: got %q, want %q", c.value, c.base, got, c.want)
		}
	}
}
