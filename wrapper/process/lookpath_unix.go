//go:build unix

package process

import (
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

func searchPath(c Command) []string {
	path, ok := c.Getenv("PATH")
	if !ok {
		path = "/usr/bin:/bin" // as execvp does
	}
	return strings.Split(path, ":")
}

// program checks that a path can be run.
func program(_ Command, path string) (string, error) {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return "", fs.ErrNotExist
	}
	if info.Mode&unix.S_IFMT != unix.S_IFREG || unix.Access(path, unix.X_OK) != nil {
		return "", &fs.PathError{Op: "run", Path: path, Err: fs.ErrPermission}
	}
	return path, nil
}
