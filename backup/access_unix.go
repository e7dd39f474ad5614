//go:build unix

package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func replaceable(target string, info fs.FileInfo) error {
	if err := unix.Access(target, unix.W_OK); err != nil {
		return fmt.Errorf("it is read-only (%w); make it writable and run this again", err)
	}
	if err := unix.Access(filepath.Dir(target), unix.W_OK); err != nil {
		return fmt.Errorf("its folder %s is read-only (%w), so it cannot be replaced safely", filepath.Dir(target), err)
	}
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 {
		return errors.New("it has hard links, which replacing it would break; use symbolic links")
	}
	groups, _ := os.Getgroups()
	// A new file may get its folder's group, whoever makes it.
	if dir, err := os.Stat(filepath.Dir(target)); err == nil && (dir.Mode()&fs.ModeSetgid != 0 || runtime.GOOS == "darwin") {
		groups = append(groups, int(dir.Sys().(*syscall.Stat_t).Gid))
	}
	return ownable(stat, os.Geteuid(), append(groups, os.Getegid()))
}

// ownable says why a user could not give a new file the owner and group of an old one.
func ownable(old *syscall.Stat_t, user int, groups []int) error {
	switch {
	case user == 0:
	case int(old.Uid) != user:
		return errors.New("it is another user's, and replacing it would make it yours; run this as its owner")
	case !slices.Contains(groups, int(old.Gid)):
		return fmt.Errorf("you are not in its group (%d), so replacing it would change that; give it a group of yours with chgrp", old.Gid)
	}
	return nil
}

func copyAccess(from string, to *os.File) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	mine, err := to.Stat()
	if err != nil {
		return err
	}
	if want, have := info.Sys().(*syscall.Stat_t), mine.Sys().(*syscall.Stat_t); want.Uid != have.Uid || want.Gid != have.Gid {
		if err := to.Chown(int(want.Uid), int(want.Gid)); err != nil {
			return fmt.Errorf("its owner cannot be kept: %w", err)
		}
	}
	// Linux keeps access lists and labels in extended attributes. Some are the system's to set.
	names, value := make([]byte, 64<<10), make([]byte, 64<<10)
	if n, err := unix.Listxattr(from, names); err == nil {
		for name := range strings.SplitSeq(string(names[:n]), "\x00") {
			if n, err := unix.Getxattr(from, name, value); err == nil {
				_ = unix.Setxattr(to.Name(), name, value[:n], 0)
			}
		}
	}
	return to.Chmod(info.Mode())
}

// refuseRoot keeps root from making private files in the home of a user, whose entries could then not start.
func refuseRoot(home string) error {
	info, err := os.Stat(home)
	if err == nil && os.Geteuid() == 0 && info.Sys().(*syscall.Stat_t).Uid != 0 {
		return fmt.Errorf("%s is not root's home; run this as its owner, without sudo", home)
	}
	return nil
}
