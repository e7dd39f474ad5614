package document

// The keys of an entry that hold its command line.
const (
	CommandKey = "command"
	ArgsKey    = "args"
)

// Argv returns an entry's command line: command and args, or command alone where
// that is an array. It returns nil if they are absent or hold anything but strings.
func (n *Node) Argv() []string {
	command, args := n.Get(CommandKey), n.Get(ArgsKey)
	if !command.Is(String) {
		if argv, _ := command.Strings(); args == nil {
			return argv
		}
		return nil
	}
	rest, ok := args.Strings()
	if args != nil && !ok {
		return nil
	}
	return append([]string{command.Str}, rest...)
}
