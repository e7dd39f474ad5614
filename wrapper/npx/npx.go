// Package npx starts the program behind an npx command without npm in front of it.
//
// It resolves nothing itself. After a real npx start it notes what npm ran and with which
// environment, along with everything that npm's choice depended on, and repeats that start
// for as long as none of those things has changed.
package npx

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"lazymcp/internal/state"
	"lazymcp/wrapper/process"
)

// unpinnedLife is how long updates to an unpinned package may go unnoticed.
const unpinnedLife = 24 * time.Hour

// Shortcut returns the command to start in place of c, if ok. why says in one line which
// way is taken and why; it is empty if c is no npx command. Shortcut starts nothing.
func Shortcut(dir state.Dir, c process.Command) (direct process.Command, ok bool, why string) {
	return shortcutAt(time.Now(), dir, c)
}

// Choose is Shortcut, unless exact turns that off.
func Choose(dir state.Dir, c process.Command, exact bool) (direct process.Command, ok bool, why string) {
	if _, isNpx := npxIn(c); exact && isNpx {
		return c, false, "through npx, because of --exact-command"
	}
	return Shortcut(dir, c)
}

func shortcutAt(now time.Time, dir state.Dir, c process.Command) (process.Command, bool, string) {
	call, err := parse(c)
	if errors.Is(err, errNotNpx) {
		return c, false, ""
	}
	var r *resolution
	if err == nil {
		r, err = load(call.file(dir))
	}
	var direct process.Command
	if err == nil {
		direct, err = r.replay(call, now)
	}
	if err != nil {
		return c, false, "through npx, because " + err.Error()
	}
	return direct, true, fmt.Sprintf("without npx: %q, as npx resolved it on %s", r.Program, r.Learned.Local().Format(time.DateTime))
}

// Learn remembers how npx started a server. p is c, started as written; call Learn once it
// has answered, and before it is stopped. Learn only looks at p's processes: it starts
// nothing, and takes a few milliseconds. It does nothing if c could never take the shortcut.
// Its error is why the next start goes through npx too.
func Learn(dir state.Dir, c process.Command, p *process.Process) error {
	call, err := parse(c)
	if err != nil {
		return nil //nolint:nilerr // Shortcut has given the reason
	}
	r, doubt := observe(call, p.Environments(), p.Started())
	if doubt != nil {
		r = &resolution{Doubt: doubt.Error()} // kept, so that Shortcut can say why
	}
	return cmp.Or(r.save(call.file(dir)), doubt)
}

// Forget drops what was learned about c, so that it next runs as written.
func Forget(dir state.Dir, c process.Command) {
	if call, err := parse(c); err == nil {
		_ = os.Remove(call.file(dir))
	}
}
