package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// WriteFramed writes each line of p behind a Content-Length header, for the servers that
// took their framing from the Language Server Protocol.
func WriteFramed(dst io.Writer, p []byte) error {
	var out []byte
	for line := range bytes.Lines(p) {
		line = bytes.TrimSpace(line)
		out = append(fmt.Appendf(out, "Content-Length: %d\r\n\r\n", len(line)), line...)
	}
	_, err := dst.Write(out)
	return err
}

// CopyFramed is Copy from a stream with Content-Length framing. Text outside any frame
// is passed on as lines.
func CopyFramed(dst io.Writer, src io.Reader) error {
	r := bufio.NewReaderSize(src, largeSize)
	length := -1
	for {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		var out []byte
		switch name, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":")); {
		case bytes.EqualFold(name, []byte("Content-Length")):
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil || length < 0 {
				return errors.New("a Content-Length header does not hold a length")
			} else if length > MaxMessage {
				return ErrTooLarge
			}
			continue
		case len(name) == 0 && length >= 0:
			if out, err = readBody(r, length); err != nil {
				return nil //nolint:nilerr // the input ended inside a message
			}
			length = -1
		case length >= 0 || bytes.EqualFold(name, []byte("Content-Type")):
			continue
		default:
			out = bytes.Clone(bytes.TrimRight(line, "\r\n"))
		}
		if _, err := dst.Write(append(out, '\n')); err != nil {
			return err
		}
	}
}

func readBody(r io.Reader, length int) ([]byte, error) {
	body := make([]byte, length, length+1)
	_, err := io.ReadFull(r, body)
	return OneLine(body), err
}

// OneLine turns the line breaks of a JSON text into blanks, in place. In JSON they can only
// stand between tokens, so no value changes.
func OneLine(text []byte) []byte {
	for _, lineBreak := range []byte{'\n', '\r'} {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return text
}
