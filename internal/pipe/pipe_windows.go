package pipe

import (
	"io"
	"os"
)

// OneProcessor does nothing here.
func OneProcessor() {}

// Environment is empty here.
var Environment []string

// Stdin returns this process's stdin.
func Stdin() io.Reader { return NewDirect(os.Stdin) }
