package process

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// engineTimeout bounds each question to a container engine.
const engineTimeout = 10 * time.Second

// container is what a `docker run` or `podman run` starts. It is a child of the engine,
// not of the command, so no signal to the tree is sure to end it.
type container struct {
	engine Command // with the flags that choose the engine, such as --context
	label  string
}

// labelContainer returns the command's arguments with a label added, by which its container
// can be found. Unlike a name or an id file, a label cannot clash with the user's flags.
func labelContainer(path string, c Command) (*container, []string) {
	name := strings.ToLower(filepath.Base(path))
	if name = strings.TrimSuffix(name, filepath.Ext(name)); name != "docker" && name != "podman" && name != "nerdctl" {
		return nil, c.Args
	}
	flags := countEngineFlags(c.Args)
	run := flags
	if run < len(c.Args) && c.Args[run] == "container" {
		run++
	}
	if run >= len(c.Args) || c.Args[run] != "run" {
		return nil, c.Args
	}
	k := &container{
		engine: Command{Name: path, Args: c.Args[:flags], Env: c.Env, Dir: c.Dir},
		label:  "lazymcp.run=" + strconv.FormatUint(rand.Uint64(), 36),
	}
	return k, slices.Concat(c.Args[:run+1], []string{"--label", k.label}, c.Args[run+1:])
}

// countEngineFlags returns how many arguments come before the engine's subcommand.
func countEngineFlags(args []string) int {
	i := 0
	for ; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		switch args[i] {
		case "-D", "--debug", "--tls", "--tlsverify", "-r", "--remote", "--syslog", "--transient-store", "--noout":
		default:
			if joined := strings.Contains(args[i], "=") || len(args[i]) > 2 && args[i][1] != '-'; !joined {
				i++
			}
		}
	}
	return min(i, len(args))
}

// kill ends the container if it still runs. It has had its grace by then: the engine's
// client passes on the end of input and the request to terminate.
func (k *container) kill() {
	if ids := strings.Fields(k.ask("ps", "-q", "--filter", "label="+k.label)); len(ids) > 0 {
		k.ask(append([]string{"kill"}, ids...)...)
	}
}

func (k *container) ask(args ...string) string {
	c := k.engine
	c.Args = slices.Concat(c.Args, args)
	return string(output(c, engineTimeout))
}
