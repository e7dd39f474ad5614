package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// MaxMessage is the size of the largest message, in bytes.
const MaxMessage = 64 << 20

// ErrTooLarge reports a message over MaxMessage.
var ErrTooLarge = errors.New("a message is larger than the limit of 64 MiB")

// Copy reads src until it fails and writes whole lines to dst, as many at a time as
// have arrived. It returns nil at the end of input.
func Copy(dst io.Writer, src io.Reader) error {
	buf := make([]byte, 16<<10)
	held := 0
	for {
		if held == len(buf) {
			if held > MaxMessage {
				return ErrTooLarge
			}
			buf = append(buf, make([]byte, min(held, MaxMessage+1-held))...)
		}
		n, err := src.Read(buf[held:])
		end := bytes.LastIndexByte(buf[held:held+n], '\n')
		if end >= 0 {
			end += held + 1
			if _, err := dst.Write(buf[:end]); err != nil {
				return err
			}
			held = copy(buf, buf[end:held+n])
		} else {
			held += n
		}
		if err != nil {
			if json.Valid(buf[:held]) {
				_, _ = dst.Write(append(buf[:held], '\n'))
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}
