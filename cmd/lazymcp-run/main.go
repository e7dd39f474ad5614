// A waking wrapper chooses its own number of processors, so Go need not start a goroutine to follow the machine's.
//go:debug updatemaxprocs=0

// Command lazymcp-run stands in for an MCP server, and starts it on first use.
package main

import (
	"os"

	"lazymcp/wrapper/run"
)

func main() {
	run.Init()
	os.Exit(run.Main(os.Args[1:]))
}
