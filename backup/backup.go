// Package backup keeps what makes setup safe to undo: snapshots of configs, the
// record of what was done to them, and their replacement in one step.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"lazymcp/internal/state"
)

// version is the format of the record and of each snapshot folder's index.
const version = 1

const (
	// patience is how long a lock is waited for.
	patience = time.Minute
	// abandoned is the age at which Claude Code takes over its own lock.
	abandoned = 15 * time.Second
	retry     = 20 * time.Millisecond
	// quietTries outlast a usual write by Claude Code.
	quietTries = 15
)

// Lock keeps other lazymcp commands from writing configs, snapshots or the record.
// The system releases it if the process dies.
func Lock(dir state.Dir) (unlock func(), err error) {
	if err := refuseRoot(filepath.Dir(string(dir))); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(dir.Path("setup.lock"))
	if _, err := lock.TryLockContext(ctx, retry); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another `lazymcp setup` is still writing; try again when it has finished")
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// LockBeside takes the lock that Claude Code holds while it writes a file: a folder
// beside the path, even where that is a link. It calls waiting, if given, if that takes a while.
func LockBeside(path string, waiting func(lock string)) (unlock func(), err error) {
	lock := path + ".lock"
	for tries, deadline := 0, time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(retry) {
		if tries++; tries == quietTries && waiting != nil {
			waiting(lock)
		}
		if err := os.Mkdir(lock, 0o700); err == nil {
			return func() { _ = os.Remove(lock) }, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > abandoned {
			if err := os.Remove(lock); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("its client still holds %s; try again later", lock)
}

// writePrivate writes a file of ours in one step, and has it on disk before it returns.
// The caller holds the lock.
func writePrivate(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return swap(path, text, nil, nil)
}
