package process

import (
	"strings"

	"lazymcp/internal/environ"
)

// Getenv returns a variable of the command's environment.
func (c Command) Getenv(name string) (value string, ok bool) { return environ.Lookup(c.Env, name) }

// environ is the command's environment with each name once. The last value wins, so
// that a caller can override by appending.
func (c Command) environ() []string {
	env := make([]string, 0, len(c.Env))
	places := make(map[string]int, len(c.Env))
	for _, entry := range c.Env {
		if entry == "" {
			continue
		}
		rest, _, _ := strings.Cut(entry[1:], "=") // on Windows a name may begin with "="
		name := environ.Fold(entry[:1+len(rest)])
		if i, seen := places[name]; seen {
			env[i] = entry
			continue
		}
		places[name] = len(env)
		env = append(env, entry)
	}
	return env
}

// splitEnviron reads entries that each end in a zero, up to the first empty one.
func splitEnviron(block string) []string {
	block, _, _ = strings.Cut(block, "\x00\x00")
	return strings.FieldsFunc(block, func(r rune) bool { return r == 0 })
}
