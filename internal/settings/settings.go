// Package settings reads lazymcp's own JSON files (server files, daemon and gateway
// configs) as people save them, and names what is wrong with one.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

const (
	maxSize  = 256 << 20
	maxDepth = 1000
)

// Read returns the top-level object of a file. A byte order mark, comments and trailing commas are accepted.
func Read(path string) (gjson.Result, error) {
	f, err := os.Open(path)
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = f.Close() }()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		if info.Size() > maxSize {
			return gjson.Result{}, fmt.Errorf("%s is larger than the limit of 256 MiB", path)
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(f, maxSize)); err != nil {
		return gjson.Result{}, err
	}
	object, err := Parse(data.Bytes())
	if err != nil {
		return object, fmt.Errorf("%s: %w", path, err)
	}
	return object, nil
}

// Parse is Read for a file's bytes, which it may change.
func Parse(data []byte) (gjson.Result, error) {
	data = decode(data)
	if err := blankExtras(data); err != nil {
		return gjson.Result{}, err
	}
	if !gjson.ValidBytes(data) { // which recurses, and so comes after the limit on depth
		var syntax *json.SyntaxError
		if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
			return gjson.Result{}, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n")), err)
		}
	}
	object := gjson.ParseBytes(data)
	if !object.IsObject() {
		return object, errors.New("the file must hold one JSON object")
	}
	return object, nil
}

// decode drops a byte order mark, and converts the UTF-16 that Windows PowerShell writes.
func decode(data []byte) []byte {
	if rest, ok := bytes.CutPrefix(data, []byte("\xff\xfe")); ok {
		units := make([]uint16, len(rest)/2)
		for i := range units {
			units[i] = uint16(rest[2*i]) | uint16(rest[2*i+1])<<8
		}
		return []byte(string(utf16.Decode(units)))
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}

// blankExtras overwrites comments and trailing commas, keeping line numbers. A library
// does this for client files, but the runtime links none.
func blankExtras(data []byte) error {
	depth, last, beforeLast := 0, -1, -1 // the last two bytes that were neither blank nor comment
	for i := 0; i < len(data); i++ {
		if data[i] == '/' {
			blank(data[i:commentEnd(data, i)])
		}
		switch data[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			i = stringEnd(data, i)
		case '{', '[':
			if depth++; depth > maxDepth {
				return errors.New("the file is nested deeper than the limit of 1,000 levels")
			}
		case '}', ']':
			if depth--; beforeLast >= 0 && data[last] == ',' && data[beforeLast] != '[' && data[beforeLast] != '{' {
				data[last] = ' '
			}
		}
		last, beforeLast = i, last
	}
	return nil
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

// stringEnd returns the place of the quote that ends the string which starts at i.
func stringEnd(data []byte, i int) int {
	for i++; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

// commentEnd returns the end of the comment that starts at i, or i if none does.
func commentEnd(data []byte, i int) int {
	rest := data[i:]
	if bytes.HasPrefix(rest, []byte("//")) {
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		return i + len(line)
	}
	if body, ok := bytes.CutPrefix(rest, []byte("/*")); ok {
		if end := bytes.Index(body, []byte("*/")); end >= 0 {
			return i + end + 4
		}
	}
	return i
}

// Key is a key that an object may have, and what to do with its value.
type Key struct {
	Name string
	Set  func(gjson.Result) error
}

// Decode hands each value of an object to its key. An unknown or repeated key is an
// error, and null counts as absent.
func Decode(object gjson.Result, keys ...Key) error {
	return Members(object, func(name string, value gjson.Result) error {
		names := make([]string, len(keys))
		for i, key := range keys {
			if names[i] = key.Name; key.Name != name {
				continue
			}
			if value.Type == gjson.Null {
				return nil
			}
			if err := key.Set(value); err != nil {
				return fmt.Errorf("%q: %w", name, err)
			}
			return nil
		}
		return fmt.Errorf("unknown key %q; the keys are %s", name, strings.Join(names, ", "))
	})
}

// Members visits the members of an object in order. A repeated key is an error.
func Members(object gjson.Result, visit func(name string, value gjson.Result) error) error {
	if !object.IsObject() {
		return errors.New("must be an object")
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if seen[key.Str] {
			return fmt.Errorf("the key %q appears twice", key.Str)
		}
		seen[key.Str] = true
		if err := visit(key.Str, value); err != nil {
			return err
		}
	}
	return nil
}
