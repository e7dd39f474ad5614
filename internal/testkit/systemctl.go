package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// systemctl notes its arguments, fails the verb for which ~/fail-VERB exists, and starts the
// service as an ordinary process of the test's.
const systemctl = `#!/bin/sh
echo "$*" >>"$HOME/systemctl.log"
for word; do
	if [ -e "$HOME/fail-$word" ]; then echo "Failed to connect to bus" >&2; exit 1; fi
done
units=$HOME/.config/systemd/user
case $1 in
enable) mkdir -p "$units/default.target.wants" && ln -sf "$units/$3" "$units/default.target.wants/" ;;
disable) rm -f "$units/default.target.wants/$3" ;;
start) setsid "$HOME/.lazymcp/bin/lazymcp" service run </dev/null >/dev/null 2>&1 & ;;
stop) if [ -e "$HOME/.lazymcp/run/service.pid" ]; then "$HOME/.lazymcp/bin/lazymcp" service stop; fi ;;
esac
`

// WithFakeSystemd returns a way to run a lazymcp in the home that never reaches the real systemctl.
// The home's service is stopped after the test.
func (h Home) WithFakeSystemd(tb testing.TB) func(program string, args ...string) *exec.Cmd {
	tb.Helper()
	// A child writes it: a file that we held open while another test forked could not be run.
	write := h.Command("sh", "-c", `mkdir fake && printf %s "$0" >fake/systemctl && chmod +x fake/systemctl`, systemctl)
	if out, err := write.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := h.Command(program, args...)
		cmd.Env = append(cmd.Env, "PATH="+h.Path("fake")+string(filepath.ListSeparator)+os.Getenv("PATH"))
		return cmd
	}
	tb.Cleanup(func() { _ = command(Program(tb, "cmd/lazymcp"), "service", "stop").Run() })
	return command
}
