package journal

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// Stderr returns a writer that logs the stderr of a server that has no client to take it.
// Whole lines pass through mask, so that a secret split over two writes is still found.
func (l Log) Stderr(mask func(string) string) io.Writer {
	return &stderr{log: l, mask: mask}
}

type stderr struct {
	log  Log
	mask func(string) string

	mu   sync.Mutex
	line []byte
}

func (s *stderr) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), 2*maxLine-len(s.line))]...)
		if part[len(part)-1] != '\n' {
			break
		}
		if line := bytes.TrimSpace(s.line); len(line) > 0 {
			text.WriteString("stderr: " + string(line) + "\n")
		}
		s.line = s.line[:0]
	}
	if text.Len() > 0 {
		s.log.append(s.mask(text.String()))
	}
	return len(p), nil
}
