package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/environ"
	"lazymcp/internal/settings"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
)

const (
	defaultStartup = 30 * time.Second
	defaultTimeout = 120 * time.Second
	maxSeconds     = 86400
)

// Config is a gateway's config file.
type Config struct {
	path    string
	base    wrapper.Spec // the gateway's own environment and directory
	entries []*entry
}

// entry is one server of a config.
type entry struct {
	alias, command string
	args           []string
	env            map[string]string
	envVars        []string
	cwd            string // as written
	inheritCwd     bool
	dir            string // where it runs
	catalog        string

	idle, startup, timeout       time.Duration
	stateless, dynamic, deferred bool
	enabledTools, disabledTools  []string // enabledTools is nil for all

	refresh string // the command that records it
}

// Load reads a config file. The environment, and the directory for inheritCwd, come from base.
func Load(path string, base wrapper.Spec) (*Config, error) {
	object, err := settings.Read(path)
	if err != nil {
		return nil, err
	}
	c := &Config{base: base}
	if c.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := c.decode(object); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) decode(object gjson.Result) error {
	var version, servers gjson.Result
	keep := func(name string, to *gjson.Result) settings.Key {
		return settings.Key{Name: name, Set: func(value gjson.Result) error { *to = value; return nil }}
	}
	if err := settings.Decode(object, keep("version", &version), keep("servers", &servers)); err != nil {
		return err
	}
	if version.Num != 1 {
		return errors.New(`"version" must be the number 1`)
	}
	if !servers.IsObject() {
		return errors.New(`"servers" must be an object, with a key for each server's alias`)
	}
	validAlias := regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	owners := map[string]string{fileKey(c.path): "the config itself"}
	return settings.Members(servers, func(alias string, object gjson.Result) error {
		if !validAlias.MatchString(alias) || strings.Contains(alias, separator) {
			return fmt.Errorf("the alias %q must be a lowercase letter, then up to 31 of a-z, 0-9, - and _, without __", alias)
		}
		e := &entry{alias: alias, startup: defaultStartup, timeout: defaultTimeout}
		err := e.decode(object)
		if err == nil {
			err = e.resolve(c)
		}
		if err != nil {
			return fmt.Errorf("server %q: %w", alias, err)
		}
		key := fileKey(e.catalog)
		if owner, taken := owners[key]; taken {
			return fmt.Errorf(`server %q: "catalog" must be a file of its own, and %s is %s`, alias, e.catalog, owner)
		}
		owners[key] = "the catalog of " + alias
		c.entries = append(c.entries, e)
		return nil
	})
}

func (e *entry) decode(object gjson.Result) error {
	return settings.Decode(object,
		settings.String("command", &e.command),
		settings.Strings("args", &e.args),
		settings.StringMap("env", &e.env),
		settings.Strings("envVars", &e.envVars),
		settings.String("cwd", &e.cwd),
		settings.Bool("inheritCwd", &e.inheritCwd),
		settings.String("catalog", &e.catalog),
		seconds("idleSeconds", &e.idle),
		settings.Bool("stateless", &e.stateless),
		seconds("startupSeconds", &e.startup),
		seconds("timeoutSeconds", &e.timeout),
		settings.Bool("dynamicTools", &e.dynamic),
		settings.Bool("deferredDiscovery", &e.deferred),
		settings.Strings("enabledTools", &e.enabledTools),
		settings.Strings("disabledTools", &e.disabledTools),
	)
}

func seconds(name string, to *time.Duration) settings.Key {
	return settings.Key{Name: name, Set: func(value gjson.Result) error {
		if value.Type != gjson.Number || value.Num < 0 || value.Num > maxSeconds {
			return fmt.Errorf("must be a number of seconds from 0 to %d", maxSeconds)
		}
		*to = time.Duration(value.Num * float64(time.Second))
		return nil
	}}
}

// resolve checks the keys against each other, and makes the paths absolute.
func (e *entry) resolve(c *Config) error {
	switch {
	case strings.TrimSpace(e.command) == "":
		return errors.New(`"command" is required`)
	case strings.TrimSpace(e.catalog) == "":
		return errors.New(`"catalog" is required: the file that its recording goes in`)
	case e.inheritCwd && e.cwd != "":
		return errors.New(`give "cwd" or "inheritCwd", not both`)
	case e.idle > 0 && !e.stateless:
		return errors.New(`"idleSeconds" above 0 needs "stateless": true, since a server that is stopped loses its state`)
	case e.startup == 0 || e.timeout == 0:
		return errors.New(`"startupSeconds" and "timeoutSeconds" must be above 0`)
	}
	for _, name := range slices.AppendSeq(slices.Clone(e.envVars), maps.Keys(e.env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return errors.New(`a variable's name in "env" or "envVars" is empty, or holds "=" or a NUL`)
		}
	}
	if e.catalog, e.dir = c.absolute(e.catalog), c.absolute(e.cwd); e.inheritCwd {
		e.dir = c.base.Dir
	}
	if info, err := os.Stat(e.dir); err != nil {
		return fmt.Errorf(`"cwd": %w`, err)
	} else if !info.IsDir() {
		return fmt.Errorf(`"cwd": %s is not a folder`, e.dir)
	}
	e.refresh = "`lazymcp gateway snapshot " + shellWord(c.path) + " " + e.alias + "`"
	return nil
}

// shellWord quotes a path, if it needs that, for a command that a person may paste.
func shellWord(path string) string {
	if strings.ContainsAny(path, " \t'\"`$&|;<>()[]{}*?!#") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}

func (c *Config) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(c.path), path)
}

// realPath follows the links in a path, as far as it exists.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return cmp.Or(target, path)
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// fileKey is the same for all the names of a file.
func fileKey(path string) string {
	if path = realPath(path); runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// spec returns what the engine needs to run a server.
func (c *Config) spec(e *entry) wrapper.Spec {
	env := slices.DeleteFunc(slices.Clone(c.base.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !e.claims(name) && slices.ContainsFunc(c.entries, func(other *entry) bool { return other.claims(name) })
	})
	spec := wrapper.Spec{
		Name: e.alias, Command: e.command, Args: e.args, Dir: e.dir,
		Env:         environ.Set(environ.Set(env, map[string]string{"PWD": e.dir}), e.env),
		IdleTimeout: e.idle, StartupTimeout: e.startup, CallTimeout: e.timeout,
	}
	if e.idle > 0 {
		spec.Policy = wrapper.Idle
	}
	return spec
}

func (e *entry) claims(variable string) bool {
	return slices.ContainsFunc(e.envVars, func(name string) bool { return environ.Same(name, variable) })
}

// launch returns the settings that a catalog is made for. Paths count as they are written,
// so a config can be moved together with its catalogs.
func (e *entry) launch() []catalog.Fact {
	dir := filepath.ToSlash(filepath.Clean(e.cwd))
	return []catalog.Fact{
		{Name: "command", Value: e.command},
		{Name: "args", Value: fmt.Sprintf("%q", e.args)},
		{Name: "cwd", Value: dir},
		{Name: "inheritCwd", Value: strconv.FormatBool(e.inheritCwd)},
		{Name: "env", Value: fmt.Sprintf("%q", e.env)},
		{Name: "envVars", Value: fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(e.envVars))))},
	}
}

// allows reports whether enabledTools and disabledTools let a tool through.
func (e *entry) allows(tool string) bool {
	return (e.enabledTools == nil || slices.Contains(e.enabledTools, tool)) && !slices.Contains(e.disabledTools, tool)
}
