package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/huh"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"lazymcp/rewriter"
	"lazymcp/service"
	"lazymcp/wrapper"
)

var errCancelled = errors.New("cancelled; nothing was changed")

func interactive() bool { return term.IsTerminal(os.Stdin.Fd()) && term.IsTerminal(os.Stdout.Fd()) }

// confirm returns nil if the command may write.
func (o *setupOptions) confirm(question string) error {
	if o.yes {
		return nil
	}
	if !interactive() {
		return errors.New("nothing was changed, as there is no terminal to ask on; pass --yes to go ahead")
	}
	fmt.Println()
	agreed := false
	if err := ask(huh.NewConfirm().Title(question).WithButtonAlignment(lipgloss.Left).Value(&agreed)); err != nil {
		return err
	}
	if !agreed {
		return errCancelled
	}
	return nil
}

func ask(field huh.Field) error {
	keys := huh.NewDefaultKeyMap()
	keys.Quit.SetKeys("ctrl+c", "esc")
	// A filter would want Escape for itself.
	keys.Select.Filter.Unbind()
	keys.MultiSelect.Filter.Unbind()
	keys.MultiSelect.Toggle.SetHelp("space", "tick")
	keys.MultiSelect.SelectAll.SetHelp("ctrl+a", "all")
	keys.MultiSelect.SelectNone.SetHelp("ctrl+a", "none")
	keys.MultiSelect.Submit.SetHelp("enter", "next • esc cancel")
	keys.Select.Submit.SetHelp("enter", "choose • esc cancel")
	keys.Confirm.Submit.SetHelp("enter", "choose")
	form := huh.NewForm(huh.NewGroup(field)).WithKeyMap(keys).WithTheme(formTheme()).
		WithProgramOptions(tea.WithOutput(os.Stderr), tea.WithFilter(quitInOrder))
	// A signal ends the form with no error and no answer.
	err := form.Run()
	if errors.Is(err, huh.ErrUserAborted) || err == nil && form.State != huh.StateCompleted {
		return errCancelled
	}
	return err
}

// quitInOrder turns an interrupt into a quit, because on an interrupt Bubble Tea closes
// its input under the goroutine that is reading it.
func quitInOrder(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, interrupt := msg.(tea.InterruptMsg); interrupt {
		return tea.QuitMsg{}
	}
	return msg
}

// formTheme assumes nothing about the background, and marks the choices without colour too.
func formTheme() *huh.Theme {
	theme := huh.ThemeBase()
	style, dim := lipgloss.NewStyle(), lipgloss.NewStyle().Faint(true)
	theme.Focused.Title = style.Bold(true)
	theme.Focused.Description = dim
	theme.Focused.SelectSelector = style.Foreground(lipgloss.Color("6")).SetString("> ")
	theme.Focused.MultiSelectSelector = theme.Focused.SelectSelector
	theme.Focused.SelectedPrefix = style.Foreground(lipgloss.Color("2")).SetString("[x] ")
	theme.Focused.FocusedButton = style.MarginRight(2).Reverse(true).Transform(func(label string) string { return "[ " + label + " ]" })
	theme.Focused.BlurredButton = style.MarginRight(2).Padding(0, 2)
	theme.Help.ShortKey, theme.Help.ShortDesc, theme.Help.ShortSeparator = style, dim, dim
	return theme
}

// chooseServers asks which servers to wrap, and with which policies.
func chooseServers(view *planView) error {
	var open []*rewriter.Item
	for _, file := range view.Files {
		if file.Failure() == nil {
			open = append(open, slices.DeleteFunc(slices.Clone(file.Items), func(it *rewriter.Item) bool { return it.Fixed })...)
		}
	}
	if len(open) == 0 {
		return nil
	}
	description := "A wrapped server starts on first use, not in every session."
	if others := len(view.Items()) - len(open); others > 0 {
		description += fmt.Sprintf("\n%d more cannot be changed; the preview says why.", others)
	}
	ticked := slices.DeleteFunc(slices.Clone(open), func(it *rewriter.Item) bool { return it.Prefix == nil })
	if err := tickServers(view, "Which servers should be wrapped?", description, open, &ticked); err != nil {
		return err
	}
	for _, it := range open {
		if wrap := slices.Contains(ticked, it); wrap && it.Prefix == nil {
			it.Choose(it.Suggested())
		} else if !wrap && it.Prefix != nil {
			it.Choose(rewriter.Direct)
		}
	}
	return choosePolicies(view, slices.DeleteFunc(ticked, (*rewriter.Item).Remote))
}

// chooseService offers the user service, where it is missing and could run.
func chooseService(view *planView) error {
	if view.HasService() || !service.Offered() {
		return nil
	}
	const no, plain, watching = 0, 1, 2
	choice, description := no, "It keeps the daemon running from login. Wrapped commands work without it."
	if slices.ContainsFunc(view.Changes(), func(it *rewriter.Item) bool { return it.Remote() && it.Prefix != nil }) {
		choice, description = plain, "The remote servers that you ticked need it; without it they stay direct."
	}
	err := ask(huh.NewSelect[int]().Title("Install the user service?").Description(description).Options(
		huh.NewOption("No", no),
		huh.NewOption("Yes", plain),
		huh.NewOption("Yes, and have it wrap new entries as they appear", watching),
	).Value(&choice))
	if choice != no {
		view.Request.Service = &service.Settings{Watch: choice == watching}
	}
	return err
}

func choosePolicies(view *planView, items []*rewriter.Item) error {
	if len(items) == 0 {
		return nil
	}
	var ticked []*rewriter.Item
	if err := tickServers(view, "Change a policy?", "A policy says when a server stops again. Tick the servers to change,\n"+
		"or press Enter to keep these and see the preview.", items, &ticked); err != nil {
		return err
	}
	for _, chosen := range ticked {
		policy := chosen.Policy
		if err := ask(huh.NewSelect[wrapper.Policy]().Title("Policy for "+plain(chosen.Name)+" in "+chosen.File.Client.Name).
			Description("Now "+string(policy)+": "+chosen.Reason+".").Options(
			huh.NewOption("keep    runs until the client session ends; safe for any server", wrapper.Keep),
			huh.NewOption("idle    stops after 5 idle minutes, losing what it held in memory", wrapper.Idle),
			huh.NewOption("shared  like idle, and one process serves all sessions; stateless only", wrapper.Shared),
		).Value(&policy)); err != nil {
			return err
		}
		chosen.Choose(policy)
	}
	return nil
}

func tickServers(view *planView, title, description string, items []*rewriter.Item, ticked *[]*rewriter.Item) error {
	width, height, _ := term.GetSize(os.Stdout.Fd())
	field := huh.NewMultiSelect[*rewriter.Item]().Description(description).
		Options(serverOptions(items, cmp.Or(width, 80)-len("| > [x] "))...).Value(ticked)
	// Left to itself, huh makes a long list a line too tall, which pushes the title off the screen.
	const help = 2
	if room := cmp.Or(height, 24) - help - detailLines; len(items)+1+lipgloss.Height(description) > room {
		field.Height(room)
		title += fmt.Sprintf(" (%d; scroll for more)", len(items))
	}
	return ask(serverList{field.Title(title), view, cmp.Or(width, 80)})
}

const detailLines = 4

// serverList spells out, under the list, what the focused row has no room for.
type serverList struct {
	*huh.MultiSelect[*rewriter.Item]
	view  *planView
	width int
}

// Update keeps the form from replacing the list with the bare field.
func (l serverList) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	_, cmd := l.MultiSelect.Update(msg)
	return l, cmd
}

// View is always as tall, so that the list does not jump.
func (l serverList) View() string {
	it, _ := l.Hovered()
	policy, reason := offer(it)
	text := "\n" + bold(l.view.text(it.Key())) + faint("  "+l.view.text(it.File.Path)) + "\n" + string(policy) + ": " + l.view.text(reason)
	return l.MultiSelect.View() + "\n" + lipgloss.NewStyle().PaddingLeft(2).Width(l.width-1).Height(detailLines).MaxHeight(detailLines).Render(text)
}

// offer returns the policy that a ticked server gets, and why.
func offer(it *rewriter.Item) (policy wrapper.Policy, reason string) {
	switch {
	case it.Prefix != nil:
		return it.Policy, it.Reason
	case it.Remote():
		return it.Suggested(), "remote; needs the user service"
	}
	return it.Suggested(), "left direct so far"
}

// serverOptions makes one line a server, cut to the room that there is.
func serverOptions(items []*rewriter.Item, room int) []huh.Option[*rewriter.Item] {
	rows := make([][]string, len(items))
	for i, it := range items {
		// The project tells rows of one name apart, so the name gives way first.
		project := ""
		if it.Project != "" {
			project = " (" + ansi.Truncate(plain(filepath.Base(it.Project)), 10, "…") + ")"
		}
		policy, reason := offer(it)
		rows[i] = []string{it.File.Client.Name, ansi.Truncate(plain(it.Name), widestColumn-ansi.StringWidth(project), "…") + project, string(policy), reason}
	}
	widths := columnWidths(rows)
	options := make([]huh.Option[*rewriter.Item], len(items))
	seen := map[string]int{}
	for i, row := range rows {
		lead := columns(widths, row[:3])
		// huh ticks every option that has the same text.
		if seen[lead]++; seen[lead] > 1 {
			row[3] = fmt.Sprintf("#%d %s", seen[lead], row[3])
		}
		options[i] = huh.NewOption(lead+faint(ansi.Truncate(row[3], max(room-ansi.StringWidth(lead), 5), "…")), items[i])
	}
	return options
}
