package wrapper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/environ"
	"lazymcp/internal/settings"
)

// ReadFile reads a server file. The environment and directory come from base.
func ReadFile(path string, base Spec) (Spec, error) {
	object, err := settings.Read(path)
	if err != nil {
		return base, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return base, err
	}
	f := serverFile{spec: base, folder: folder}
	if err = f.decode(object); err == nil {
		err = f.resolve()
	}
	if err != nil {
		return base, fmt.Errorf("%s: %w", path, err)
	}
	if f.spec.Name == "" {
		f.spec.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	return f.spec, nil
}

// serverFile holds the values that do not go into the Spec as they are.
type serverFile struct {
	spec   Spec
	folder string

	env                             map[string]string
	cwd, sharing, framing, protocol string
}

func (f *serverFile) decode(object gjson.Result) error {
	s := &f.spec
	duration := func(name string, to *time.Duration) settings.Key {
		return settings.Key{Name: name, Set: func(value gjson.Result) (err error) {
			*to, err = parseDuration(value.String(), true)
			return err
		}}
	}
	return settings.Decode(object,
		settings.String("name", &s.Name),
		settings.String("command", &s.Command),
		settings.Strings("args", &s.Args),
		settings.StringMap("env", &f.env),
		settings.String("cwd", &f.cwd),
		settings.String("url", &s.URL),
		settings.Choice("protocol", &f.protocol, "streamable-http", "http", "sse"),
		settings.StringMap("headers", &s.Headers),
		settings.Int("local_port", &s.LocalPort, 0, 65535),
		settings.Choice("sharing", &f.sharing, "shared", "session"),
		duration("idle_timeout", &s.IdleTimeout),
		duration("startup_timeout", &s.StartupTimeout),
		duration("call_timeout", &s.CallTimeout),
		settings.String("cache_dir", &s.CacheDir),
		settings.Bool("disable_cache", &s.DisableCache),
		settings.String("log_file", &s.LogFile),
		settings.String("real_protocol_version", &s.ProtocolVersion),
		settings.Choice("real_framing", &f.framing, "jsonl", "header"),
		settings.Int("schema_version", new(int), 0, 1),
	)
}

func (f *serverFile) resolve() error {
	s := &f.spec
	if (s.Command == "") == (s.URL == "") {
		return errors.New(`give either "command" or "url"`)
	}
	if s.URL == "" && (s.Headers != nil || s.LocalPort != 0 || f.protocol != "") {
		return errors.New(`"protocol", "headers" and "local_port" need a "url"`)
	}
	if _, err := time.Parse(time.DateOnly, s.ProtocolVersion); err != nil && s.ProtocolVersion != "" {
		return fmt.Errorf(`"real_protocol_version": %q is not a version such as 2025-06-18`, s.ProtocolVersion)
	}
	if err := f.expandAll(); err != nil {
		return err
	}
	for _, path := range []*string{&f.cwd, &s.CacheDir, &s.LogFile} {
		*path = ResolvePath(f.folder, *path)
	}
	if f.cwd != "" {
		s.Dir = f.cwd
		s.Env = environ.Set(s.Env, map[string]string{"PWD": f.cwd})
	}
	s.Env = environ.Set(s.Env, f.env)
	s.SSE, s.HeaderFraming = f.protocol == "sse", f.framing == "header"
	switch {
	case f.sharing == "shared":
		s.Policy = Shared
	case s.IdleTimeout > 0:
		s.Policy = Idle
	}
	return nil
}

func (f *serverFile) expandAll() error {
	s := &f.spec
	var failures []error
	expand := func(text string) string {
		expanded, err := Expand(text, s.Env)
		failures = append(failures, err)
		return expanded
	}
	for _, field := range []*string{&s.Command, &f.cwd, &s.URL, &s.CacheDir, &s.LogFile} {
		*field = expand(*field)
	}
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for _, values := range []map[string]string{f.env, s.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return errors.Join(failures...)
}

// Expand replaces ${NAME} and $NAME with variables of env. An unset ${NAME} is an error.
// Any other dollar sign stays, since passwords and shell scripts have them.
func Expand(text string, env []string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		inner, braced := strings.CutPrefix(after, "{")
		rest := strings.TrimLeftFunc(inner, func(r rune) bool {
			return r == '_' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
		})
		name := inner[:len(inner)-len(rest)]
		rest, closed := rest, !braced
		if braced {
			rest, closed = strings.CutPrefix(rest, "}")
		}
		value, set := environ.Lookup(env, name)
		switch {
		case name != "" && closed && set:
			out.WriteString(value)
			text = rest
		case name != "" && closed && braced:
			return "", fmt.Errorf("the variable %s is not set", name)
		default:
			out.WriteByte('$')
			text = after
		}
	}
}

// ResolvePath makes a path in a settings file absolute, from the file's folder or from ~.
func ResolvePath(folder, path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
