// Package service installs lazymcp for the user: the programs under ~/.lazymcp/bin,
// where entries can rely on them whatever becomes of the download or checkout, and the user service.
package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"lazymcp/internal/state"
)

// The programs' names.
const (
	CLI     = "lazymcp"
	Runtime = "lazymcp-run"
)

// Programs are the two programs, where they came and where they are installed.
type Programs struct {
	From  string // a folder
	State state.Dir
}

// FindPrograms returns the programs beside the one that is running.
func FindPrograms(dir state.Dir) (Programs, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return Programs{}, fmt.Errorf("cannot find the running program: %w", err)
	}
	return Programs{From: filepath.Dir(self), State: dir}, nil
}

// Path returns where a program is installed.
func (p Programs) Path(name string) string { return p.State.Path("bin", name+suffix) }

func (p Programs) source(name string) string { return filepath.Join(p.From, name+suffix) }

// Condition is how the installed programs compare with those that came.
type Condition string

// The conditions.
const (
	Current  Condition = "current"
	Missing  Condition = "missing"
	Outdated Condition = "outdated"
)

// Check compares the installed programs with those that came.
func (p Programs) Check() Condition {
	switch {
	case !runnable(p.Path(Runtime)):
		return Missing
	case p.differs(Runtime) || p.differs(CLI):
		return Outdated
	}
	return Current
}

// differs is false if there is nothing better to install.
func (p Programs) differs(name string) bool {
	from, err := os.Stat(p.source(name))
	if err != nil {
		return !runnable(p.Path(name))
	}
	to, err := os.Stat(p.Path(name))
	if err != nil || from.Size() != to.Size() || !runnable(p.Path(name)) {
		return true
	}
	// Install copies the time, which spares reading both. Packagers that fix all times choose an early one.
	if from.ModTime().Equal(to.ModTime()) && from.ModTime().Year() > 2000 {
		return false
	}
	a, errA := os.ReadFile(p.source(name))
	b, errB := os.ReadFile(p.Path(name))
	return errA != nil || errB != nil || !bytes.Equal(a, b)
}

// Install copies the programs that differ, each in one step, also while they run.
// The caller holds setup's lock.
func (p Programs) Install() error {
	for _, name := range []string{Runtime, CLI} {
		if !p.differs(name) {
			continue
		}
		if _, err := os.Stat(p.source(name)); err != nil {
			return fmt.Errorf("%s is not beside lazymcp in %s; install the two together", name, p.From)
		}
		if err := install(p.source(name), p.Path(name)); err != nil {
			return fmt.Errorf("cannot install %s: %w", name, err)
		}
	}
	return nil
}

func install(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	name := to + ".new"
	_ = os.Remove(name)
	defer func() { _ = os.Remove(name) }()
	temp, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700) //nolint:gosec // a program
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, source)
	if err := errors.Join(err, temp.Sync(), temp.Close(), os.Chtimes(name, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return replaceProgram(name, to)
}
