package jsonrpc

import "strings"

// Gathering collects the answers to a batch whose members are handled one by one.
type Gathering struct {
	waiting int
	answers []string
}

// Expect holds the batch open until a matching Settle.
func (g *Gathering) Expect() { g.waiting++ }

// Add keeps a copy of an answer.
func (g *Gathering) Add(line string) {
	g.answers = append(g.answers, strings.Clone(strings.TrimSpace(line)))
}

// Settle undoes one Expect. After the last, it returns the line that answers the batch, if any member was answered.
func (g *Gathering) Settle() string {
	if g.waiting--; g.waiting > 0 || len(g.answers) == 0 {
		return ""
	}
	return "[" + strings.Join(g.answers, ",") + "]\n"
}

// Unbatch calls receive for a message, or for each member of a batch along with its Gathering.
// It returns what Settle does, for a batch that has been answered by then.
func Unbatch(m Message, receive func(Message, *Gathering)) string {
	if m.Kind != Batch {
		receive(m, nil)
		return ""
	}
	g := &Gathering{waiting: 1}
	for _, member := range m.Members() {
		receive(member, g)
	}
	return g.Settle()
}
