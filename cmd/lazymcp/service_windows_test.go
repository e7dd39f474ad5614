package main

import (
	"strings"
	"testing"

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
	run := func(want string, args ...string) {
		t.Helper()
		if out, err := home.Command(setupProgram(t), args...).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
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
	run("stays stopped", "service", "stop")
	run("service is removed", "setup", "uninstall", "--yes")
	testkit.Equal(t, entry(), "")
}
