package gateway_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper"
	"lazymcp/wrapper/gateway"
)

func TestBadConfigsAreRefusedByName(t *testing.T) {
	t.Parallel()
	server := func(keys string) string {
		return `{"version":1,"servers":{"a":{"command":"x","catalog":"a.json",` + keys + `}}}`
	}
	alias := func(name string) string {
		return `{"version":1,"servers":{"` + name + `":{"command":"x","catalog":"a.json"}}}`
	}
	home := testkit.NewHome(t)
	for text, want := range map[string]string{
		`{"servers":{}}`:                                                  `"version"`,
		`{"version":2,"servers":{}}`:                                      `"version"`,
		`{"version":1}`:                                                   `"servers"`,
		`{"version":1,"servers":{},"mcpServers":{}}`:                      `unknown key "mcpServers"`,
		"{\n\"version\":1,\n\"servers\"}":                                 "line 3",
		`{"version":1,"servers":{"a":{"command":"x"}}}`:                   `"catalog" is required`,
		`{"version":1,"servers":{"a":{"catalog":"a.json"}}}`:              `"command" is required`,
		`{"version":1,"servers":{"a":[]}}`:                                `server "a": must be an object`,
		alias("Upper"):                                                    "alias",
		alias("9lives"):                                                   "alias",
		alias("a__b"):                                                     "alias",
		alias(`a\n`):                                                      "alias",
		alias(strings.Repeat("a", 33)):                                    "alias",
		server(`"idle":1`):                                                `server "a": unknown key "idle"`,
		server(`"cwd":".","inheritCwd":true`):                             "not both",
		server(`"cwd":"absent"`):                                          "absent",
		server(`"cwd":"gateway.json"`):                                    "not a folder",
		server(`"idleSeconds":5`):                                         `needs "stateless"`,
		server(`"idleSeconds":-1,"stateless":true`):                       "from 0 to 86400",
		server(`"timeoutSeconds":86401`):                                  "from 0 to 86400",
		server(`"startupSeconds":"30"`):                                   "number of seconds",
		server(`"startupSeconds":0`):                                      "above 0",
		server(`"args":"-y x"`):                                           "array of strings",
		server(`"env":{"A":1}`):                                           "must be a string",
		server(`"envVars":["A=b"]`):                                       "variable's name",
		server(`"dynamicTools":"true"`):                                   "true or false",
		strings.Replace(alias("a"), "a.json", "./gateway.json", 1):        "the config itself",
		server(`"args":[]},"b":{"command":"x","catalog":"sub/../a.json"`): "the catalog of a",
	} {
		if _, err := gateway.Load(home.Write(t, "gateway.json", text), wrapper.Spec{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", text, want, err)
		}
	}
}

func TestEveryKeyIsAccepted(t *testing.T) {
	w := newWorld(t)
	w.home.Write(t, "etc/gateway.json", "\ufeff"+`{
		// as an editor on Windows saves it`+"\r\n"+`"version": 1, "servers": {"my-editor_2": {
			"command": "absent", "args": [], "env": {}, "envVars": ["TOKEN"], "inheritCwd": true, "catalog": "none.json",
			"idleSeconds": 0.5, "stateless": true, "startupSeconds": 86400, "timeoutSeconds": 1.5,
			"dynamicTools": true, "deferredDiscovery": true, "enabledTools": ["a"], "disabledTools": [],
		}}}`)
	at(t, w.run("check"), "[valid,servers.0.server,servers.0.tools,servers.0.idleSeconds,servers.0.deferred]", `[true,"my-editor_2",1,0.5,true]`)
}

func TestEnvironmentAndDirectory(t *testing.T) {
	w := newWorld(t)
	w.home.Write(t, "etc/sub/file", "")
	w.env = []string{"TOKEN_A=a", "TOKEN_B=b", "COMMON=c"}
	w.mock("a", oldServer, `"envVars":["TOKEN_A"]`, `"env":{"LITERAL":"${COMMON} $HOME ~"}`)
	w.mock("b", oldServer, `"envVars":["TOKEN_B"]`, `"cwd":"sub"`)
	w.mock("c", oldServer, `"inheritCwd":true`, `"env":{"TOKEN_A":"own"}`)
	w.run("snapshot")
	w.env[0] = "TOKEN_A=rotated" // values are no launch setting
	c := w.serve(false, "{}")
	for alias, want := range map[string]string{"a": "rotated,,c,${COMMON} $HOME ~", "b": ",b,c,", "c": "own,,c,"} {
		var got []string
		for _, name := range []string{"TOKEN_A", "TOKEN_B", "COMMON", "LITERAL"} {
			got = append(got, c.Call(alias+"__env", name))
		}
		testkit.Equal(t, strings.Join(got, ","), want)
	}
	testkit.Equal(t, c.Call("a__cwd", ""), w.home.Path("etc"))
	testkit.Equal(t, c.Call("b__cwd", ""), w.home.Path("etc", "sub"))
	testkit.Equal(t, c.Call("c__cwd", ""), string(w.home))
}

func TestCheckAndSnapshot(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", mock.Script{Tools: tools("x y z"), PageSize: 2}, `"env":{"KEY":"hunter2-secret"}`, `"disabledTools":["z","typo"]`)
	b := w.mock("b", mock.Script{Probe: "die"})
	snapshotA := "`lazymcp gateway snapshot " + w.home.Path("etc", "gateway.json") + " a`"
	testkit.Contains(t, w.fails("check"), `"valid": false`, "is missing", snapshotA)
	testkit.Contains(t, w.fails("serve"), snapshotA)
	testkit.Contains(t, w.fails("snapshot", "c"), `no server "c"`, "a, b")
	testkit.Equal(t, a.Starts()+b.Starts(), 0)

	testkit.Contains(t, w.run("snapshot", "a"), "a: recorded 2 tools, 1 prompt and 1 resource", "typo")
	testkit.Equal(t, [2]int{a.Starts(), b.Starts()}, [2]int{1, 0})
	testkit.Equal(t, len(a.Events("eof")), 1)
	w.run("snapshot", "b")
	at(t, w.run("check"), "[valid,startedBackends,servers.#.tools,servers.0.unknownTools|@ugly]", `[true,0,[2,1],["typo"]]`)
	testkit.Equal(t, a.Starts()+b.Starts(), 2)
	recorded := w.read("etc/catalogs/a.json")
	at(t, recorded, "tools.#.name", `["x","y","z"]`)
	testkit.Lacks(t, recorded, "hunter2")

	// A failure leaves the catalog alone, and does not stop the other's snapshot.
	a.Set(mock.Script{Fail: "no licence for hunter2-secret"})
	out := w.fails("snapshot")
	testkit.Contains(t, out, "a: the server failed to start", "no licence", "b: recorded")
	testkit.Lacks(t, out, "hunter2")
	a.Set(mock.Script{ListError: -32603})
	testkit.Contains(t, w.fails("snapshot", "a"), "tools/list failed")
	a.Set(mock.Script{Tools: tools(strings.Repeat("n", 126))})
	testkit.Contains(t, w.fails("snapshot", "a"), "longer than 128")
	testkit.Equal(t, w.read("etc/catalogs/a.json"), recorded)
	left, _ := os.ReadDir(w.home.Path("etc", "catalogs"))
	testkit.Equal(t, len(left), 2)
}

func TestCatalogsBelongToTheirLaunchSettings(t *testing.T) {
	w := newWorld(t)
	w.mock("a", mock.Script{}, `"env":{"K":"v"}`, `"envVars":["A","B"]`)
	w.run("snapshot")
	config, catalog := w.read("etc/gateway.json"), w.read("etc/catalogs/a.json")
	for setting, edit := range map[string][2]string{
		"env": {`"v"`, `"w"`}, "envVars": {`"B"`, `"C"`}, "args": {`"args":[`, `"args":["-v",`}, "command": {`"command":"`, `"command":"x`},
		"cwd": {`"env":`, `"cwd":"..","env":`}, "inheritCwd": {`"env":`, `"inheritCwd":true,"env":`},
	} {
		w.home.Write(t, "etc/gateway.json", strings.Replace(config, edit[0], edit[1], 1))
		testkit.Contains(t, w.fails("check"), "other launch settings ("+setting+")", "gateway snapshot")
	}
	w.home.Write(t, "etc/gateway.json", strings.Replace(config, `["A","B"]`, `["B","A"],"timeoutSeconds":5,"deferredDiscovery":true`, 1))
	w.run("check")
	for text, want := range map[string]string{
		catalog[:len(catalog)/2]:                                     "line",
		`{"version":1,"launchHash":"0","tools":[]}`:                  "not recorded by lazymcp",
		strings.Replace(catalog, `Catalog": 1`, `Catalog": 2`, 1):    "has format 2",
		strings.Replace(catalog, `"prompts": [`, `"mistaken": [`, 1): "damaged",
	} {
		w.home.Write(t, "etc/catalogs/a.json", text)
		testkit.Contains(t, w.fails("check"), want, "gateway snapshot")
	}

	// The pair still fits in another folder and home, with the line ends of another system.
	moved := &world{T: t, home: testkit.NewHome(t)}
	moved.home.Write(t, "etc/gateway.json", config)
	moved.home.Write(t, "etc/catalogs/a.json", strings.ReplaceAll(catalog, "\n", "\r\n"))
	testkit.Equal(t, moved.serve(false, "{}").Call("a__echo", "moved"), "moved")
}

func TestSnapshotReplacesOnlyACatalog(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", mock.Script{})
	for _, data := range []string{`{"entities":[]}`, "not JSON"} {
		w.home.Write(t, "etc/catalogs/a.json", data)
		testkit.Contains(t, w.fails("snapshot"), "a.json is not a catalog")
		testkit.Lacks(t, w.fails("check"), "gateway snapshot")
		testkit.Equal(t, w.read("etc/catalogs/a.json"), data)
	}
	testkit.Equal(t, a.Starts(), 0)
	for _, stale := range []string{"\n", `{"lazymcpCatalog": 1, "rec`, `{"version":1,"launchHash":"0","tools":[]}`} {
		w.home.Write(t, "etc/catalogs/a.json", stale)
		testkit.Contains(t, w.run("snapshot"), "a: recorded 1 tool")
	}
}

func TestSnapshotGivesUpOnASilentServer(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", mock.Script{Hang: true}, `"startupSeconds":0.2`)
	testkit.Contains(t, w.fails("snapshot"), "not ready within the startup timeout of 200ms")
	a.AwaitGone()
}

func TestSnapshotWaitsForLateTools(t *testing.T) {
	w := newWorld(t)
	w.mock("a", mock.Script{LateTool: 1, AskRoots: true, Tools: tools("roots")})
	c := w.open()
	c.Answer("roots/list", `{"roots":[{"uri":"file:///p"}]}`)
	c.WantTools("a__roots a__late")
	testkit.Contains(t, c.Call("a__roots", ""), "file:///p")
}

func TestAliasesThatEndWithAnUnderscore(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", mock.Script{Tools: tools("_x")})
	b := w.mock("a_", mock.Script{Tools: tools("y")})
	c := w.open()
	c.Call("a___x", "")
	c.Call("a___y", "")
	testkit.Equal(t, a.Events("tools/call")[0].Message.Param("name").Str+b.Events("tools/call")[0].Message.Param("name").Str, "_xy")
	b.Set(mock.Script{Tools: tools("x")})
	w.run("snapshot", "a_")
	testkit.Contains(t, w.fails("check"), `both have something named "a___x"`)
}

// The demo config's servers are started by `go run`; the test has them built already.
func TestDemoConfig(t *testing.T) {
	w := newWorld(t)
	example := filepath.Join(testkit.Root(), "configs", "examples", "gateway.json")
	if _, err := gateway.Load(example, wrapper.Spec{}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(example)
	w.home.Write(t, "etc/gateway.json", strings.NewReplacer(
		`"go"`, encode(testkit.Program(t, "internal/demoserver")), `"run", "./internal/demoserver", `, "").Replace(string(text)))
	c := w.open()
	c.WantTools("calc__add calc__echo notes__recall notes__remember")
	testkit.Equal(t, c.Call("calc__echo", "hi"), "hi")
	c.Call("notes__remember", "milk")
	testkit.Contains(t, c.Result("tools/call", `"name":"notes__recall"`), "milk")
}
