package npx

import (
	"slices"
	"strings"
	"testing"
)

func TestArguments(t *testing.T) {
	for line, want := range map[string]string{
		"-y @scope/name --port 1 -y":          "unpinned: --port 1 -y",
		"name@latest -- x":                    "unpinned: -- x",
		"--yes -q -- name@1.2.3 x":            "pinned: x",
		"@scope/name@1.2.3-beta.1":            "pinned: ",
		"name@^1.2.3":                         "unpinned: ",
		"name@1.2":                            "unpinned: ",
		"name@1.2.x":                          "unpinned: ",
		"name@1.2.3-a||2":                     "unpinned: ",
		"-p a@1.0.0 --package=b@2.0.0 tool x": "pinned: x",
		"-p a@1.0.0 -p b tool":                "unpinned: ",
		"--registry http://r name x":          "unpinned: x",
		"--cache=secret name":                 `the effect of its flag "--cache" is not known`,
		"--prefer-online name":                `the effect of its flag "--prefer-online" is not known`,
		"-c name":                             `the effect of its flag "-c" is not known`,
		"-y":                                  "it names nothing to run",
		"-p":                                  "it names nothing to run",
	} {
		a, err := parseArguments(strings.Fields(line))
		got := "pinned: " + strings.Join(a.server, " ")
		if err != nil {
			got = err.Error()
		} else if !a.pinned() {
			got = "un" + got
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyRegistryPackagesAreUnderstood(t *testing.T) {
	for _, text := range []string{
		"", ".", "..", "./dir", "/dir", `C:\dir`, "~/dir", "a.tgz", "a.tar.gz", "user/repo", "github:user/repo", "git@host:repo",
		"https://host/a", "a@file:b", "a@npm:b", "a@.", "a@user/repo", "@scope", "@scope/../a", "@/a",
	} {
		if s, ok := parseSpec(text); ok {
			t.Errorf("%q was taken for %+v", text, s)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("-y -p @a/b@1.0.0 -- c --d")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		a, err := parseArguments(args)
		if err != nil {
			return
		}
		if !slices.Equal(slices.Concat(a.own, a.server), args) || len(a.packages) == 0 {
			t.Fatalf("%q became %+v", args, a)
		}
		for _, s := range a.packages {
			if !within("modules/"+s.name, "modules") && !onWindows { // which reserves names such as "nul"
				t.Fatalf("%q is no package's name", s.name)
			}
		}
	})
}
