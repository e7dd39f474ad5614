// Package build says which build of lazymcp is running.
package build

// Version and ID are set by the linker, to the same values in both programs.
var (
	// Version is the release, for people.
	Version = "dev"
	// ID changes whenever the source does. The daemon's socket is named for it.
	ID = "dev"
)
