// Command bench-relay runs a command and copies bytes to and from it, parsing nothing.
// It is the benchmark's floor: the cost of any Go program between a client and a server.
package main

import (
	"io"
	"os"
	"os/exec"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	// Given the files themselves, exec would hand them to the child and copy nothing.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reader{os.Stdin}, writer{os.Stdout}, os.Stderr
	if err := cmd.Run(); err != nil {
		_, _ = os.Stderr.WriteString("bench-relay: " + err.Error() + "\n")
		os.Exit(1)
	}
}

type (
	reader struct{ io.Reader }
	writer struct{ io.Writer }
)
