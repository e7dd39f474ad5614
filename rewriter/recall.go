package rewriter

import (
	"fmt"
	"slices"

	"lazymcp/backup"
	"lazymcp/scanner"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
)

func serverHash(record *backup.Record, e *scanner.Entry) string {
	return catalog.Salt(record.Salt).Hash(e.Identity()...)
}

// recall returns what is on record for an entry. What the user allowed one server is not
// passed on to the next of that name; a wish to leave the name direct is, as that is safe.
func recall(record *backup.Record, e *scanner.Entry) (entry backup.EntryRecord, replaced bool) {
	if file := record.Files[e.File.Path]; file != nil {
		entry = file.Entries[e.Key()]
	}
	if entry.Server == "" || entry.Server == serverHash(record, e) {
		return entry, false
	}
	if entry.Choice == backup.Wrapped {
		entry.Choice = ""
	}
	return backup.EntryRecord{Choice: entry.Choice}, true
}

// inherits says whether a wrapped entry was edited to run a server whose recipe allows
// less than the entry's policy, and the user has not chosen one since.
func (it *Item) inherits() bool {
	order := []wrapper.Policy{Direct, wrapper.Keep, wrapper.Idle, wrapper.Shared}
	return it.replaced && it.Wrapped() && !it.Remote() && slices.Index(order, it.Policy) > slices.Index(order, it.byRecipe())
}

func (it *Item) inherited() Problem {
	name := it.File.Client.ID + ":" + it.Name
	flags := fmt.Sprintf("--only %s --policy %s", shellWord(name), shellWord(name+"="+string(it.byRecipe())))
	return Problem{
		What: fmt.Sprintf("%s: it was edited to run another server, which would get %s (%s), but its policy is still %s",
			it.Label(), it.byRecipe(), it.recipeReason(), it.Policy),
		Fix: "lazymcp setup " + it.scopeFlag() + flags,
	}
}
