package rewriter

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/scanner"
	"lazymcp/service"
	"lazymcp/wrapper"
)

// Direct stands in place of a policy for an entry that is not wrapped.
const Direct wrapper.Policy = "direct"

// ParsePolicy reads a policy's name, or "direct".
func ParsePolicy(name string) (wrapper.Policy, error) {
	if name == string(Direct) {
		return Direct, nil
	}
	return wrapper.ParsePolicy(name)
}

// Action is what happens to an entry.
type Action string

// The actions.
const (
	None   Action = ""
	Wrap   Action = "wrap"
	Rewrap Action = "change" // its policy, or the path of the runtime
	Unwrap Action = "unwrap"
)

// Item is an entry, and what it is to become.
type Item struct {
	*scanner.Entry
	Policy wrapper.Policy
	Reason string
	// Prefix is the wrapper's part of the command line or URL afterwards, or nil for direct.
	Prefix []string
	// Fixed says that the user has no choice to make.
	Fixed bool
	// Problem says what is wrong with the entry now. Applying an update puts it right.
	Problem string

	recipe   *configs.Recipe
	runtime  string
	recorded backup.EntryRecord
	choice   backup.Choice
	port     func() (int, error)
	noLogin  bool
}

// Action compares the entry as it is with what it is to become.
func (it *Item) Action() Action {
	switch {
	case slices.Equal(it.Entry.Prefix, it.Prefix):
		return None
	case it.Prefix == nil:
		return Unwrap
	case it.Wrapped():
		return Rewrap
	}
	return Wrap
}

// NewArgv returns the whole command line afterwards.
func (it *Item) NewArgv() []string { return slices.Concat(it.Prefix, it.Server) }

// Current returns the policy that the entry has now.
func (it *Item) Current() wrapper.Policy {
	if !it.Wrapped() {
		return Direct
	}
	if at := policyAt(it.Entry.Prefix); at > 0 {
		word := it.Entry.Prefix[at]
		return wrapper.Policy(word[strings.IndexByte(word, '=')+1:])
	}
	return wrapper.Keep
}

// Suggested returns the policy that the entry gets if it is wrapped and nobody names one.
func (it *Item) Suggested() wrapper.Policy {
	if it.Wrapped() {
		return it.Current()
	}
	if policy, err := wrapper.ParsePolicy(it.recorded.Policy); err == nil {
		return policy
	}
	if policy := it.byRecipe(); policy != Direct {
		return policy
	}
	return wrapper.Keep
}

func (it *Item) byRecipe() wrapper.Policy {
	if it.recipe == nil {
		return wrapper.Keep
	}
	return wrapper.Policy(it.recipe.Policy)
}

// Choose gives the entry a policy, or leaves it direct, by the user's wish.
func (it *Item) Choose(policy wrapper.Policy) {
	switch {
	case it.Fixed:
	case policy == Direct:
		it.direct("left direct by your choice", backup.Skipped)
	case it.Remote():
		it.serve()
	default:
		it.wrap(policy)
	}
}

func (it *Item) direct(reason string, choice backup.Choice) {
	it.Policy, it.Prefix, it.Reason, it.choice = Direct, nil, reason, choice
}

// wrap keeps every flag that a wrapped entry already has.
func (it *Item) wrap(policy wrapper.Policy) {
	it.Policy, it.choice = policy, backup.Wrapped
	switch {
	case policy != it.byRecipe():
		it.Reason = "your choice"
	case it.recipe == nil:
		it.Reason = "unknown; may hold state"
	default:
		it.Reason = it.recipe.Reason
	}
	if !it.Wrapped() {
		it.Prefix = []string{it.runtime, "--name", it.Name, "--policy", string(policy)}
		if it.recipe != nil && it.recipe.AnyDir && it.Cwd() == "" {
			it.Prefix = append(it.Prefix, "--any-dir")
		}
		it.Prefix = append(it.Prefix, "--")
		return
	}
	it.Prefix = slices.Clone(it.Entry.Prefix)
	it.Prefix[0] = it.runtime
	if at := policyAt(it.Prefix); at > 0 {
		it.Prefix[at] = strings.TrimSuffix(it.Prefix[at], string(it.Current())) + string(policy)
	} else if policy != wrapper.Keep {
		it.Prefix = slices.Insert(it.Prefix, len(it.Prefix)-1, "--policy", string(policy))
	}
}

// policyAt returns the index of the word that ends with the policy, or 0.
func policyAt(prefix []string) (at int) {
	for i := 1; i < len(prefix)-1; i++ {
		switch flag, _, joined := strings.Cut(strings.TrimLeft(prefix[i], "-"), "="); {
		case !strings.HasPrefix(prefix[i], "-"):
		case flag == "policy" && joined:
			at = i
		case flag == "policy" && i+2 < len(prefix):
			at = i + 1
		case flag == "name" && !joined:
			i++
		}
	}
	return at
}

func (p *Plan) decide(e *scanner.Entry, file *backup.FileRecord) *Item {
	it := &Item{Entry: e, recipe: e.Recipe(), runtime: p.Programs.Path(service.Runtime)}
	if e.File.Location.Scope == configs.Project {
		it.runtime = service.Runtime // the file travels to other machines
	}
	if file != nil {
		it.recorded = file.Entries[e.Key()]
	}
	r := p.Request
	named := r.Names(e)
	covered := named || len(r.Only) == 0
	switch {
	case e.Remote():
		p.decideRemote(it, named, covered)
	case e.Wrapped():
		p.decideWrapped(it, covered)
	default:
		p.decideDirect(it, named, covered, file != nil && file.Passed)
	}
	for _, name := range []string{e.Name, e.File.Client.ID + ":" + e.Name} {
		if policy, ok := r.Policies[name]; ok && (policy == Direct || !e.Remote()) {
			it.Choose(policy)
		}
	}
	if names(r.Skip, e) {
		it.Choose(Direct)
	}
	return it
}

func (p *Plan) decideWrapped(it *Item, covered bool) {
	written := it.Entry.Prefix[0]
	path := p.Scan.Machine.Expand(it.Entry, written)
	_, err := exec.LookPath(path)
	// A runtime that someone put elsewhere on purpose stays; one from another machine's home does not.
	if lost := err != nil && path != it.runtime && filepath.Base(path) != path; lost && it.File.Editable() {
		it.Problem = "it starts " + path + ", which is not there"
	}
	if it.Problem == "" || !covered {
		it.runtime = written
	}
	it.wrap(it.Current())
	switch {
	case !it.File.Editable():
		it.Fixed = true
	case p.Request.Mode == Uninstall && covered && len(p.Request.Only) > 0:
		it.direct("", backup.Skipped)
	case p.Request.Mode == Uninstall && covered:
		it.direct("", "")
	case it.Rule != "":
		if it.Fixed, it.Problem = true, it.Rule; covered {
			it.direct(it.Rule, "")
		}
	}
}

func (p *Plan) decideDirect(it *Item, named, covered, filePassed bool) {
	mode, last := p.Request.Mode, it.recorded.Choice
	obstacle := cmp.Or(it.Rule, it.Obstacle, p.runtimeObstacle(it))
	switch {
	case obstacle != "":
		it.Fixed = true
		if it.direct(obstacle, last); last == backup.Wrapped {
			it.choice = ""
		}
	case mode == Uninstall && named:
		it.direct("", backup.Skipped)
	case mode == Uninstall:
		it.direct("", last)
	case it.byRecipe() == Direct && last != backup.Wrapped:
		it.Fixed = true
		it.direct(it.recipe.Reason, last)
	case last == backup.Skipped && !named:
		it.direct("left direct by your choice; `lazymcp setup --only NAME` wraps it", last)
	case !covered:
		it.direct("not named by --only", cmp.Or(last, backup.Passed))
	case mode == Update && (last == backup.Passed || filePassed):
		it.direct("left out by you; `lazymcp setup` offers it again", last)
	default:
		it.wrap(it.Suggested())
		if last == backup.Wrapped {
			it.Problem = it.reverted()
		}
	}
}

func (it *Item) reverted() string {
	return "it was wrapped, but " + it.File.Client.Name + " or an edit has made it direct again"
}

// runtimeObstacle says why the client would misread what wrapping adds.
func (p *Plan) runtimeObstacle(it *Item) string {
	client := it.File.Client
	switch {
	case client.SplitsCommand && strings.Contains(it.runtime, " "):
		return client.Name + " may split the path of " + service.Runtime + " at its space"
	case p.Scan.Machine.Expand(it.Entry, it.runtime) != it.runtime:
		return client.Name + " would take part of the path of " + service.Runtime + " for a placeholder"
	case it.Name == "":
		return "it has no name"
	}
	return ""
}
