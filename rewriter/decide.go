package rewriter

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"strings"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/scanner"
	"lazymcp/service"
)

func (p *Plan) decide(e *scanner.Entry, record *backup.Record) *Item {
	it := &Item{Entry: e, recipe: e.Recipe(), runtime: p.Programs.Path(service.Runtime)}
	if e.File.Location.Scope == configs.Project {
		it.runtime = service.Runtime // the file travels to other machines
	}
	it.recorded, it.replaced = recall(record, e)
	r, file := p.Request, record.Files[e.File.Path]
	named, covered := r.Names(e), r.reaches(e)
	switch {
	case e.Remote():
		p.decideRemote(it, named, covered)
	case e.Wrapped():
		p.decideWrapped(it, covered)
	default:
		p.decideDirect(it, named, covered, file != nil && file.Passed)
	}
	if policy, ok := r.policyFor(e); ok && (policy == Direct || !e.Remote()) {
		it.Choose(policy)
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
	p.unwrapIfDue(it, it.Rule, covered)
}

// unwrapIfDue decides what wrapped commands and URLs have in common. It returns false if the entry stays open to choice.
func (p *Plan) unwrapIfDue(it *Item, obstacle string, covered bool) bool {
	switch {
	case !it.File.Editable():
		it.Fixed = true
	case p.Request.Mode == Uninstall && covered && len(p.Request.Only) > 0:
		it.direct("", backup.Skipped)
	case p.Request.Mode == Uninstall && covered:
		it.direct("", "")
	case obstacle != "":
		if it.Fixed, it.Problem = true, obstacle; covered {
			it.direct(obstacle, "")
		}
	case !it.File.Wrappable():
		it.Fixed = true
	default:
		return false
	}
	return true
}

// leaveIfDue decides what direct commands and URLs have in common. It returns false if the entry may be wrapped.
func (p *Plan) leaveIfDue(it *Item, obstacle string, named bool) bool {
	switch last := it.recorded.Choice; {
	case obstacle != "":
		it.Fixed = true
		if it.direct(obstacle, last); last == backup.Wrapped {
			it.choice = ""
		}
	case p.Request.Mode == Uninstall && named:
		it.direct("", backup.Skipped)
	case p.Request.Mode == Uninstall:
		it.direct("", last)
	case last == backup.Skipped && !named:
		flags := it.scopeFlag()
		if it.Remote() {
			flags += "--remote "
		}
		it.direct("left direct by your choice; `lazymcp setup "+flags+"--only "+shellWord(it.Name)+"` wraps it", last)
	default:
		return false
	}
	return true
}

func (p *Plan) decideDirect(it *Item, named, covered, filePassed bool) {
	obstacle := cmp.Or(it.HalfEdited, it.Rule, it.Obstacle, p.runtimeObstacle(it))
	if it.byRecipe() == Direct {
		obstacle = cmp.Or(obstacle, it.recipe.Reason)
	}
	switch last := it.recorded.Choice; {
	case p.leaveIfDue(it, obstacle, named):
	case !covered:
		it.direct("not named by --only", cmp.Or(last, backup.Passed))
	case p.Request.Mode == Update && (last == backup.Passed || filePassed):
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
