package rewriter

import (
	"fmt"
	"slices"
	"strings"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/scanner"
	"lazymcp/wrapper"
)

// Direct stands in place of a policy for an entry that is not wrapped.
const Direct wrapper.Policy = "direct"

// ParsePolicy reads a policy's name, or "direct".
func ParsePolicy(name string) (wrapper.Policy, error) {
	if name == string(Direct) {
		return Direct, nil
	}
	policy, err := wrapper.ParsePolicy(name)
	if err != nil {
		return "", fmt.Errorf("unknown policy %q; use keep, idle, shared or direct", name)
	}
	return policy, nil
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

	recipe    *configs.Recipe
	runtime   string
	recorded  backup.EntryRecord
	replaced  bool // by another server, since the user last chose
	confirmed bool // by a choice for that other server
	choice    backup.Choice
	port      func() (int, error)
	noLogin   bool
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
	return it.byRecipe()
}

func (it *Item) byRecipe() wrapper.Policy {
	if it.recipe == nil {
		return wrapper.Keep
	}
	return wrapper.Policy(it.recipe.Policy)
}

func (it *Item) recipeReason() string {
	if it.recipe == nil {
		return "unknown; may hold state"
	}
	return it.recipe.Reason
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
		it.confirmed, it.replaced = it.replaced, false
	}
}

func (it *Item) direct(reason string, choice backup.Choice) {
	it.Policy, it.Prefix, it.Reason, it.choice = Direct, nil, reason, choice
}

// wrap keeps the flags that a wrapped entry already has, but a new policy settles --any-dir anew.
func (it *Item) wrap(policy wrapper.Policy) {
	it.Policy, it.choice = policy, backup.Wrapped
	if it.Reason = it.recipeReason(); policy != it.byRecipe() {
		it.Reason = "your choice"
	}
	if it.Prefix = slices.Clone(it.Entry.Prefix); !it.Wrapped() {
		it.Prefix = []string{"", "--name", it.Name, "--policy", string(policy), "--"}
	}
	it.Prefix[0] = it.runtime
	if policy == it.Current() {
		return
	}
	if at := policyAt(it.Prefix); at > 0 {
		it.Prefix[at] = it.Prefix[at][:strings.IndexByte(it.Prefix[at], '=')+1] + string(policy)
	} else {
		it.Prefix = slices.Insert(it.Prefix, len(it.Prefix)-1, "--policy", string(policy))
	}
	switch at, anyDir := slices.Index(it.Prefix, "--any-dir"), it.recipe != nil && it.recipe.AnyDir && it.Cwd() == ""; {
	case anyDir && at < 0:
		it.Prefix = slices.Insert(it.Prefix, len(it.Prefix)-1, "--any-dir")
	case !anyDir && at > 0 && it.Prefix[at-1] != "--name":
		it.Prefix = slices.Delete(it.Prefix, at, at+1)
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
