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
	small := make([]byte, 8<<10)
	buf, held := small, 0
	for {
		if held == len(buf) {
			if held > MaxMessage {
				return ErrTooLarge
			}
			if buf = grow(buf, MaxMessage+1); len(buf) <= largeSize {
				small = buf
			}
		}
		n, err := src.Read(buf[held:])
		fresh := buf[held : held+n]
		held += n
		// IndexByte is vectorised and LastIndexByte is not, which tells on a long line.
		if bytes.IndexByte(fresh, '\n') >= 0 {
			end := held - n + bytes.LastIndexByte(fresh, '\n') + 1
			if _, err := dst.Write(buf[:end]); err != nil {
				return err
			}
			spoil(buf[:end])
			rest := buf[end:held]
			if len(buf) > largeSize && len(rest) < len(small) {
				held = copy(small, rest)
				reuse(buf)
				buf = small
			} else {
				held = copy(buf, rest)
			}
		}
		if err == nil {
			continue
		}
		// A last line may lack its newline, but half a message is no message.
		if held > 0 && json.Valid(buf[:held]) {
			_, _ = dst.Write(append(buf[:held:held], '\n'))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}
