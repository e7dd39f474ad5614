package rewriter

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"lazymcp/configs"
	"lazymcp/scanner"
)

// Purgeable says which entry would still need lazymcp's own files after the plan.
func (p *Plan) Purgeable() error {
	unwrapped := map[*scanner.Entry]bool{}
	for _, it := range p.Changes() {
		unwrapped[it.Entry] = it.Prefix == nil
	}
	mentions := func(text string) bool { return strings.Contains(text, ".lazymcp") }
	for _, file := range p.Scan.Files {
		if file.Err != nil {
			if text, _, _ := scanner.ReadText(file.Path); file.Editable() && file.Location.Scope != configs.Unused || mentions(text) {
				return fmt.Errorf("nothing was purged: %s cannot be read (%w), and may still point at %s; mend or remove it first", file.Path, file.Err, p.Programs.State)
			}
		}
		for _, e := range file.Entries {
			argv := e.Argv()
			if unwrapped[e] {
				argv = e.Server
			}
			if slices.ContainsFunc(argv, mentions) || e.Wrapped() && !unwrapped[e] && file.Editable() {
				return fmt.Errorf("nothing was purged: %s in %s still points at %s; unwrap or remove it first", e.Key(), file.Path, p.Programs.State)
			}
		}
	}
	return nil
}

// Purge removes everything that lazymcp stores, unless a new scan finds an entry that needs it.
func (p *Plan) Purge() error {
	now, err := p.rescan()
	if err != nil {
		return err
	}
	now.Files = nil // nothing more will be unwrapped
	if err := now.Purgeable(); err != nil {
		return err
	}
	if p.Service.Installed() {
		if err := p.Service.Uninstall(); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(string(p.Programs.State)); err != nil {
		return fmt.Errorf("%w; quit the clients, whose sessions may still use it, and run this again", err)
	}
	return nil
}
