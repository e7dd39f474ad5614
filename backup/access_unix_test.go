//go:build unix

package backup

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"lazymcp/internal/state"
	"lazymcp/internal/testkit"
)

func TestReplaceKeepsLinkModeAndOwner(t *testing.T) {
	t.Parallel()
	home := testkit.NewHome(t)
	target := home.Write(t, "dotfiles/config", "old")
	must(t, os.Symlink("dotfiles/config", home.Path("link")))
	must(t, os.Chmod(target, 0o640))
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		must(t, os.Chown(target, owner, owner))
	}
	must(t, Replace(home.Path("link"), "old", "new"))
	info, err := os.Stat(target)
	must(t, err)
	link, _ := os.Readlink(home.Path("link"))
	if uid := info.Sys().(*syscall.Stat_t).Uid; read(t, target) != "new" || link != "dotfiles/config" || info.Mode() != 0o640 || int(uid) != owner {
		t.Errorf("got %q through %q, mode %v, owner %d", read(t, target), link, info.Mode(), uid)
	}
}

func TestReplaceRefusesToBreakHardLinks(t *testing.T) {
	t.Parallel()
	path := testkit.NewHome(t).Write(t, "config", "old")
	must(t, os.Link(path, path+"2"))
	if err := Replace(path, "old", "new"); err == nil || !strings.Contains(err.Error(), "hard links") {
		t.Errorf("got %v", err)
	}
}

func TestRootStaysOutOfAnotherUsersHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it needs root")
	}
	home := string(testkit.NewHome(t))
	must(t, os.Chown(home, 1234, 1234))
	_, err := Lock(state.In(home))
	if _, absent := os.Stat(string(state.In(home))); err == nil || absent == nil {
		t.Errorf("got %v", err)
	}
}

func TestAnOwnerOrGroupThatCannotBeKeptIsFoundBeforehand(t *testing.T) {
	file := &syscall.Stat_t{Uid: 7, Gid: 8}
	must(t, ownable(file, 7, []int{7, 8}))
	must(t, ownable(file, 0, nil))
	if ownable(file, 7, []int{7}) == nil || ownable(file, 9, []int{8}) == nil {
		t.Error("it would fail only when it is written")
	}
}
