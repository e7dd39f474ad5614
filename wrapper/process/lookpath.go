package process

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// LookPath returns the absolute path of the command's program. It goes by the command's
// own environment and directory, never by this process's.
func LookPath(c Command) (string, error) {
	if c.Name == "" {
		return "", errors.New("the command is empty; name a program to run")
	}
	folders, searched := []string{""}, filepath.Base(c.Name) == c.Name
	if searched {
		folders = searchPath(c)
	}
	var refusal error
	for _, folder := range folders {
		path, err := c.abs(folder)
		if err != nil {
			continue
		}
		if path, err = program(c, path); err == nil {
			return path, nil
		}
		if refusal == nil && errors.Is(err, fs.ErrPermission) {
			refusal = fmt.Errorf("command %q is not an executable file (%w); check its path and permissions", c.Name, err)
		}
	}
	switch {
	case refusal != nil:
		return "", refusal
	case searched:
		return "", fmt.Errorf("command %q was not found in PATH; install it, or give its full path", c.Name)
	}
	return "", fmt.Errorf("command %q was not found; check its path", c.Name)
}

// abs places the command's name in a folder of PATH. It does not clean the result,
// since "link/.." is not always ".".
func (c Command) abs(folder string) (string, error) {
	const separator = string(filepath.Separator)
	path := c.Name
	if folder != "" {
		path = strings.TrimSuffix(folder, separator) + separator + path
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := filepath.Abs(c.Dir)
	if strings.HasPrefix(filepath.FromSlash(path), separator) {
		return filepath.VolumeName(dir) + path, err // Windows: on the directory's drive
	}
	return strings.TrimSuffix(dir, separator) + separator + strings.TrimPrefix(path, "."+separator), err
}
