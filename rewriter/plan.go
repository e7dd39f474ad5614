// Package rewriter decides what to do with each entry, and does it. A preview, the form,
// status, update and uninstall all read one Plan, so they cannot disagree.
package rewriter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/scanner"
	"lazymcp/service"
	"lazymcp/wrapper"
	"lazymcp/wrapper/remote/port"
)

// Mode is what a plan is for. It is also the word that its snapshots are labelled with.
type Mode string

// The modes.
const (
	Setup     Mode = "setup"     // wrap what can be wrapped
	Update    Mode = "update"    // the same, but leave alone all that the user left out before
	Uninstall Mode = "uninstall" // unwrap
)

// Request is what the user asked for. A name is an entry's, or CLIENT:NAME.
type Request struct {
	Mode Mode
	// Configs and Projects, if there are any, are the only files that change.
	Configs, Projects []string
	Clients           []string
	Only, Skip        []string
	Policies          map[string]wrapper.Policy
	// Remote wraps remote entries too. Those in NoLogin need no login, though they show no credential.
	Remote  bool
	NoLogin []string
	// Service, if set, installs the user service.
	Service *service.Settings
	// OnlyRemote limits an uninstall to the service and the entries that need it.
	OnlyRemote bool
}

// RequestError is an error in what the user asked for.
type RequestError string

func (e RequestError) Error() string { return string(e) }

// Plan is what would happen to every entry.
type Plan struct {
	Request  Request
	Scan     *scanner.Result
	Programs service.Programs
	Service  service.Service
	// Files are those that the request covers.
	Files []*FilePlan
	// Waiting, if set, is told of a client's lock that holds up an edit.
	Waiting func(lock string)

	port func() (int, error) // for new remote entries
}

// FilePlan is the part of a plan for one file.
type FilePlan struct {
	*scanner.File
	Items []*Item
}

// NewPlan scans the machine and decides. It writes and starts nothing.
func NewPlan(m scanner.Machine, programs service.Programs, request Request) (*Plan, error) {
	record, err := backup.LoadRecord(programs.State)
	if err != nil {
		return nil, err
	}
	wanted := scanner.Request{Configs: request.Configs, Projects: request.Projects}
	for _, path := range slices.Sorted(maps.Keys(record.Files)) {
		// One that was never edited and is not wanted is read only while the usual paths lead to it.
		if file := record.Files[path]; file.Edited || !file.Passed && !file.Project {
			wanted.Known = append(wanted.Known, scanner.Known{Path: path, Client: file.Client, Project: file.Project})
		}
	}
	scan, err := scanner.Scan(m, wanted)
	if err != nil {
		return nil, err
	}
	p := &Plan{Request: request, Scan: scan, Programs: programs, Service: service.Service{Programs: programs}}
	p.port = sync.OnceValues(func() (int, error) { return port.Choose(programs.State) })
	for _, file := range scan.Files {
		if !request.covers(file) {
			continue
		}
		part := &FilePlan{File: file}
		for _, entry := range file.Entries {
			if entry.Remote() || !request.OnlyRemote {
				part.Items = append(part.Items, p.decide(entry, record))
			}
		}
		p.Files = append(p.Files, part)
	}
	if err := p.checkRequest(); err != nil {
		return nil, err
	}
	return p, nil
}

func (r Request) covers(file *scanner.File) bool {
	return (file.Named || len(r.Configs)+len(r.Projects) == 0) && (len(r.Clients) == 0 ||
		slices.ContainsFunc(file.Clients(), func(client *configs.Client) bool { return slices.Contains(r.Clients, client.ID) }))
}

// Looked lists the places that the request covers, whether or not they exist.
func (p *Plan) Looked() (paths []string) {
	for _, file := range slices.Concat(p.Scan.Looked, p.Scan.Files) {
		if p.Request.covers(file) {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r Request) reaches(e *scanner.Entry) bool { return len(r.Only) == 0 || r.Names(e) }

func (r Request) policyFor(e *scanner.Entry) (wrapper.Policy, bool) {
	policy := cmp.Or(r.Policies[e.File.Client.ID+":"+e.Name], r.Policies[e.Name])
	return policy, policy != ""
}

// Names says whether Only names an entry.
func (r Request) Names(e *scanner.Entry) bool { return names(r.Only, e) }

func names(list []string, e *scanner.Entry) bool {
	return slices.Contains(list, e.Name) || slices.Contains(list, e.File.Client.ID+":"+e.Name)
}

// checkRequest refuses a name that matches nothing, since a typing mistake would otherwise wrap the wrong servers.
func (p *Plan) checkRequest() error {
	r := p.Request
	for _, id := range r.Clients {
		if scanner.ClientByID(id) == nil {
			return RequestError(fmt.Sprintf("unknown client %q; use one of %s", id, strings.Join(ClientIDs(), ", ")))
		}
	}
	items := p.Items()
	for _, name := range slices.Concat(r.Only, r.Skip, r.NoLogin, slices.Sorted(maps.Keys(r.Policies))) {
		if slices.ContainsFunc(items, func(it *Item) bool { return names([]string{name}, it.Entry) }) {
			continue
		}
		if failures := p.Failures(); len(failures) > 0 {
			return fmt.Errorf("found no server named %q, but could not read %w", name, failures[0])
		}
		return RequestError(fmt.Sprintf("no server is named %q; `lazymcp setup status` lists them", name))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Policies)) {
		if why := refusal(items, name, r.Policies[name]); why != "" {
			return fmt.Errorf("nothing was changed, as %s cannot get the policy %s: %s", name, r.Policies[name], why)
		}
	}
	return nil
}

// refusal says why no entry of a name can take a policy.
func refusal(items []*Item, name string, policy wrapper.Policy) (why string) {
	for _, it := range items {
		switch {
		case !names([]string{name}, it.Entry):
		case it.Policy == policy:
			return ""
		case it.Fixed:
			why = cmp.Or(why, it.Rule, it.Obstacle, it.Reason)
		case it.Remote():
			why = cmp.Or(why, "it is remote, and has none to choose")
		default:
			return ""
		}
	}
	return why
}

// ClientIDs returns the values that Request.Clients may hold.
func ClientIDs() (ids []string) {
	for _, client := range configs.Clients() {
		if client.ID != configs.Other {
			ids = append(ids, client.ID)
		}
	}
	return ids
}

// Items returns the items of every file.
func (p *Plan) Items() (items []*Item) {
	for _, file := range p.Files {
		items = append(items, file.Items...)
	}
	return items
}

// Changes returns the items whose entries would be edited.
func (p *Plan) Changes() (items []*Item) {
	for _, file := range p.Files {
		items = append(items, file.Changes()...)
	}
	return items
}

// Changes returns the file's items whose entries would be edited.
func (f *FilePlan) Changes() []*Item {
	if f.Failure() != nil {
		return nil
	}
	return f.wanted()
}

func (f *FilePlan) wanted() []*Item {
	return slices.DeleteFunc(slices.Clone(f.Items), func(it *Item) bool { return it.Action() == None })
}

// Failure says why setup cannot do its job on the file. One that it would not write to anyway has none.
func (f *FilePlan) Failure() error {
	err := f.Err
	if !f.Editable() || f.Location.Scope == configs.Unused && err != nil {
		return nil
	}
	if err == nil && len(f.wanted()) > 0 {
		err = backup.Replaceable(f.Path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

// Failures returns those of every file.
func (p *Plan) Failures() (failures []error) {
	for _, file := range p.Files {
		if err := file.Failure(); err != nil {
			failures = append(failures, err)
		}
	}
	return append(failures, p.halfEdited()...)
}

// halfEdited names the entries that an uninstall cannot put right.
func (p *Plan) halfEdited() (failures []error) {
	for _, it := range p.Items() {
		if p.Request.Mode == Uninstall && it.HalfEdited != "" && p.Request.reaches(it.Entry) {
			failures = append(failures, fmt.Errorf("%s: %s is %s", it.File.Path, it.Key(), it.HalfEdited))
		}
	}
	return failures
}

// Installs says whether applying the plan would install or refresh the programs.
func (p *Plan) Installs() bool {
	if p.Request.Mode == Uninstall {
		return false
	}
	needed := slices.ContainsFunc(p.Items(), (*Item).Wrapped) || slices.ContainsFunc(p.Changes(), func(it *Item) bool { return it.Prefix != nil })
	return (needed || p.Service.Installed()) && p.Programs.Check() != service.Current
}

// Idle says whether applying the plan would do nothing.
func (p *Plan) Idle() bool {
	confirms := slices.ContainsFunc(p.Items(), func(it *Item) bool { return it.confirmed })
	return len(p.Changes())+len(p.Unregistered()) == 0 && !p.Installs() && !p.Remembers() && !confirms && p.Request.Service == nil && !p.RemovesService()
}

// Remembers says whether the plan holds a choice of the user's that is not on record yet.
func (p *Plan) Remembers() bool {
	return slices.ContainsFunc(p.Items(), func(it *Item) bool { return it.choice == backup.Skipped && it.recorded.Choice != backup.Skipped })
}
