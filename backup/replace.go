package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrChanged says that another program wrote to a file since it was read.
var ErrChanged = errors.New("another program keeps changing it; close that program and try again")

// Replaceable says why Replace would refuse a file, without writing anything.
func Replaceable(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	// The mode says what its owner wants, even to root, who could write anyway.
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only; make it writable and run this again")
	}
	return replaceable(target, info)
}

// Replace gives a file new text in one step if it still holds the old, and otherwise
// returns ErrChanged. Links stay links, and mode, owner and access lists stay.
// The caller holds the lock.
func Replace(path, old, text string) error {
	if err := Replaceable(path); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return swap(target, text,
		func(temp *os.File) error { return copyAccess(target, temp) },
		func() error {
			if !Holds(path, old) {
				return ErrChanged
			}
			return nil
		})
}

// swap writes text beside path and renames it into place. It calls prepare, if
// given, on the written file, and check at the last moment.
func swap(path, text string, prepare func(*os.File) error, check func() error) error {
	// The name is fixed so that a rerun clears what a killed run left.
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lazymcp-tmp")
	_ = os.Remove(name)
	temp, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = temp.WriteString(text); err == nil && prepare != nil {
		err = prepare(temp)
	}
	if err == nil {
		err = temp.Sync()
	}
	if closed := temp.Close(); err == nil {
		err = closed
	}
	if err == nil && check != nil {
		err = check()
	}
	if err == nil {
		err = os.Rename(name, path)
	}
	if err != nil {
		_ = os.Remove(name)
		return err
	}
	// The file is in place by now, and not every system can sync a folder.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return nil
}

// Holds says whether a file holds exactly text, and was not written or replaced while it was read.
func Holds(path, text string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	before, err := file.Stat()
	if err != nil || before.Size() != int64(len(text)) {
		return false
	}
	chunk := make([]byte, min(len(text), 256<<10))
	for text != "" {
		chunk = chunk[:min(len(chunk), len(text))]
		if _, err := io.ReadFull(file, chunk); err != nil || string(chunk) != text[:len(chunk)] {
			return false
		}
		text = text[len(chunk):]
	}
	after, err := os.Stat(path)
	return err == nil && same(before, after)
}

func same(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Recreate writes a config that has been deleted, for its owner alone. The caller holds the lock.
func Recreate(path, text string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s is a broken link, or has just been made; remove it or run this again", path)
	}
	return writePrivate(path, text)
}
