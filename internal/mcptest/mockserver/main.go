// Command mockserver runs the mock server on stdio. Its argument is the folder of its script.
package main

import (
	"os"

	"lazymcp/internal/mcptest/mock"
)

func main() { mock.Serve(os.Args[1]) }
