package process

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// searchPath starts with the working directory, as the clients and cmd.exe do.
func searchPath(c Command) []string {
	path, _ := c.Getenv("PATH")
	if _, off := c.Getenv("NoDefaultCurrentDirectoryInExePath"); off {
		return filepath.SplitList(path)
	}
	return append([]string{""}, filepath.SplitList(path)...)
}

// program adds the extension under which a path can be run. A file with none, such as
// the shell script npx beside npx.cmd, cannot be.
func program(c Command, path string) (string, error) {
	listed, _ := c.Getenv("PATHEXT")
	extensions := strings.Split(strings.ToLower(cmp.Or(listed, ".com;.exe;.bat;.cmd")), ";")
	for _, extension := range append([]string{""}, extensions...) {
		switch strings.ToLower(filepath.Ext(path + extension)) {
		case ".com", ".exe", ".bat", ".cmd":
			if info, err := os.Stat(path + extension); err == nil && !info.IsDir() {
				return filepath.Clean(path + extension), nil
			}
		}
	}
	return "", fs.ErrNotExist
}
