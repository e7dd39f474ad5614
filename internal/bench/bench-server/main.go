// Command bench-server serves the trivial server on stdio. Its argument is the number of tools.
package main

import (
	"os"
	"strconv"

	"lazymcp/internal/bench/trivial"
	"lazymcp/internal/pipe"
	"lazymcp/wrapper/jsonrpc"
)

type replier struct {
	server trivial.Server
	out    []byte
}

// Write answers all the requests that arrived together in one write.
func (r *replier) Write(lines []byte) (int, error) {
	r.out = r.out[:0]
	jsonrpc.Each(lines, func(m jsonrpc.Message) { r.out = r.server.Answer(r.out, m) })
	_, err := os.Stdout.Write(r.out)
	return len(lines), err
}

func main() {
	tools, err := strconv.Atoi(os.Args[1])
	if err == nil {
		err = jsonrpc.Copy(&replier{server: trivial.Server(tools)}, &pipe.Direct{File: os.Stdin})
	}
	if err != nil {
		_, _ = os.Stderr.WriteString("bench-server: " + err.Error() + "\n")
		os.Exit(1)
	}
}
