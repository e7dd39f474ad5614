package scanner

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"lazymcp/configs"
	"lazymcp/internal/secret"
)

// Recipe returns what is known about the entry's server, or nil. It goes by the command line,
// never by the entry's name. Each doubt falls on the safe side: a direct recipe matches any
// word, and the others only what is surely run.
func (e *Entry) Recipe() *configs.Recipe {
	run := identify(e.Server)
	words := strings.FieldsFunc(strings.Join(e.Server, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"';&|()", r) })
	for _, recipe := range configs.Recipes() {
		for _, match := range recipe.Match {
			id, further, _ := strings.Cut(match, " ")
			found, args := id == run.id && run.atLeast(recipe.Since), run.args
			if recipe.Policy == "direct" {
				found, args = found || run.mentions(words, id), words
			}
			if found && (recipe.Env == "" || slices.Contains(slices.Concat(e.Env(), words), recipe.Env)) &&
				!slices.ContainsFunc(strings.Fields(further), func(word string) bool { return !slices.Contains(args, word) }) {
				return recipe
			}
		}
	}
	return nil
}

// Identity tells the entry's server from another, and outlasts a new version or key.
func (e *Entry) Identity() []string {
	if u, err := url.Parse(e.URL); e.Remote() && err == nil {
		return []string{u.Host}
	}
	if run := identify(e.Server); run.id != "" {
		return append([]string{run.id}, secret.Args(run.args)...)
	}
	return secret.Args(e.Server)
}

// mentions says whether any word of a command line, such as one inside a shell's, may start what id names.
func (l launch) mentions(words []string, id string) bool {
	kind, name, _ := strings.Cut(id, ":")
	if kind != "command" {
		return slices.ContainsFunc(words, func(word string) bool {
			word = strings.ReplaceAll(strings.TrimPrefix(word, "--package="), `\`, "/")
			return withoutVersion(word, "@") == name || strings.Contains(word, "node_modules/"+name+"/")
		})
	}
	previous := ""
	for _, word := range words {
		// A flag's value, or a folder that a package is given, only happens to have the name.
		given := len(previous) > 2 && strings.HasPrefix(previous, "--") ||
			l.id != "" && !strings.HasPrefix(l.id, "command:") && strings.ContainsAny(word, `/\`)
		if previous = word; !given && program(word) == name {
			return true
		}
	}
	return false
}

// atLeast says whether the version is the latest, or surely no older than first.
func (l launch) atLeast(first string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(strings.TrimLeft(version, "@=^~v"), ".") {
			number, _ := strconv.Atoi(part)
			parts = append(parts, number)
		}
		return parts
	}
	return first == "" || l.version == "" || l.version == "@latest" || slices.Compare(numbers(l.version), numbers(first)) >= 0
}
