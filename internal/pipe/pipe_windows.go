package pipe

import (
	"io"
	"os"
	"time"
)

// OneProcessor does nothing here.
func OneProcessor() {}

// Environment is empty here.
var Environment []string

// Stdin returns this process's stdin.
func Stdin() io.Reader { return NewDirect(os.Stdin) }

// RestoreStdin has nothing to restore here.
func RestoreStdin() {}

// Read reads a file.
func Read(f *os.File, p []byte) (int, error) { return f.Read(p) }

// Gather leaves every piece to Write.
func Gather(*os.File, [][]byte) int { return 0 }

// Readable cannot tell here, and does not wait.
func Readable(int, time.Duration) bool { return false }
