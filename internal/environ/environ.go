// Package environ reads and changes environments that are given as NAME=value pairs.
package environ

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Fold returns the form in which a name is compared: Windows ignores case.
func Fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Same reports whether two names are one variable's.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Lookup finds a variable. Of several pairs with its name, the last counts.
func Lookup(env []string, name string) (value string, set bool) {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); Same(key, name) {
			return value, true
		}
	}
	return "", false
}

// Set returns a copy of an environment with some variables set.
func Set(env []string, values map[string]string) []string {
	env = slices.Clone(env)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = slices.DeleteFunc(env, func(pair string) bool {
			have, _, _ := strings.Cut(pair, "=")
			return Same(have, name)
		})
		env = append(env, name+"="+values[name])
	}
	return env
}
