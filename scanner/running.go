package scanner

import (
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/internal/procs"
)

// Usage is what some running servers cost.
type Usage struct {
	Copies int
	Memory uint64
}

// Running finds the running copies of the entries' servers. Entries with one command
// line cannot be told apart, so each shows them all, and total counts them once.
func (m Machine) Running(table *procs.Table, entries []*Entry) (each map[*Entry]Usage, total Usage) {
	lines := map[*Entry]string{}
	signs := map[string]sign{}
	for _, e := range entries {
		if len(e.Server) > 0 {
			argv := m.ExpandAll(e, e.Server)
			s := newSign(argv)
			lines[e], signs[s.key()] = s.key(), s
		}
	}
	byLastWord := map[string][]sign{}
	for _, s := range signs {
		last := s.lastWord()
		byLastWord[last] = append(byLastWord[last], s)
	}
	match := func(argv []string) string {
		words := strings.Fields(strings.Join(argv, " "))
		if len(words) == 0 || program(argv[0]) == Runtime {
			return ""
		}
		for _, s := range byLastWord[program(words[len(words)-1])] {
			if s.matches(words) {
				return s.key()
			}
		}
		return ""
	}
	usage := map[string]Usage{}
	for _, pid := range table.Find(func(argv []string) bool { return match(argv) != "" }) {
		line, memory := match(table.Argv(pid)), table.Memory(pid)
		usage[line] = Usage{usage[line].Copies + 1, usage[line].Memory + memory}
		total = Usage{total.Copies + 1, total.Memory + memory}
	}
	each = map[*Entry]Usage{}
	for e, line := range lines {
		each[e] = usage[line]
	}
	return each, total
}

// sign is what is left of a command line in a process list, where npx has become
// "npm exec" without its flags, and a script has gained its interpreter.
type sign struct {
	programs []string
	tail     []string
}

func newSign(argv []string) sign {
	s := sign{programs: []string{program(argv[0])}, tail: strings.Fields(strings.Join(argv[1:], " "))}
	switch s.programs[0] {
	case "npx":
		s.programs = append(s.programs, "npm", "npx-cli.js")
		for len(s.tail) > 0 && strings.HasPrefix(s.tail[0], "-") {
			s.tail = s.tail[1:]
		}
	case "uvx":
		s.programs = append(s.programs, "uv")
	}
	return s
}

func (s sign) key() string { return s.programs[0] + " " + strings.Join(s.tail, " ") }

func (s sign) lastWord() string {
	if len(s.tail) == 0 {
		return s.programs[0]
	}
	return program(s.tail[len(s.tail)-1])
}

func (s sign) matches(words []string) bool {
	head := len(words) - len(s.tail)
	return head > 0 && slices.Equal(words[head:], s.tail) &&
		slices.ContainsFunc(words[:head], func(word string) bool { return slices.Contains(s.programs, program(word)) })
}

// Overwriting says whether a client is running that would overwrite edits to its file.
func Overwriting(table *procs.Table, client *configs.Client) bool {
	return len(client.Overwrites) > 0 && len(table.Find(func(argv []string) bool {
		return slices.ContainsFunc(client.Overwrites, func(part string) bool { return strings.Contains(argv[0], part) })
	})) > 0
}
