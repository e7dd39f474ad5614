package rewriter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lazymcp/backup"
	"lazymcp/scanner"
	"lazymcp/service"
	"lazymcp/wrapper"
	"lazymcp/wrapper/daemon"
	"lazymcp/wrapper/remote/port"
)

const needsService = "remote, and a local port needs the user service; add --service"

// NewURL returns a remote entry's URL afterwards.
func (it *Item) NewURL() string { return strings.Join(it.Prefix, "") + it.URL }

// serve points a remote entry at a local port. It has no policy to choose.
func (it *Item) serve() {
	it.Prefix = it.Entry.Prefix
	if !it.Wrapped() {
		number, err := it.port()
		if err != nil {
			it.direct(err.Error(), it.recorded.Choice)
			return
		}
		it.Prefix = []string{port.LocalURL(number, "")}
	}
	it.Policy, it.choice, it.Reason = wrapper.Keep, backup.Wrapped, "remote, through "+it.Prefix[0]
}

func (p *Plan) decideRemote(it *Item, named, covered bool) {
	r, last := p.Request, it.recorded.Choice
	vouched := names(r.NoLogin, it.Entry)
	it.port, it.noLogin = p.port, vouched || it.recorded.NoLogin
	obstacle := cmp.Or(it.Rule, it.Obstacle)
	if obstacle == "" && it.MayLogIn() && !it.noLogin {
		obstacle = "remote, and the client may own its login (OAuth)"
		if r.Remote {
			obstacle += "; if it has none, add --no-login " + shellWord(it.Name)
		}
	}
	if it.Wrapped() {
		p.decideServed(it, obstacle, covered)
		return
	}
	switch {
	case p.leaveIfDue(it, cmp.Or(obstacle, p.Scan.Machine.NetworkObstacle()), named || vouched):
	case covered && r.Remote:
		it.serve()
	case covered && last == backup.Wrapped && p.Service.Installed():
		it.serve()
		it.Problem = it.reverted()
	default:
		it.direct("remote, so it uses no local memory; --remote wraps it", last)
	}
}

// decideServed decides on an entry that points at a local port.
func (p *Plan) decideServed(it *Item, obstacle string, covered bool) {
	it.serve()
	if it.Disabled() {
		obstacle = it.Rule
	}
	if !p.HasService() {
		obstacle = cmp.Or(obstacle, "its local port needs the user service, which is not installed")
	}
	if !p.unwrapIfDue(it, obstacle, covered) && !port.IsRegistered(p.Programs.State, it.WrittenURL()) {
		it.Problem = "its URL is not registered with the local port"
	}
}

// HasService says whether the service is installed, or will be.
func (p *Plan) HasService() bool { return p.Request.Service != nil || p.Service.Installed() }

// RequireService leaves remote entries direct unless the service will keep their port answering.
// It comes after every choice.
func (p *Plan) RequireService() {
	for _, it := range p.Items() {
		if it.Remote() && it.Action() == Wrap && !p.HasService() {
			it.direct(needsService, it.recorded.Choice)
		}
	}
}

// RemovesService says whether applying the plan would remove the service.
func (p *Plan) RemovesService() bool {
	r := p.Request
	return r.Mode == Uninstall && len(r.Only)+len(r.Clients)+len(r.Configs)+len(r.Projects) == 0 && p.Service.Installed()
}

// Unregistered returns the remote items whose port has yet to learn of them.
func (p *Plan) Unregistered() []*Item {
	return slices.DeleteFunc(p.Items(), func(it *Item) bool {
		return !it.Remote() || it.Prefix == nil || it.Fixed || it.Wrapped() && port.IsRegistered(p.Programs.State, it.NewURL())
	})
}

// installService comes before the edits, and its failure leaves only the remote entries direct.
func (p *Plan) installService(outcome *Outcome) {
	if p.Request.Service == nil {
		return
	}
	if outcome.Service = p.Service.Check(*p.Request.Service); outcome.Service == nil {
		outcome.Service = p.Service.Install(*p.Request.Service)
	}
	outcome.ServiceInstalled, p.Request.Service = outcome.Service == nil, nil
	p.RequireService()
}

// openPorts registers URLs before they are written, and leaves direct those that are not then served.
func (p *Plan) openPorts(outcome *Outcome) {
	items, dir := p.Unregistered(), p.Programs.State
	if len(items) == 0 {
		return
	}
	var err error
	for _, it := range items {
		err = errors.Join(err, port.Register(dir, it.Name, it.NewURL()))
	}
	// The daemon may be starting, or giving way to a new build.
	if err == nil {
		service.Await(func() bool {
			if err = daemon.RefreshPorts(daemon.Find(dir)); err == nil {
				err = port.Check(items[0].NewURL())
			}
			return err == nil || !p.Service.Supervised()
		})
	}
	for _, it := range items {
		if err != nil && !it.Wrapped() {
			outcome.Failures = append(outcome.Failures,
				fmt.Errorf("%s: the local port for %s does not answer: %w; see `lazymcp service status`", it.File.Path, it.Key(), err))
			it.direct("", it.recorded.Choice)
		}
	}
}

// closePorts comes after the edits. It keeps the URLs, and the service, that any file still needs.
func (p *Plan) closePorts(outcome *Outcome) {
	removes, dir := p.RemovesService(), p.Programs.State
	if !removes && !port.AnyRegistered(dir) {
		return
	}
	now, err := p.rescan()
	if err != nil {
		outcome.Service = errors.Join(outcome.Service, err)
		return
	}
	var inUse []string
	var user error
	for _, file := range now.Scan.Files {
		if file.Err != nil {
			if text, _, err := scanner.ReadText(file.Path); err != nil && file.Known || strings.Contains(text, "127.0.0.1:5") {
				if removes {
					outcome.Service = fmt.Errorf("the service stays, as %s cannot be read and may point at its port", file.Path)
				}
				return
			}
		}
		for _, e := range file.Entries {
			if e.Remote() && e.Wrapped() {
				if inUse = append(inUse, e.WrittenURL()); file.Editable() {
					user = fmt.Errorf("the service stays, as %s in %s still points at its port", e.Key(), file.Path)
				}
			}
		}
	}
	if port.KeepOnly(dir, inUse) {
		_ = daemon.RefreshPorts(daemon.Find(dir)) // one that is not running reads them when it starts
	}
	if removes {
		if outcome.Service = user; user == nil {
			outcome.Service = p.Service.Uninstall()
		}
		outcome.ServiceRemoved = outcome.Service == nil
	}
}

// rescan reads the files again, as they are after the plan.
func (p *Plan) rescan() (*Plan, error) {
	return NewPlan(p.Scan.Machine, p.Programs, Request{Mode: Uninstall, Configs: p.Request.Configs, Projects: p.Request.Projects})
}

// serviceProblems checks the service, and each port that an entry points at.
func (p *Plan) serviceProblems(status service.Status) (problems []Problem) {
	if status.Installed && !status.Running {
		problems = append(problems, Problem{"the service is installed, but its daemon is not running", "lazymcp service start"})
	}
	for _, it := range p.Items() {
		if it.Remote() && it.Wrapped() && it.Problem == "" {
			if err := port.Check(it.WrittenURL()); err != nil {
				problems = append(problems, Problem{What: it.Label() + ": " + err.Error()})
			}
		}
	}
	return problems
}
