// Command demo shows lazymcp at work in a throwaway home, on sample configs and the bundled
// server. It needs no AI client, and expects lazymcp and demoserver on PATH. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"lazymcp/internal/testkit"
)

func main() {
	dir, err := os.MkdirTemp("", "lazymcp-demo")
	if err == nil {
		err = errors.Join(demo{testkit.Home(dir), "lazymcp", os.Stdout}.run(context.Background()), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
