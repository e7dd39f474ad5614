package testkit

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should happen.
const Patience = 60 * time.Second

// Eventually waits until a condition holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Equal ends the test unless got is want.
func Equal[T comparable](tb testing.TB, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("got %.2000s, want %.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Contains ends the test unless got holds all of wants.
func Contains(tb testing.TB, got string, wants ...string) {
	tb.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			tb.Fatalf("want %q in:\n%s", want, got)
		}
	}
}

// Lacks ends the test if got holds unwanted.
func Lacks(tb testing.TB, got, unwanted string) {
	tb.Helper()
	if strings.Contains(got, unwanted) {
		tb.Fatalf("%q is in:\n%s", unwanted, got)
	}
}
