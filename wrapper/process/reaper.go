package process

import "os"

// reapFlag makes one of our programs clear away the server of an owner that was killed.
// An upgrade can replace the program under a running owner, so a change to the arguments
// that follow needs a new flag.
const reapFlag = "--reap-orphans-1"

// canReap says that this program calls Init, and so may be started again as the reaper.
var canReap bool

// Init must come first in main. It does not return if the program was started as the
// reaper. Without it, a killed owner still takes the server's process group or job with
// it, but not a container, nor descendants that left the group.
func Init() {
	if len(os.Args) < 2 || os.Args[1] != reapFlag {
		canReap = true
		return
	}
	var k *container
	if args := os.Args[2:]; len(args) >= 2 {
		k = &container{label: args[0], engine: Command{Name: args[1], Args: args[2:], Env: os.Environ()}}
	}
	reapTree()
	if k != nil {
		k.kill()
	}
	os.Exit(0)
}

// reaperCommand returns the command line of the reaper, or nil if there can be none.
func reaperCommand(k *container) []string {
	self, err := os.Executable()
	switch {
	case !canReap || err != nil:
		return nil
	case k == nil:
		return []string{self, reapFlag}
	}
	return append([]string{self, reapFlag, k.label, k.engine.Name}, k.engine.Args...)
}
