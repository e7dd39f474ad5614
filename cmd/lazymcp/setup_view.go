package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"lazymcp/backup"
	"lazymcp/configs"
	"lazymcp/internal/procs"
	"lazymcp/internal/secret"
	"lazymcp/rewriter"
	"lazymcp/rewriter/splice"
	"lazymcp/scanner"
	"lazymcp/scanner/document"
)

// planView prints a plan.
type planView struct {
	*rewriter.Plan
	output
	processes func() *procs.Table
}

func newPlanView(plan *rewriter.Plan, out output) *planView {
	plan.Waiting = waitingFor
	return &planView{Plan: plan, output: out, processes: sync.OnceValue(procs.Read)}
}

func waitingFor(lock string) {
	newOutput(os.Stderr).line("Waiting for Claude Code to release %s.", plain(lock))
}

// clientNames returns "Cursor and Windsurf".
func clientNames(files ...*scanner.File) string {
	var names []string
	for _, file := range files {
		for _, client := range file.Clients() {
			name := client.Name
			if client.ID == configs.Other {
				name = "the client that reads " + plain(filepath.Base(file.Path))
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return series(names)
}

// text makes text from the plan short and safe to print.
func (v *planView) text(text string) string { return plain(v.Scan.Machine.Short(text)) }

func (v *planView) heading(file *scanner.File) {
	name := file.Client.Name
	if len(file.Linked) > 0 {
		name = clientNames(file)
	}
	v.hang(bold(name)+"  ", faint(v.text(file.Path)))
}

func (v *planView) nothingFound() {
	if len(v.Failures()) > 0 {
		v.line("Found no MCP servers in the files that could be read.")
		return
	}
	v.line("Found no MCP servers. Looked in:")
	for _, path := range v.Looked() {
		v.hang("  ", v.text(path))
	}
	v.line("For a config in another place, use `lazymcp setup --config PATH`.")
}

// byFile prints one row an item, in columns that line up across files, under headings for files and projects.
func (v *planView) byFile(row func(*rewriter.Item) []string) {
	var rows [][]string
	for _, it := range v.Items() {
		rows = append(rows, row(it))
	}
	widths := columnWidths(rows)
	for _, file := range v.Files {
		if len(file.Items) == 0 && file.Err == nil {
			continue
		}
		v.heading(file.File)
		if file.Err != nil {
			v.hang("  ", red("not read: "+v.text(file.Err.Error())))
		}
		project := ""
		for _, it := range file.Items {
			if it.Project != project {
				project = it.Project
				v.hang("  ", faint("only in "+v.text(project)))
			}
			v.row("  ", widths, rows[0])
			rows = rows[1:]
		}
		for _, warning := range file.Warnings() {
			v.hang(yellow("  warning: "), warning)
		}
		v.blank()
	}
}

func policyCell(policy string) string {
	if policy == string(rewriter.Direct) {
		return faint(policy)
	}
	return green(policy)
}

// servers lists every entry with its policy and the reason.
func (v *planView) servers() {
	var entries []*scanner.Entry
	changing := map[*rewriter.Item]bool{}
	for _, it := range v.Changes() {
		if changing[it] = true; it.Action() == rewriter.Wrap {
			entries = append(entries, it.Entry)
		}
	}
	var each map[*scanner.Entry]scanner.Usage
	var total scanner.Usage
	if len(entries) > 0 {
		each, total = v.Scan.Machine.Running(v.processes(), entries)
	}
	v.byFile(func(it *rewriter.Item) []string {
		policy, reason := it.Policy, v.text(it.Reason)
		switch usage := each[it.Entry]; {
		case it.Action() != rewriter.None && !changing[it]:
			policy, reason = it.Current(), "its file cannot be changed"
		case it.Action() == rewriter.None && it.Wrapped():
			reason = faint("already wrapped")
		case usage.Copies > 0:
			reason += yellow(fmt.Sprintf(" (%s now, in %s)", size(usage.Memory), count(usage.Copies, "copy")))
		}
		return []string{plain(it.Name), policyCell(string(policy)), reason}
	})
	if total.Copies > 0 {
		v.line("The servers to wrap are using %s right now, in %s.", bold(size(total.Memory)), count(total.Copies, "copy"))
		v.blank()
	}
}

// preview shows each entry's old and new values. It shows no line of the file, since these files hold keys.
func (v *planView) preview() {
	for _, file := range v.Files {
		changes := file.Changes()
		if len(changes) == 0 {
			continue
		}
		v.heading(file.File)
		for _, it := range changes {
			note := ""
			if it.Problem != "" && it.Wrapped() {
				note = faint(" (" + v.text(it.Problem) + ")")
			}
			v.hang("  ", string(it.Action())+" "+bold(v.text(it.Key()))+note)
			server := secret.Args(it.Server)
			before, after := launchLines(it, it.Entry.Prefix, server), launchLines(it, it.Prefix, server)
			v.diffLines(red, "-", before, after)
			v.diffLines(green, "+", after, before)
		}
		v.blank()
	}
	if summary := summarize(v.Changes(), "to wrap", "to change", "to unwrap"); summary != "" {
		v.line("%s.", bold(summary))
	}
	if v.Remembers() {
		v.line("The servers that you leave direct will stay so in later runs.")
	}
	if v.Installs() {
		v.line("The programs will be installed in %s.", v.text(v.Programs.State.Path("bin")))
	}
	if slices.ContainsFunc(v.Unregistered(), (*rewriter.Item).Wrapped) {
		v.line("The local port will learn the URLs that it does not serve yet.")
	}
	if v.Request.Service != nil {
		v.line("The user service will be installed and started.")
	} else if v.RemovesService() {
		v.line("The user service will be removed.")
	}
	v.notes(rewriter.Notes(v.Changes(), v.processes))
}

func (v *planView) diffLines(colour func(...string) string, sign string, lines, others []string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			v.hang(colour("  "+sign+" "), colour(plain(line)))
		}
	}
}

// launchLines writes a command line or URL as the entry's file would.
func launchLines(it *rewriter.Item, prefix, maskedServer []string) []string {
	var words []string
	for _, word := range slices.Concat(prefix[:min(len(prefix), 1)], secret.Args(prefix[min(len(prefix), 1):]), maskedServer) {
		words = append(words, splice.Quote(word))
	}
	member := func(key, value string) string {
		if it.File.Doc.Format == document.TOML {
			return key + " = " + value
		}
		return splice.Quote(key) + ": " + value
	}
	list := func(words []string) string { return "[" + strings.Join(words, ", ") + "]" }
	switch {
	case it.Remote():
		return []string{member(it.URLKey, splice.Quote(strings.Join(prefix, "")+secret.URL(it.URL)))}
	case it.Node.Get(document.CommandKey).Is(document.Array):
		return []string{member(document.CommandKey, list(words))}
	case len(words) == 1:
		return []string{member(document.CommandKey, words[0])}
	}
	return []string{member(document.CommandKey, words[0]), member(document.ArgsKey, list(words[1:]))}
}

// summarize returns "3 servers to wrap and 1 server to unwrap".
func summarize(items []*rewriter.Item, wrap, change, unwrap string) string {
	counts := map[rewriter.Action]int{}
	for _, it := range items {
		counts[it.Action()]++
	}
	var parts []string
	for i, action := range []rewriter.Action{rewriter.Wrap, rewriter.Rewrap, rewriter.Unwrap} {
		if n := counts[action]; n > 0 {
			parts = append(parts, count(n, "server")+" "+[]string{wrap, change, unwrap}[i])
		}
	}
	return series(parts)
}

func (v *planView) notes(notes []string) {
	for _, note := range notes {
		v.hang(yellow("Note: "), v.text(note))
	}
}

// apply carries the plan out, and says what changed and what to do next.
func (v *planView) apply() error {
	outcome, err := v.Apply()
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	v.changed(outcome)
	if outcome.Installed {
		v.line("The programs are installed in %s.", v.text(v.Programs.State.Path("bin")))
	}
	v.serviceOutcome(outcome)
	switch {
	case len(outcome.Changed) > 0:
		v.line("Backups are in %s.", v.text(backup.Folder(v.Programs.State)))
		v.next(outcome)
	case len(outcome.Failures) == 0:
		v.line("No config needed to change.")
	}
	if err = v.fail(outcome.Failures); outcome.Unrecorded != nil {
		return fmt.Errorf("cannot record your choices, so `lazymcp setup update` may not follow them: %w", outcome.Unrecorded)
	}
	return cmp.Or(outcome.Service, err)
}

func (v *planView) serviceOutcome(outcome *rewriter.Outcome) {
	if outcome.ServiceInstalled {
		printService(v.output, v.Service.Status())
	} else if outcome.ServiceRemoved {
		v.line("The user service is removed.")
	}
}

func (v *planView) changed(outcome *rewriter.Outcome) {
	if len(outcome.Changed) == 0 {
		return
	}
	v.line("%s:", bold(summarize(outcome.Changed, "wrapped", "changed", "unwrapped")))
	for _, file := range outcome.Files() {
		var names []string
		for _, it := range outcome.Changed {
			if it.File == file {
				names = append(names, plain(it.Name))
			}
		}
		slices.Sort(names)
		list := strings.Join(slices.Compact(names), ", ")
		if len(names) > 3 {
			list = count(len(names), "server")
		}
		v.hang("  ", v.text(file.Path)+": "+list)
	}
}

func (v *planView) next(outcome *rewriter.Outcome) {
	if len(outcome.Changed) == 0 {
		return
	}
	v.blank()
	v.line("%s to use the change.", bold("Restart "+clientNames(outcome.Files()...)))
	v.notes(rewriter.Notes(outcome.Changed, v.processes))
	if v.Request.Mode != rewriter.Uninstall {
		v.line("To check: `lazymcp setup status`. To undo: `lazymcp setup uninstall`.")
	}
}

// fail names what was left alone, and ends the command in failure if anything was.
func (v *planView) fail(failures []error) error {
	if len(failures) == 0 {
		return nil
	}
	stderr := newOutput(os.Stderr)
	for _, err := range failures {
		stderr.hang("lazymcp: ", "left alone: "+v.text(err.Error()))
	}
	return errReported
}
