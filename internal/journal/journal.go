// Package journal keeps a bounded log for each server: why it woke, stopped or failed.
// Logs hold no message bodies.
package journal

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"lazymcp/internal/secret"
	"lazymcp/internal/state"
)

const (
	folder  = "logs"
	header  = "# lazymcp log, format 1\n"
	suffix  = ".log"
	older   = ".1"
	maxSize = 256 << 10
	maxLine = 4 << 10
	stamp   = "2006-01-02T15:04:05.000Z"

	// A name with other letters is written in hex, after the mark encoded.
	plainLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.@"
	encoded      = "="
)

// Log is the path of a log file, to which several processes may append.
// Logging never fails: a server must run even when its log cannot be written.
type Log string

// For returns a server's log.
func For(dir state.Dir, name string) Log {
	if strings.Trim(name, plainLetters) != "" {
		name = encoded + hex.EncodeToString([]byte(name))
	}
	return Log(dir.Path(folder, name[:min(len(name), 201)]+suffix))
}

// Printf appends one event.
func (l Log) Printf(format string, args ...any) {
	l.append(fmt.Sprintf(format, args...))
}

// append writes a line for each line of text.
func (l Log) append(text string) {
	path := string(l)
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		_ = os.Rename(path, path+older)
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	var b strings.Builder
	if info, err := f.Stat(); err == nil && info.Size() == 0 {
		b.WriteString(header)
	}
	now := time.Now().UTC().Format(stamp)
	for line := range strings.Lines(text) {
		// Servers in debug mode echo their traffic on stderr.
		if strings.Contains(line, `"jsonrpc"`) {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		fmt.Fprintf(&b, "%s [%d] %s\n", now, os.Getpid(), secret.Printable(line[:min(len(line), maxLine)]))
	}
	_, _ = f.WriteString(b.String())
}
