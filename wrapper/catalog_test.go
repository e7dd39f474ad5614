package wrapper_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

func TestWarmSessionStartsNothingAndGetsTheSameBytes(t *testing.T) {
	script := mock.Script{Instructions: "Be <careful> & quick", Tools: []string{`{"name":"echo", "x-new":1.50,"n":9007199254740993}`}}
	bothEras(t, script, nil, func(w *world) {
		transcript := func() string {
			c := w.start()
			defer c.Close()
			all := c.Open()
			for _, method := range []string{jsonrpc.ListTools, jsonrpc.ListPrompts, jsonrpc.ListResources, jsonrpc.ListTemplates} {
				reply := c.Request(method, `"_meta":{"progressToken":1}`)
				all += reply.Result + reply.Error
			}
			return all
		}
		cold := transcript()
		testkit.Equal(w, transcript(), cold)
		w.wantStarts(1)
		testkit.Equal(w, strings.Contains(cold, script.Tools[0]), true)

		testkit.Equal(w, w.open().Call("echo", "hi"), "hi")
		w.wantStarts(2)
	})
}

func TestClientThatDoesNotWaitIsRecordedToo(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.start()
	c.Begin(jsonrpc.Initialize, c.Greeting())
	c.Send(jsonrpc.NewNotification(jsonrpc.Initialized, ""))
	c.Begin(jsonrpc.ListTools, "")
	call := c.Begin(jsonrpc.CallTool, mcptest.Args("echo", "hi"))
	testkit.Equal(t, mcptest.Text(c.Reply(call)), "hi")
	c.Close()

	c = w.start()
	c.Initialize()
	c.WantTools("echo")
	w.wantStarts(1)
}

func TestPagedListIsRecordedWholeAndOutlivesItsProcess(t *testing.T) {
	script := mock.Script{PageSize: 2, Tools: []string{mock.Tool("a"), mock.Tool("b"), mock.Tool("c"), mock.Tool("d"), mock.Tool("e")}}
	bothEras(t, script, nil, func(w *world) {
		c := w.start()
		c.Open()
		c.Result(jsonrpc.ListTools, "") // the first page only
		c.Close()

		c = w.start()
		c.Open()
		c.WantTools("a b c d e")
		w.wantStarts(1)

		first := c.Request(jsonrpc.ListTools, "")
		c.Call("echo", "wakes a process that never issued this cursor")
		_, cursor, _ := strings.Cut(first.Result, `"nextCursor":`)
		testkit.Equal(w, strings.Contains(c.Result(jsonrpc.ListTools, `"cursor":`+strings.TrimSuffix(cursor, "}")), `"c"`), true)
		c.WantNothingMore()
	})
}

func TestListPastThePageLimitPassesThroughUnrecorded(t *testing.T) {
	script := mock.Script{PageSize: 1}
	for i := range 1002 {
		script.Tools = append(script.Tools, mock.Tool(fmt.Sprint("t", i)))
	}
	w := newWorld(t, script)
	for starts := range 2 {
		c := w.start()
		c.Open()
		testkit.Equal(t, len(c.Tools()), 1002)
		w.wantStarts(starts + 1)
	}
}

func TestCatalogKey(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name   string
		flags  []string
		change func(*world, *mcptest.Client)
		miss   string // what the log says; empty for a hit
	}{
		{"a variable", nil, func(w *world, _ *mcptest.Client) { w.env = []string{"API_TOKEN=hunter2"} }, "--ignore-env API_TOKEN"},
		{"an ignored variable", []string{"--ignore-env", "RUN_*"}, func(w *world, _ *mcptest.Client) { w.env = []string{"RUN_ID=2"} }, ""},
		{"session and terminal variables", nil, func(w *world, _ *mcptest.Client) {
			w.env = []string{"CLAUDE_CODE_SESSION_ID=2", "TMUX_PANE=%3", "KITTY_PID=9", "SHLVL=4",
				"PATH=" + w.home.Path(".codex", "tmp", "arg0", "codex-arg0Xy") + string(os.PathListSeparator) + os.Getenv("PATH")}
		}, ""},
		{"the directory", nil, func(w *world, _ *mcptest.Client) { w.dir = filepath.Dir(w.home.Write(w, "b/file", "")) }, "--any-dir"},
		{"any directory", []string{"--any-dir"}, func(w *world, _ *mcptest.Client) {
			w.dir = filepath.Dir(w.home.Write(w, "b/file", ""))
			w.env = []string{"PWD=" + w.dir, "CLAUDE_PROJECT_DIR=" + w.dir}
		}, ""},
		{"the script", nil, func(w *world, _ *mcptest.Client) { w.home.Write(w, "server.js", "edited") }, "server.js"},
		{"the server's data", nil, func(w *world, _ *mcptest.Client) { w.home.Write(w, "notes.db", "edited") }, ""},
		{"the client", nil, func(_ *world, c *mcptest.Client) { c.Name = "other" }, "the client"},
		{"its capabilities", nil, func(_ *world, c *mcptest.Client) { c.Capabilities = `{"roots":{}}` }, "capabilities"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, mock.Script{}, test.flags...)
			w.server.Command = append(w.server.Command, w.home.Write(t, "server.js", ""), w.home.Write(t, "notes.db", ""))
			w.open().Close()

			settings := &mcptest.Client{Name: "test", Capabilities: "{}"}
			test.change(w, settings)
			c := w.start()
			c.Name, c.Capabilities = settings.Name, settings.Capabilities
			c.Open()
			c.WantTools("echo")
			if test.miss == "" {
				w.wantStarts(1)
				return
			}
			w.wantStarts(2)
			w.wantLog(test.miss)
			c.Close()
			w.eachStoredFile(func(_ string, data []byte) { testkit.Equal(t, strings.Contains(string(data), "hunter2"), false) })
		})
	}
}

func (w *world) eachStoredFile(visit func(path string, data []byte)) {
	w.Helper()
	err := filepath.WalkDir(w.home.Path(".lazymcp"), func(path string, _ fs.DirEntry, err error) error {
		if data, unreadable := os.ReadFile(path); err == nil && unreadable == nil {
			visit(path, data)
		}
		return err
	})
	if err != nil {
		w.Fatal(err)
	}
}

// storedCatalogs returns the text of each, by path.
func (w *world) storedCatalogs() map[string]string {
	texts := map[string]string{}
	w.eachStoredFile(func(path string, data []byte) {
		if strings.Contains(path, "catalogs") && !strings.HasPrefix(filepath.Base(path), ".") {
			texts[path] = string(data)
		}
	})
	return texts
}

// editCatalogs rewrites every stored catalog.
func (w *world) editCatalogs(edit func(data []byte) []byte) {
	for path, text := range w.storedCatalogs() {
		if err := os.WriteFile(path, edit([]byte(text)), 0o600); err != nil {
			w.Fatal(err)
		}
	}
}

func ageBy(age time.Duration) func([]byte) []byte {
	return func(data []byte) []byte {
		c, _, _ := catalog.Decode(data)
		c.Recorded = c.Recorded.Add(-age)
		return c.Encode(nil)
	}
}

func TestUnusableCatalogCostsOnlyLaziness(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)-9] },
		"altered": func(data []byte) []byte {
			return []byte(strings.NewReplacer("echo", "ohce", "601", "602").Replace(string(data)))
		},
		"empty":      func([]byte) []byte { return nil },
		"a week old": ageBy(8 * 24 * time.Hour),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, mock.Script{})
			w.open().Close()
			w.editCatalogs(edit)
			for range 2 {
				c := w.open()
				c.WantTools("echo")
				w.wantStarts(2)
				c.Close()
			}
		})
	}
}

func TestWakeRenewsTheCatalog(t *testing.T) {
	bothEras(t, mock.Script{}, nil, func(w *world) {
		w.open().Close()
		w.editCatalogs(ageBy(6 * 24 * time.Hour))
		c := w.open()
		c.Call("echo", "")
		c.Close()
		w.editCatalogs(ageBy(6 * 24 * time.Hour))
		w.open()
		w.wantStarts(2)
	})
}

func TestWakeRenewsTheCatalogWhileTheSessionGoesOn(t *testing.T) {
	w := newWorld(t, mock.Script{})
	w.open().Close()
	w.editCatalogs(ageBy(6 * 24 * time.Hour))
	w.open().Call("echo", "")
	testkit.Eventually(t, "the catalog is renewed", func() (renewed bool) {
		for _, text := range w.storedCatalogs() {
			c, _, err := catalog.Decode([]byte(text))
			renewed = renewed || err == nil && time.Since(c.Recorded) < time.Hour
		}
		return renewed
	})
}

func TestWakeLeavesAStrictCatalogAlone(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--strict")
	w.open().Close()
	w.editCatalogs(ageBy(30 * 24 * time.Hour))
	before := w.storedCatalogs()
	c := w.open()
	c.Call("echo", "")
	c.Close()
	testkit.Equal(t, len(before) > 0 && maps.Equal(w.storedCatalogs(), before), true)
}

func TestUnwritableStateFolderCostsOnlyLaziness(t *testing.T) {
	w := newWorld(t, mock.Script{}, "--policy", "shared", "--any-dir")
	w.home.Write(t, ".lazymcp", "a file is in the way")
	testkit.Equal(t, w.open().Call("echo", "hi"), "hi")
}

func TestTransientErrorIsNotRecorded(t *testing.T) {
	w := newWorld(t, mock.Script{ListError: jsonrpc.CodeInternal})
	c := w.start()
	c.Open()
	mcptest.WantError(t, c.Request(jsonrpc.ListTools, ""), "mock refuses")
	c.Close()
	w.server.Set(mock.Script{})
	w.open().WantTools("echo")
}

func TestNothingIsRecordedAfterARealRequest(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.open()
	c.Call("grow", "private")
	c.WantTools("echo private")
	c.Close()
	w.open().WantTools("echo")
	w.wantStarts(1)
}

func TestManyWrappersRecordAtOnce(t *testing.T) {
	w := newWorld(t, mock.Script{})
	var sessions sync.WaitGroup
	for range 12 {
		sessions.Go(func() { w.open().Close() })
	}
	sessions.Wait()
	// The last writer may have known less than an earlier one, which costs one more start.
	w.warm().WantTools("echo")
}

func TestServerThatCannotBeLazyStartsAtOnce(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]mock.Script{
		"pushes":          {Capabilities: `{"tools":{},"experimental":{"claude/channel":{}}}`},
		"has no lists":    {Capabilities: `{}`, Tools: []string{}},
		"has empty lists": {Capabilities: `{"tools":{}}`, Tools: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, script, "--policy", "idle", "--idle-timeout", "1h")
			w.open().Close()
			w.flags = quickIdle
			c := w.open()
			w.wantStarts(2)
			pid := w.pid(c)
			w.outlastIdle()
			testkit.Equal(t, w.pid(c), pid)
		})
	}
}

func TestAnyDir(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, file, arg, env string
		neutral              bool
	}{
		{name: "plain project", file: "node_modules/other/package.json", arg: "@scope/server@latest", neutral: true},
		{name: "local copy", file: "node_modules/@scope/server/package.json", arg: "@scope/server@latest"},
		{name: "npmrc", file: ".npmrc"},
		{name: "relative argument", file: "x", arg: "--root=./data"},
		{name: "argument that is a file", file: "notes", arg: "notes"},
		{name: "relative variable", file: "x", env: "MEMORY_FILE_PATH=memory.jsonl"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, mock.Script{}, "--any-dir")
			w.home.Write(t, ".npmrc", "the user's own settings apply everywhere")
			w.home.Write(t, "project/"+test.file, "{}")
			w.dir, w.server.Command = w.home.Path("project"), append(w.server.Command, test.arg)
			w.env = strings.Fields(test.env + " CLAUDE_PROJECT_DIR=" + w.dir)
			c := w.open()
			testkit.Equal(t, c.Call("cwd", "") != w.dir, test.neutral)
			testkit.Equal(t, c.Call("env", "CLAUDE_PROJECT_DIR") == "", test.neutral)
		})
	}
}

func TestFirstPageDoesNotWaitForASlowSecond(t *testing.T) {
	w := newWorld(t, mock.Script{PageSize: 1, PageGate: "page", Tools: []string{mock.Tool("a"), mock.Tool("b")}})
	c := w.start()
	c.Open()
	c.Result(jsonrpc.ListTools, "")
	w.server.Open("page")
	c.WantTools("a b")
}

func TestEmptyCursorThatMeansTheEnd(t *testing.T) {
	w := newWorld(t, mock.Script{EmptyCursor: true})
	for range 2 {
		c := w.start()
		c.Open()
		c.Result(jsonrpc.ListTools, "")
		c.Close()
	}
	w.wantStarts(1)
}
