//go:build unix

package service

import (
	"os"

	"golang.org/x/sys/unix"
)

const suffix = ""

func runnable(path string) bool { return unix.Access(path, unix.X_OK) == nil }

// replaceProgram leaves running copies their old file.
func replaceProgram(from, to string) error { return os.Rename(from, to) }
