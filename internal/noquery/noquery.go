// Package noquery keeps Bubble Tea, which huh stands on, from asking the terminal for
// its colours while packages initialise. A terminal that does not answer would stall
// every command for five seconds, and the question swallows what was typed ahead.
//
// A dumb terminal is not asked. Go initialises packages in the order of their paths as
// their imports allow, so this one, which imports only os, comes before os/signal and
// therefore before Bubble Tea.
package noquery

import "os"

var term, wasSet = hide()

func hide() (string, bool) {
	value, set := os.LookupEnv("TERM")
	_ = os.Setenv("TERM", "dumb")
	return value, set
}

// Restore puts TERM back. It must come first in main.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
