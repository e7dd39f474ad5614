package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const suffix = ".exe"

func runnable(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// replaceProgram moves a running program aside, as Windows lets it be renamed but
// not replaced. Those moved aside earlier are removed once they have stopped.
func replaceProgram(from, to string) error {
	files, _ := os.ReadDir(filepath.Dir(to))
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".old") {
			_ = os.Remove(filepath.Join(filepath.Dir(to), file.Name()))
		}
	}
	if os.Rename(from, to) == nil {
		return nil
	}
	aside := fmt.Sprintf("%s.%d.old", to, time.Now().UnixNano())
	if err := os.Rename(to, aside); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Rename(aside, to))
	}
	return nil
}
