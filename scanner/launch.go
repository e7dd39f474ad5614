package scanner

import (
	"path"
	"slices"
	"strings"
)

// launch is what a command line runs.
type launch struct {
	id      string // as recipes name it; empty if that is in doubt
	version string // as written after the name
	args    []string
}

// program returns a command's name without its folder or Windows extension.
func program(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	if extension := path.Ext(name); extension == ".exe" || extension == ".cmd" || extension == ".bat" {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// identify looks through launchers for what a command line runs.
func identify(argv []string) launch {
	if len(argv) == 0 {
		return launch{}
	}
	name, args := program(argv[0]), argv[1:]
	after := func(words ...string) bool {
		found := len(args) > len(words) && slices.EqualFunc(args[:len(words)], words, strings.EqualFold)
		if found {
			args = args[len(words):]
		}
		return found
	}
	switch {
	case name == "cmd" && after("/c"):
		return identify(args)
	case name == "env":
		for len(args) > 0 && strings.Contains(args[0], "=") {
			args = args[1:]
		}
		return identify(args)
	case name == "npx", name == "bunx", name == "pnpx", name == "npm" && after("exec"), name == "bun" && after("x"),
		(name == "pnpm" || name == "yarn") && after("dlx"):
		return launcher{"npm:", "@", "-y --yes -q --quiet --silent --no-install --no --bun --prefer-offline --prefer-online --offline", "-p --package"}.runs(args)
	case name == "uvx", name == "uv" && after("tool", "run"), name == "pipx" && after("run"):
		return launcher{"pypi:", "@=<>~[", "-q --quiet -n --no-cache --isolated --offline --refresh --native-tls -U --upgrade --reinstall", "--from --spec"}.runs(args)
	case (name == "docker" || name == "podman") && (after("run") || after("container", "run")):
		run := launcher{"image:", "@", "-i -t -it -ti -q --interactive --tty --rm --init --quiet --read-only --privileged", ""}.runs(args)
		folder, last := path.Split(strings.TrimPrefix(strings.TrimPrefix(run.id, "image:"), "docker.io/"))
		if run.id != "" {
			run.id = "image:" + folder + withoutVersion(last, ":")
		}
		return run
	case strings.HasPrefix(name, "python"):
		for len(args) > 0 && strings.HasPrefix(args[0], "-") && strings.Trim(args[0], "-uBEIOPsq") == "" {
			args = args[1:]
		}
		if after("-m") {
			return launch{id: "pypi:" + strings.ReplaceAll(args[0], "_", "-"), args: args[1:]}
		}
	case name == "node" && len(args) > 0:
		if run, ok := nodeScript(args); ok {
			return run
		}
	}
	if !installed(argv[0]) {
		return launch{}
	}
	return launch{id: "command:" + name, args: args}
}

// nodeScript names the package of a script under node_modules.
func nodeScript(args []string) (launch, bool) {
	parts := strings.Split(strings.ReplaceAll(args[0], `\`, "/"), "node_modules/")
	pkg, rest, _ := strings.Cut(parts[len(parts)-1], "/")
	inner, _, _ := strings.Cut(rest, "/")
	switch {
	case len(parts) == 1:
		return launch{}, false
	case pkg == ".bin":
		return launch{id: "command:" + inner, args: args[1:]}, true
	case strings.HasPrefix(pkg, "@"):
		pkg += "/" + inner
	}
	return launch{id: "npm:" + pkg, version: "unknown", args: args[1:]}, true
}

// installed tells a program that a package manager put in place from someone's own of the same name.
func installed(command string) bool {
	folder, _ := path.Split(strings.ReplaceAll(command, `\`, "/"))
	return folder == "" || slices.ContainsFunc(
		[]string{"/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/.local/bin/", "node_modules/.bin/", "/Roaming/npm/"},
		func(place string) bool { return strings.HasSuffix(folder, place) })
}

// launcher is a program that runs packages or images.
type launcher struct {
	kind     string
	marks    string // that start a version
	switches string // the flags without a value
	naming   string // the flags that name the package, after which the operand is a program
}

// runs reads a launcher's arguments. An unknown flag is taken to have a value:
// a wrong guess then finds no recipe, which is safe.
func (l launcher) runs(args []string) launch {
	var named []string
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(flag, "-"):
			written := append(named, args[i])[0]
			pkg := withoutVersion(written, l.marks)
			name := strings.TrimSuffix(pkg, ".git")
			// A named package may only serve another program, or another package.
			if len(named) > 1 || len(named) == 1 && (strings.ContainsAny(args[i], `/\`) || !strings.HasSuffix(program(args[i]), path.Base(name))) {
				return launch{}
			}
			return launch{id: l.kind + name, version: written[len(pkg):], args: args[i+1:]}
		case flag == "--entrypoint":
			return launch{}
		case flag == "--" || slices.Contains(strings.Fields(l.switches), flag):
			continue
		case !joined && i+1 < len(args):
			i++
			value = args[i]
		}
		if slices.Contains(strings.Fields(l.naming), flag) {
			named = append(named, value)
		}
	}
	return launch{}
}

// withoutVersion cuts a name at the first mark, which a leading @ is not. What follows
// may name other code altogether, as in pkg@npm:other, and then the name is kept whole.
func withoutVersion(name, marks string) string {
	if len(name) > 1 {
		if at := strings.IndexAny(name[1:], marks) + 1; at > 0 && (!strings.ContainsAny(name[at+1:], ":/") || strings.HasPrefix(name[at:], "@sha256:")) {
			return name[:at]
		}
	}
	return name
}
