package npx

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"lazymcp/wrapper/process"
)

const (
	onWindows = runtime.GOOS == "windows"
	digits    = "0123456789"
	nameRunes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits + "._-"
)

var errNotNpx = errors.New("not an npx command")

// call is an npx command that is fully understood.
type call struct {
	process.Command
	arguments
	npx, node, dir string // with links resolved
}

// arguments are those of an npx command.
type arguments struct {
	own      []string // npx's flags, and the package or program after them
	server   []string // the rest, which npx passes on unread
	packages []spec
	explicit bool // the packages were named with --package
}

// spec is a package in a registry.
type spec struct{ name, version string }

func parse(c process.Command) (*call, error) {
	npx, ok := npxIn(c)
	if !ok {
		return nil, errNotNpx
	}
	k := &call{Command: c}
	var err error
	if k.arguments, err = parseArguments(npx.Args); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(npx.Args, shellMayExpand) {
		return nil, errors.New("a shell could expand one of the arguments")
	}
	if k.npx, err = realProgram(npx, npx.Name); err != nil {
		return nil, err
	}
	if !isNpms(k.npx) {
		return nil, fmt.Errorf("%q is not npm's own npx, and may choose differently each time", k.npx)
	}
	if k.node, err = realProgram(c, "node"); err != nil {
		return nil, err
	}
	if k.dir, err = filepath.Abs(c.Dir); err == nil {
		k.dir, err = filepath.EvalSymlinks(k.dir)
	}
	return k, err
}

// npxIn returns the npx command that c is, or has cmd run. It reads no file.
func npxIn(c process.Command) (process.Command, bool) {
	if onWindows && programName(c.Name) == "cmd" && len(c.Args) > 1 && strings.EqualFold(c.Args[0], "/c") {
		c.Name, c.Args = c.Args[1], c.Args[2:]
	}
	return c, programName(c.Name) == "npx"
}

func programName(path string) string {
	name := filepath.Base(path)
	if onWindows {
		return strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name)))
	}
	return name
}

func realProgram(c process.Command, name string) (string, error) {
	c.Name = name
	path, err := process.LookPath(c)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// isNpms tells npm's npx from a version manager's shim or someone's own script.
func isNpms(npx string) bool {
	if !onWindows {
		return filepath.Base(npx) == "npx-cli.js"
	}
	_, err := os.Stat(filepath.Join(npx, "..", "node_modules", "npm", "bin", "npx-cli.js"))
	return err == nil
}

// shellMayExpand finds the arguments that do not reach a server as they were written. npm
// quotes an argument for sh only if it holds certain characters, and brackets are not among them.
func shellMayExpand(arg string) bool {
	if onWindows {
		return strings.ContainsAny(arg, `&|<>^%!"`)
	}
	return strings.ContainsAny(arg, "[{") && !strings.ContainsAny(arg, "\t\n\r \"#$&'()*;<>?\\`|~")
}

func parseArguments(args []string) (a arguments, err error) {
	var packages []string
	i := 0
flags:
	for ; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case args[i] == "--":
			i++
			break flags
		case flag == "-p" || flag == "--package" || flag == "--registry":
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			if flag != "--registry" {
				packages = append(packages, value)
			}
		case !isPlainSwitch(args[i]):
			return a, fmt.Errorf("the effect of its flag %q is not known", flag)
		}
	}
	if i >= len(args) {
		return a, errors.New("it names nothing to run")
	}
	a.own, a.server, a.explicit = args[:i+1], args[i+1:], len(packages) > 0
	if !a.explicit {
		packages = args[i : i+1]
	}
	for _, text := range packages {
		s, ok := parseSpec(text)
		if !ok {
			return a, errors.New("its package is a folder, file or address, which npx looks at anew each time")
		}
		a.packages = append(a.packages, s)
	}
	return a, nil
}

// isPlainSwitch knows the flags that take no value and ask for no fresh look at the registry.
func isPlainSwitch(arg string) bool {
	switch arg {
	case "-y", "--yes", "--yes=true", "-q", "--quiet", "-s", "--silent", "--no-install", "--offline", "--prefer-offline":
		return true
	}
	return false
}

func parseSpec(text string) (s spec, ok bool) {
	rest, scope := text, ""
	if strings.HasPrefix(text, "@") {
		if scope, rest, ok = strings.Cut(text, "/"); !ok || !isName(scope[1:]) {
			return s, false
		}
		scope += "/"
	}
	name, version, _ := strings.Cut(rest, "@")
	switch strings.ToLower(filepath.Ext(text)) {
	case ".tgz", ".gz", ".tar":
		return s, false
	}
	return spec{scope + name, version}, isName(name) && !strings.HasPrefix(version, ".") && only(version, nameRunes+"+^~<>=*| ")
}

func isName(s string) bool { return s != "" && s[0] != '.' && s[0] != '-' && only(s, nameRunes) }

func only(s, allowed string) bool { return strings.Trim(s, allowed) == "" }

// pinned reports whether every package has one exact version.
func (a arguments) pinned() bool {
	for _, s := range a.packages {
		release, _, _ := strings.Cut(s.version, "-")
		numbers := strings.Split(release, ".")
		if len(numbers) != 3 || slices.Contains(numbers, "") || !only(release, digits+".") || !only(s.version, nameRunes) {
			return false
		}
	}
	return true
}
