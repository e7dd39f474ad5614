//go:build race

package jsonrpc

// spoil overwrites lines that have been handled, so that under the race detector a view
// kept past its Write fails every time, and not only when later input lands on it.
func spoil(p []byte) { clear(p) }
