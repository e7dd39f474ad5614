package wrapper

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"lazymcp/internal/claude"
	"lazymcp/internal/journal"
	"lazymcp/internal/secret"
	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/process"
)

// Defaults for a Spec.
const (
	DefaultIdleTimeout = 5 * time.Minute
	// DefaultStartupTimeout leaves time for npx or docker to download a server.
	DefaultStartupTimeout = 3 * time.Minute
)

// Store keeps a server's catalogs between sessions.
type Store interface {
	// Load returns the catalog for a client, or an error that says why there is none.
	Load(catalog.Client) (*catalog.Catalog, error)
	Save(catalog.Client, *catalog.Catalog) error
}

// Config is a Spec made ready to run. Prepare fills it in, and front ends replace what they need to.
type Config struct {
	Spec   // with its defaults, and the directory and environment that the server will get
	State  state.Dir
	Salt   catalog.Salt
	Launch catalog.Launch
	Log    journal.Log
	// TiedBy names what in the project keeps AnyDir from having an effect.
	TiedBy string

	Connect Connector // Prepare sets it for a local server only
	Store   Store     // nil: nothing is replayed
	// Permit, if set, can forbid a start.
	Permit func(catalog.Client) error
	// Stray, if set, takes the lines of the server's stdout that are not messages. It must not block.
	Stray func(line string)
	// Stay keeps the upstream until it ends, for one that does its own sleeping.
	Stay bool
	// Refresh is the command that accepts a change which strict mode refuses.
	Refresh string
	// Overlay, if set, adds to what the server offers, and leaves every start but the first to Restart.
	Overlay Overlay
}

// Prepare resolves a Spec. A local server's stderr goes to stderr, or to the log if that is nil.
// It starts nothing, and whatever is wrong with the command shows when it is started.
func Prepare(spec Spec, dir state.Dir, stderr io.Writer) Config {
	spec.Policy = cmp.Or(spec.Policy, Keep)
	spec.IdleTimeout = cmp.Or(spec.IdleTimeout, DefaultIdleTimeout)
	spec.StartupTimeout = cmp.Or(spec.StartupTimeout, DefaultStartupTimeout)
	spec.Name = cmp.Or(spec.Name, spec.defaultName())
	cfg := Config{
		Spec: spec, State: dir, Salt: catalog.LoadSalt(dir), Log: spec.log(dir),
		Refresh: "`lazymcp run --refresh-cache` with this entry's arguments",
	}
	if spec.URL != "" {
		cfg.Launch = remoteLaunch(spec)
	} else {
		cfg.prepareLocal(stderr)
	}
	if !spec.DisableCache {
		cfg.Store = cfg.Catalogs()
	}
	return cfg
}

// Catalogs returns the server's catalogs on disk.
func (c Config) Catalogs() *catalog.Store {
	return catalog.Open(cmp.Or(c.CacheDir, catalog.Root(c.State)), c.Salt, c.Launch, c.Strict)
}

// Sharing returns what sessions must agree on, besides their protocol, to share a server.
func (c Config) Sharing() []catalog.Fact {
	return append(slices.Concat(c.Launch.Files, c.Launch.Facts), catalog.Fact{Name: "the command line", Value: c.Salt.Hash(c.Launch.Server...)},
		catalog.Fact{Name: "the launch settings", Value: strconv.FormatBool(c.HeaderFraming) + strconv.FormatBool(c.ExactCommand)},
		// One entry's word that a variable does not matter must not hand its value to another entry.
		catalog.Fact{Name: "the ignored variables", Value: strings.Join(c.IgnoreEnv, ",")})
}

func (c *Config) prepareLocal(stderr io.Writer) {
	env, dir := c.Env, c.Dir
	c.Permit = func(client catalog.Client) error {
		if client.Name != "claude-code" {
			return nil
		}
		return claude.Denied(filepath.Dir(string(c.State)), env, dir, c.Launch.Server)
	}

	executable, _ := process.LookPath(c.Process())
	if c.AnyDir {
		c.leaveProject(executable)
	}
	c.Launch = catalog.Launch{
		Server: append([]string{c.Command}, c.Args...),
		Files:  catalog.Files(executable, c.Args, c.Dir),
		Facts: slices.Concat(
			catalog.Environment(c.Env, c.IgnoreEnv),
			[]catalog.Fact{{Name: catalog.Directory, Value: c.Dir}, {Name: "the pinned protocol version", Value: c.ProtocolVersion}}),
	}

	// These are made when first needed, since most sessions never start their server.
	local := func() Local { return Local{Spec: c.Spec, State: c.State, Stderr: stderr} }
	strays := sync.OnceValue(func() func(string) { return local().Strays() })
	c.Connect = func(Start) (Upstream, error) { return local().Start() }
	c.Stray = func(line string) { strays()(line) }
}

func remoteLaunch(spec Spec) catalog.Launch {
	launch := catalog.Launch{Server: []string{spec.URL}, Facts: []catalog.Fact{
		{Name: "the transport", Value: strconv.FormatBool(spec.SSE)},
		{Name: "the pinned protocol version", Value: spec.ProtocolVersion},
	}}
	for _, name := range slices.Sorted(maps.Keys(spec.Headers)) {
		launch.Facts = append(launch.Facts, catalog.Fact{Name: "the header " + name, Value: spec.Headers[name]})
	}
	return launch
}

// Process returns the command that starts a local server.
func (s Spec) Process() process.Command {
	return process.Command{Name: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir}
}

func (s Spec) log(dir state.Dir) journal.Log {
	return cmp.Or(journal.Log(s.LogFile), journal.For(dir, s.Name))
}

// ErrorPrefix starts every error that a client gets from lazymcp rather than from the server.
func (s Spec) ErrorPrefix() string { return "lazymcp: " + s.Name + ": " }

// Mask hides the server's secrets in text that it wrote.
func (s Spec) Mask(text string) string { return secret.Text(text, s.Env, s.Args) }

// defaultName is the host of a URL, the package behind a launcher, or the program.
func (s Spec) defaultName() string {
	if _, rest, remote := strings.Cut(s.URL, "://"); remote {
		host := rest[:strings.IndexAny(rest+"/", "/?#")]
		return host[strings.LastIndex(host, "@")+1:]
	}
	name := filepath.Base(s.Command)
	switch strings.TrimSuffix(name, filepath.Ext(name)) {
	case "npx", "bunx", "uvx", "node", "python", "python3":
		if i := slices.IndexFunc(s.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			return filepath.Base(secret.Args(append([]string{s.Command}, s.Args...))[i+1])
		}
	}
	return name
}

// Here returns a Spec with this process's environment and directory.
func Here() Spec {
	dir, _ := os.Getwd()
	return Spec{Env: os.Environ(), Dir: dir}
}
