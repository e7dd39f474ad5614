package daemon

import (
	"fmt"
	"path/filepath"

	"lazymcp/internal/settings"
	"lazymcp/wrapper"
)

// Config lists a daemon's named servers.
type Config struct {
	Path   string // of the daemon config; empty if the server files were given one by one
	Socket string
	Files  []string
}

// ReadConfig reads a daemon config. The paths in it are relative to the file.
func ReadConfig(path string) (Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Config{}, err
	}
	object, err := settings.Read(path)
	if err != nil {
		return Config{}, err
	}
	c := Config{Path: path}
	if err := settings.Decode(object, settings.String("socket", &c.Socket), settings.Strings("configs", &c.Files)); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	c.Socket = wrapper.ResolvePath(filepath.Dir(path), c.Socket)
	for i, file := range c.Files {
		c.Files[i] = wrapper.ResolvePath(filepath.Dir(path), file)
	}
	return c, nil
}

// Check says what is wrong with a server file.
func (c Config) Check() error {
	_, err := c.specs()
	return err
}

// specs reads the server files, by name.
func (c Config) specs() (map[string]wrapper.Spec, error) {
	specs, files := map[string]wrapper.Spec{}, map[string]string{}
	for _, file := range c.Files {
		spec, err := wrapper.ReadFile(file, wrapper.Here())
		if err != nil {
			return nil, err
		}
		if other, taken := files[spec.Name]; taken {
			return nil, fmt.Errorf("%s and %s both name a server %q", other, file, spec.Name)
		}
		specs[spec.Name], files[spec.Name] = spec, file
	}
	return specs, nil
}
