package process

import (
	"bytes"
	"cmp"
	"strings"
	"sync"
)

const (
	defaultTailLines = 20
	tailBytesPerLine = 400
	leastTailBytes   = 4 << 10
)

// tail keeps the last lines of a stream, within a number of bytes.
type tail struct {
	lines int

	mu   sync.Mutex
	text []byte
}

func (t *tail) limits() (lines, size int) {
	lines = cmp.Or(max(t.lines, 0), defaultTailLines)
	return lines, max(lines*tailBytesPerLine, leastTailBytes)
}

func (t *tail) add(chunk []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, chunk...)
	if _, size := t.limits(); len(t.text) > 2*size {
		t.text = append(t.text[:0], t.text[len(t.text)-size:]...)
	}
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines, size := t.limits()
	text := bytes.TrimRight(t.text[max(len(t.text)-size, 0):], "\r\n")
	start := len(text)
	for ; lines > 0 && start >= 0; lines-- {
		start = bytes.LastIndexByte(text[:start], '\n')
	}
	return strings.ToValidUTF8(string(text[start+1:]), "\uFFFD")
}
