package main

import (
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"lazymcp/internal/testkit"
)

func TestTheServiceIsALoginEntry(t *testing.T) {
	if !testkit.UnderWine() {
		t.Skip("a throwaway home does not redirect the registry, so this needs a throwaway Wine prefix")
	}
	t.Parallel()
	home := testkit.Home(testkit.NewHome(t).Path("a b"))
	home.Write(t, "keep", "")
	// Wine runs a test as an administrator who also has ordinary rights.
	if out, _ := home.Command(setupProgram(t), "service", "install").CombinedOutput(); !strings.Contains(string(out), "ordinary terminal") {
		t.Fatalf("as administrator: %s", out)
	}
	linked, err := windows.GetCurrentProcessToken().GetLinkedToken()
	testkit.Equal(t, err, nil)
	var ordinary windows.Token
	testkit.Equal(t, windows.DuplicateTokenEx(linked, windows.TOKEN_ALL_ACCESS, nil, windows.SecurityImpersonation, windows.TokenPrimary, &ordinary), nil)
	run := func(want string, args ...string) {
		t.Helper()
		cmd := home.Command(setupProgram(t), args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Token: syscall.Token(ordinary)}
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("lazymcp %v: %v\n%s", args, err, out)
		}
	}
	entry := func() string {
		key, _ := registry.OpenKey(registry.CURRENT_USER, `Software\Microsoft\Windows\CurrentVersion\Run`, registry.QUERY_VALUE)
		defer func() { _ = key.Close() }()
		command, _, _ := key.GetStringValue("lazymcp")
		return command
	}
	for range 2 {
		run("is installed", "service", "install")
		testkit.Equal(t, entry(), `"`+home.Path(".lazymcp", "bin", "lazymcp.exe")+`" service start`)
	}
	run("listen unix", "logs") // Wine 8 has no Unix sockets, so the daemon gets this far
	run("stays stopped", "service", "stop")
	run("service is removed", "setup", "uninstall", "--yes")
	testkit.Equal(t, entry(), "")
}
