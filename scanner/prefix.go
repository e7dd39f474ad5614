package scanner

import (
	"flag"
	"io"
	"slices"
	"strings"

	"lazymcp/wrapper"
)

// Runtime is the name of the program that wrapped entries start.
const Runtime = "lazymcp-run"

// prefixLength counts the words up to and with "--", if a server follows them.
func prefixLength(argv []string) int {
	for i := 1; i < len(argv)-1; i++ {
		switch argv[i] {
		case "--name": // its value may look like anything
			i++
		case "--":
			return i + 1
		}
	}
	return 0
}

// parseFlags reads the runtime's arguments as the runtime does.
func parseFlags(args []string) (*flag.FlagSet, error) {
	set := flag.NewFlagSet(Runtime, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	new(wrapper.Flags).Register(set)
	return set, set.Parse(args)
}

// readPrefix parts the wrapper's words from the server's, and finds an entry that has only half of them.
func (e *Entry) readPrefix(argv []string) {
	if e.Server = argv; len(argv) == 0 {
		return
	}
	n, runtime := prefixLength(argv), program(argv[0]) == Runtime
	named := slices.ContainsFunc(argv[:n], func(word string) bool {
		return strings.HasPrefix(word, "--name") || strings.HasPrefix(word, "--policy")
	})
	if !runtime && !named {
		return
	}
	set, err := parseFlags(argv[1:])
	whole := n > 0 && err == nil && set.NArg() == len(argv)-n
	switch {
	case !runtime && whole && set.NFlag() > 1:
		e.HalfEdited = "half edited: its args are still " + Runtime + "'s, but its command is not; delete args up to and with the word after `--`"
	case !runtime:
	case whole || named:
		e.Prefix, e.Server = argv[:n:n], argv[n:]
	case set.Lookup("config").Value.String() == "":
		e.HalfEdited = "half edited: its command is still " + Runtime + ", but its args are not; set command to the server's own"
	}
}

// Typo says why the runtime would refuse a wrapped entry's flags.
func (m Machine) Typo(e *Entry) string {
	if !e.Wrapped() || e.Remote() {
		return ""
	}
	switch set, err := parseFlags(m.ExpandAll(e, e.Prefix[1:])); {
	case err != nil:
		return Runtime + " refuses its args: " + err.Error()
	case set.NArg() > 0:
		return "its args have a stray word before `--`"
	}
	return ""
}
