package rewriter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lazymcp/internal/secret"
	"lazymcp/scanner"
	"lazymcp/service"
	"lazymcp/wrapper/usage"
)

// Status is how things stand, with secrets masked.
type Status struct {
	Version  int               `json:"version"`
	Runtime  string            `json:"runtime"`
	Programs service.Condition `json:"programs"`
	Service  service.Status    `json:"service"`
	Entries  []EntryStatus     `json:"entries"` // in the order of the plan's items
	Memory   uint64            `json:"memory_bytes"`
	Problems []Problem         `json:"problems"`
}

// EntryStatus is how one entry stands.
type EntryStatus struct {
	Client  string   `json:"client"`
	File    string   `json:"file"`
	Project string   `json:"project,omitempty"`
	Name    string   `json:"name"`
	Wrapped bool     `json:"wrapped"`
	Policy  string   `json:"policy"`
	Reason  string   `json:"reason"`
	Command []string `json:"command,omitempty"` // the server's own
	URL     string   `json:"url,omitempty"`
	// Memory and StartMillis are what the server cost when the runtime last started it.
	Memory      uint64 `json:"memory_bytes,omitempty"`
	StartMillis int64  `json:"start_ms,omitempty"`
}

// Problem is something wrong, and the command that fixes it if there is one.
type Problem struct {
	What string `json:"what"`
	Fix  string `json:"fix,omitempty"`
}

const updateCommand = "lazymcp setup update"

// Status describes the entries as they are. Its problems are what the plan, made for Update, would put right.
func (p *Plan) Status() Status {
	s := Status{Version: 1, Runtime: p.Programs.Path(service.Runtime), Programs: p.Programs.Check(), Entries: []EntryStatus{}, Problems: []Problem{}}
	for _, it := range p.Items() {
		e := EntryStatus{
			Client: it.File.Client.ID, File: it.File.Path, Project: it.Project, Name: it.Name, Wrapped: it.Wrapped(),
			Policy: string(it.Current()), Reason: it.Reason, Command: secret.Args(it.Server), URL: secret.URL(it.URL),
		}
		if it.Action() == Wrap {
			e.Reason = "not wrapped yet"
		}
		if it.Wrapped() && !it.Remote() {
			argv := p.Scan.Machine.ExpandAll(it.Entry, it.Server)
			cost, _ := usage.Measured(p.Programs.State, argv[0], argv[1:])
			e.Memory, e.StartMillis = cost.Memory, cost.Start.Milliseconds()
			// A project's own entries are in few sessions, and a disabled one is in none.
			if it.Project == "" && !it.Disabled() {
				s.Memory += cost.Memory
			}
		}
		s.Entries = append(s.Entries, e)
	}
	wrapped := slices.ContainsFunc(p.Items(), (*Item).Wrapped)
	switch {
	case wrapped && s.Programs == service.Missing:
		s.Problems = append(s.Problems, Problem{"the runtime is missing, so wrapped servers cannot start: " + s.Runtime, updateCommand})
	case (wrapped || p.Service.Installed()) && s.Programs == service.Outdated:
		s.Problems = append(s.Problems, Problem{"the installed programs are outdated: they differ from this lazymcp", updateCommand})
	}
	s.Service = p.Service.Status()
	s.Problems = append(s.Problems, p.serviceProblems(s.Service)...)
	s.Problems = append(s.Problems, p.entryProblems(wrapped)...)
	for _, file := range p.Files {
		if err := file.Failure(); err != nil {
			s.Problems = append(s.Problems, Problem{What: err.Error()})
		}
	}
	return s
}

func (p *Plan) entryProblems(anyWrapped bool) (problems []Problem) {
	var fresh []string
	bare := false
	// A file that cannot be written is a problem of its own, and no update would get past it.
	stuck := map[*scanner.File]bool{}
	for _, file := range p.Files {
		stuck[file.File] = file.Failure() != nil
	}
	for _, it := range p.Items() {
		bare = bare || it.Wrapped() && it.Entry.Prefix[0] == service.Runtime
		name := it.Label()
		if fault := cmp.Or(it.HalfEdited, p.Scan.Machine.Typo(it.Entry)); fault != "" {
			problems = append(problems, Problem{What: name + " in " + it.File.Path + ": " + fault})
		} else if it.inherits() {
			problems = append(problems, it.inherited())
		}
		switch {
		case it.Problem != "" && (stuck[it.File] || !it.File.Editable()):
			problems = append(problems, Problem{What: name + ": " + it.Problem})
		case it.Problem != "":
			problems = append(problems, Problem{name + ": " + it.Problem, updateCommand})
		case it.Action() == Wrap && !stuck[it.File]:
			fresh = append(fresh, name)
		}
	}
	if bare && !onPath() {
		problems = append(problems, Problem{What: notOnPath})
	}
	if len(fresh) > 0 {
		const named = 5
		what := "not wrapped yet: " + strings.Join(fresh[:min(len(fresh), named)], ", ")
		if len(fresh) > named {
			what += fmt.Sprintf(" and %d more", len(fresh)-named)
		}
		fix := "lazymcp setup"
		if anyWrapped {
			fix = updateCommand
		}
		problems = append(problems, Problem{what, fix})
	}
	return problems
}

const notOnPath = "a project's entries start lazymcp-run by name, and it is not on your PATH; add ~/.lazymcp/bin to PATH"
