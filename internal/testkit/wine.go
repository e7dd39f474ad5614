package testkit

import (
	"os"
	"path/filepath"
	"runtime"
)

// UnderWine says whether this is a Windows test that Wine runs.
func UnderWine() bool {
	_, err := os.Stat(filepath.Join(os.Getenv("SYSTEMROOT"), "system32", "wineboot.exe"))
	return runtime.GOOS == "windows" && err == nil
}
