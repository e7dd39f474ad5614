package scanner

import (
	"path"
	"slices"
	"strings"

	"lazymcp/configs"
)

// Recipe returns what is known about the entry's server, or nil. It goes by
// the package that the command line runs, never by the entry's name.
func (e *Entry) Recipe() *configs.Recipe {
	id, args := identify(e.Server)
	for _, recipe := range configs.Recipes() {
		for _, match := range recipe.Match {
			name, words, _ := strings.Cut(match, " ")
			if name != id || recipe.Env != "" && !slices.Contains(e.Env(), recipe.Env) {
				continue
			}
			if !slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !slices.Contains(args, word) }) {
				return recipe
			}
		}
	}
	return nil
}

// program returns a command's name without its folder or Windows extension.
func program(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	if extension := path.Ext(name); extension == ".exe" || extension == ".cmd" || extension == ".bat" {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// identify looks through launchers for what a command line runs, named as recipes name it.
func identify(argv []string) (id string, args []string) {
	if len(argv) == 0 {
		return "", nil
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
		pkg, args := operand(args, "-y --yes -q --quiet --silent --no-install --no --bun --prefer-offline --prefer-online --offline", "-p --package")
		return "npm:" + withoutVersion(pkg, "@"), args
	case name == "uvx", name == "uv" && after("tool", "run"), name == "pipx" && after("run"):
		pkg, args := operand(args, "-q --quiet -n --no-cache --isolated --offline --refresh --native-tls", "--from --spec")
		return "pypi:" + strings.TrimSuffix(withoutVersion(pkg, "@=<>~["), ".git"), args
	case (name == "docker" || name == "podman") && after("run"):
		image, args := operand(args, "-i -t -it -ti -q --interactive --tty --rm --init --quiet --read-only --privileged", "")
		image = strings.TrimPrefix(image, "docker.io/")
		folder, last := path.Split(withoutVersion(image, "@"))
		return "image:" + folder + withoutVersion(last, ":"), args
	case strings.HasPrefix(name, "python") && after("-m"):
		return "pypi:" + strings.ReplaceAll(args[0], "_", "-"), args[1:]
	case name == "node" && len(args) > 0:
		if parts := strings.Split(strings.ReplaceAll(args[0], `\`, "/"), "node_modules/"); len(parts) > 1 {
			pkg, rest, _ := strings.Cut(parts[len(parts)-1], "/")
			inner, _, _ := strings.Cut(rest, "/")
			switch {
			case pkg == ".bin":
				return "command:" + inner, args[1:]
			case strings.HasPrefix(pkg, "@"):
				pkg += "/" + inner
			}
			return "npm:" + pkg, args[1:]
		}
	}
	return "command:" + name, args
}

// operand finds a launcher's first argument that is no flag, or the value of a flag that names the package.
// An unknown flag is taken to have a value: a wrong guess then finds no recipe, which is safe.
func operand(args []string, switches, naming string) (operand string, rest []string) {
	named := ""
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(flag, "-") && named != "":
			return named, args[i+1:]
		case !strings.HasPrefix(flag, "-"):
			return args[i], args[i+1:]
		case flag == "--" || slices.Contains(strings.Fields(switches), flag):
			continue
		case !joined && i+1 < len(args):
			i++
			value = args[i]
		}
		if slices.Contains(strings.Fields(naming), flag) {
			if named != "" {
				return "", nil // several packages, and any of them may be the server
			}
			named = value
		}
	}
	return "", nil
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
