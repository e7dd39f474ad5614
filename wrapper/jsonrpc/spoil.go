//go:build !race

package jsonrpc

func spoil([]byte) {}
