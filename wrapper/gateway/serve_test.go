package gateway_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestListsStartNothingAndACallStartsOne(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		testkit.Equal(t, len(p.Tools()), 2*len(allTools))
		at(t, p.Result("prompts/list", ""), "prompts.#.name", `["old__hello","new__hello"]`)
		at(t, p.Result("resources/list", ""), "resources.#.uri", `["mcp-lazy://old/mock://a","mcp-lazy://new/mock://a"]`)
		at(t, p.Result("resources/templates/list", ""), "resourceTemplates", `[]`)
		p.Result("ping", "")
		p.Refused("old__absent", "", `unknown tool "old__absent"`)
		p.Refused("echo", "", "unknown tool")
		mcptest.WantError(t, p.Request("prompts/get", `"name":"old__absent"`), "unknown prompt")
		mcptest.WantError(t, p.Request("resources/read", `"uri":"mock://a"`), "unknown resource")
		mcptest.WantError(t, p.Request("x/unknown", ""), "x/unknown")
		starts := func() [2]int { return [2]int{p.servers["old"].Starts(), p.servers["new"].Starts()} }
		testkit.Equal(t, starts(), [2]int{1, 1}) // the snapshots

		testkit.Equal(t, p.Call("old__count", "")+p.Call("old__count", ""), "12")
		testkit.Equal(t, starts(), [2]int{2, 1})
		testkit.Equal(t, p.Call("new__count", ""), "1")
		testkit.Equal(t, p.Close(), 0)
		testkit.Equal(t, strings.Join(p.Unread(), ""), "")
		for _, server := range p.servers {
			server.AwaitGone()
		}
	})
}

func TestEachSideSeesItsOwnEra(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		const arguments = `{"n": 9007199254740993,"name":"old__echo","text":"<é\u00e9>"}`
		for alias, server := range p.servers {
			result := p.Result("tools/call", `"arguments":`+arguments+`,"name":"`+alias+`__echo","_meta":{"trace":"t"}`)
			if p.Modern {
				testkit.Equal(t, strings.Count(result, `"resultType":"complete"`), 1)
			}
			got := server.Events("tools/call")[0].Message
			at(t, got.Params, "[name,arguments,_meta.trace]", `["echo",`+arguments+`,"t"]`)
			testkit.Equal(t, got.Param(jsonrpc.MetaVersion).Exists(), alias == "new")
		}
		// The client has no elicitation by URL, yet every start was told the same.
		declared := p.servers["new"].Events("tools/call")[0].Message.Param(jsonrpc.MetaCapabilities).Raw
		testkit.Contains(t, declared, `"url"`)
		for _, greeting := range p.servers["old"].Await("initialize", 2) {
			at(t, greeting.Message.Params, "capabilities", declared)
		}
	})
}

func TestHandshakes(t *testing.T) {
	w := newWorld(t)
	w.mock("a", mock.Script{Instructions: "Use a well.", Capabilities: `{"tools":{},"completions":{}}`})
	w.run("snapshot")

	c := mcptest.Start(t, w.command("serve"))
	c.Modern = true
	at(t, c.Result("tools/list", ""), "[resultType,ttlMs,cacheScope]", `["complete",0,"private"]`) // with no probe
	at(t, c.Result("server/discover", ""), "[supportedVersions,capabilities]", `[["2026-07-28"],{"tools":{"listChanged":true},"completions":{}}]`)
	c.Modern = false
	reply := c.Request("tools/list", `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}`)
	at(t, reply.Error, "[code,data.supported]", `[-32022,["2026-07-28"]]`)
	testkit.Contains(t, c.Initialize(), `## a\n\nUse a well.`) // after a probe
	testkit.Equal(t, c.Call("a__echo", "hi"), "hi")

	for asked, want := range map[string]string{"2024-11-05": "2024-11-05", "2025-06-18": "2025-06-18", "2099-01-01": "2025-11-25"} {
		c := mcptest.Start(t, w.command("serve"))
		at(t, c.Result("initialize", `"protocolVersion":"`+asked+`","capabilities":{}`), "protocolVersion", `"`+want+`"`)
	}
}

func TestIDsBatchesAndBadLines(t *testing.T) {
	w := newWorld(t)
	a := w.mock("a", oldServer)
	c := w.open()
	ids := []string{`1000`, `"1000"`, `9007199254740993`, `"\u00e9"`}
	for _, id := range ids {
		c.Send(jsonrpc.NewRequest(id, "tools/call", "{"+mcptest.Args("a__hold", "go")+"}"))
	}
	c.Send(jsonrpc.NewRequest(ids[0], "ping", ""))
	mcptest.WantError(t, c.Reply(ids[0]), "still open")
	a.Open("go")
	for _, id := range ids {
		testkit.Equal(t, mcptest.Text(c.Reply(id)), "go")
	}

	c.Send("not JSON")
	at(t, c.Reply("null").Error, "code", "-32700")
	for _, params := range []string{"", "null", "[1]", `"x"`, `{"name":5}`} {
		c.Send(jsonrpc.NewRequest(`"bad"`, "tools/call", params))
		mcptest.WantError(t, c.Reply(`"bad"`), "unknown tool")
	}

	c.Send(`[{"jsonrpc":"2.0","id":"p","method":"ping"},{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{` + mcptest.Args("a__echo", "hi") + `}}]`)
	batch := c.Take("a batch", func(m jsonrpc.Message) bool { return m.Kind == jsonrpc.Batch })
	at(t, batch.Line, "[#.id,1.result.content.0.text]", `[["p","c"],"hi"]`)

	large := strings.Repeat("large ", 1<<18)
	testkit.Equal(t, c.Call("a__echo", large) == large, true)

	// What is owed at the end of input is still answered.
	id := c.Begin("tools/call", mcptest.Args("a__echo", "last"))
	c.Close()
	testkit.Equal(t, mcptest.Text(c.Reply(id)), "last")
}

func TestLinksInResultsAreRenamedAndNothingElse(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		const result = `"content":[{"type":"text","text":"x://text"},{"uri":"%[1]sx://l\u0069nk","type":"resource_link"},` +
			`{"type":"resource","resource":{"uri":"%[1]sx://embedded","text":"\"uri\""}}],"structuredContent":{"uri":"x://data","taskId":"7"}`
		for alias := range p.servers {
			testkit.Contains(t, p.Result("tools/call", mcptest.Args(alias+"__result", fmt.Sprintf(result, ""))), fmt.Sprintf(result, "mcp-lazy://"+alias+"/"))
		}
	})
}

func TestProgressCancellationAndLogs(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		for alias, server := range p.servers {
			p.Result("tools/call", mcptest.Args(alias+"__progress", alias)+`,"_meta":{"progressToken":"`+alias+`"}`)
			for range 3 {
				at(t, p.Next(jsonrpc.Progress).Params, "[progressToken,message]", encode([]string{alias, alias}))
			}

			cancelled, kept := p.Begin("tools/call", mcptest.Args(alias+"__hold", "go")), p.Begin("tools/call", mcptest.Args(alias+"__hold", "go"))
			calls := server.Await("tools/call", 3)
			p.Cancel(cancelled)
			at(t, server.Await(jsonrpc.Cancelled, 1)[0].Message.Params, "requestId", calls[1].Message.ID)
			server.Open("go")
			p.Reply(kept)
		}

		asking := `,"_meta":{"io.modelcontextprotocol/logLevel":"info"}`
		if p.Modern {
			p.Call("old__log", "not asked for")
		} else {
			asking = ""
			p.Result("logging/setLevel", `"level":"info"`)
			mcptest.WantError(t, p.Request("logging/setLevel", `"level":"loud"`), "debug")
		}
		for alias := range p.servers {
			p.Result("tools/call", mcptest.Args(alias+"__log", alias)+asking)
			at(t, p.Next(jsonrpc.LogMessage).Params, "data", `"`+alias+`"`)
		}
		testkit.Equal(t, p.Call("old__level", ""), "info")
		at(t, p.servers["new"].Events("tools/call")[3].Message.Params, `_meta.io\.modelcontextprotocol/logLevel`, `"info"`)
		p.Close()
		testkit.Equal(t, strings.Join(p.Unread(), ""), "")
	})
}

func TestSubscriptions(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		for alias, server := range p.servers {
			uri := `"mcp-lazy://` + alias + `/mock://a"`
			stream, end := "", func() { p.Result("resources/unsubscribe", `"uri":`+uri) }
			if p.Modern {
				stream = p.Begin(jsonrpc.Listen, `"notifications":{"toolsListChanged":true,"resourceSubscriptions":[`+uri+`,"other://"]}`)
				at(t, p.Next(jsonrpc.Acknowledged).Params, "notifications", `{"resourceSubscriptions":[`+uri+`],"toolsListChanged":true}`)
				end = func() { p.Cancel(stream) }
			} else {
				p.Result("resources/subscribe", `"uri":`+uri)
			}
			touch := func() {
				p.Call(alias+"__touch", "mock://a")
				update := p.Next(jsonrpc.ResourceUpdated)
				at(t, update.Params, "uri", uri)
				at(t, update.Params, jsonrpc.MetaSubscription, stream)
			}
			touch()

			// The next process is subscribed too, and a call is what hears of the loss.
			process, _ := os.FindProcess(server.Events("start")[1].PID)
			testkit.Equal(t, process.Kill(), nil)
			testkit.Eventually(t, "the loss is noticed", func() bool { return strings.Contains(mcptest.Log(p.home, alias), "lost:") })
			p.Refused(alias+"__echo", "", "state was lost")
			touch()
			testkit.Equal(t, len(slices.DeleteFunc(server.Events(""), func(e mcptest.Event) bool {
				return e.Message.Method == jsonrpc.CallTool || !strings.Contains(e.Text, "mock://a")
			})), 2)
			end()
			server.Await(map[string]string{"old": jsonrpc.Unsubscribe, "new": jsonrpc.Cancelled}[alias], 1)
		}
	})
}

func TestTasksOfTwoServersDoNotClash(t *testing.T) {
	w := newWorld(t)
	script := mock.Script{Tools: allTools, Capabilities: `{"tools":{},"tasks":{"list":{}}}`}
	w.mock("a", script)
	w.mock("b", script)
	fresh := w.mock("new", newServer)
	c := w.open()
	at(t, c.Result("tasks/list", ""), "tasks", "[]")
	for _, alias := range []string{"a", "b"} {
		id := `"` + alias + `:t1"`
		at(t, c.Result("tools/call", `"name":"`+alias+`__task","task":{}`), "task.taskId", id)
		at(t, c.Result("tasks/get", `"taskId":`+id), "taskId", id)
		at(t, c.Result("tasks/result", `"taskId":`+id), "got", `{"taskId":"t1"}`)
		c.Call(alias+"__send", `{"jsonrpc":"2.0","method":"notifications/tasks/status","params":{"taskId":"t1"}}`)
		at(t, c.Next("notifications/tasks/status").Params, "taskId", id)
	}
	at(t, c.Result("tasks/list", ""), "tasks.#.taskId", `["a:t1","b:t1"]`)
	mcptest.WantError(t, c.Request("tasks/get", `"taskId":"t1"`), "unknown task")

	c = w.serve(true, `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`)
	at(t, c.Result("tools/call", `"name":"new__task"`), "[resultType,taskId]", `["task","new:t1"]`)
	testkit.Contains(t, fresh.Events("tools/call")[0].Text, "modelcontextprotocol/tasks")
	at(t, c.Result("tasks/get", `"taskId":"new:t1"`), "taskId", `"new:t1"`)
}

func TestToolFilters(t *testing.T) {
	w := newWorld(t)
	script := mock.Script{Tools: tools("echo grow drop")}
	a := w.mock("a", script, `"enabledTools":["grow","drop"]`, `"disabledTools":["drop"]`, `"dynamicTools":true`)
	w.mock("b", script, `"disabledTools":["drop"]`)
	w.mock("c", script, `"enabledTools":[]`)
	c := w.open()
	c.Call("a__grow", "added")
	for _, tool := range []string{"a__echo", "a__drop", "a__added", "b__drop", "c__echo"} {
		c.Refused(tool, "", "turned off")
	}
	c.WantTools("a__grow b__echo b__grow")

	// A server that takes the first of two names must not be shown one that was never checked.
	mcptest.WantError(t, c.Request("tools/call", `"name":"drop","name":"a__grow"`), "more than one tool")
	testkit.Equal(t, len(a.Events("tools/call")), 1)
}

func TestManyServersAndTools(t *testing.T) {
	w := newWorld(t)
	var script mock.Script
	for i := range 20 {
		script.Tools = append(script.Tools, mock.Tool(fmt.Sprint("tool", i)))
	}
	server := w.mock("s0", script)
	w.run("snapshot")
	for i := 1; i < 50; i++ {
		w.add(fmt.Sprint("s", i), server.Command)
		w.home.Write(t, fmt.Sprintf("etc/catalogs/s%d.json", i), w.read("etc/catalogs/s0.json"))
	}
	c := w.serve(false, "{}")
	list := c.Result("tools/list", "")
	testkit.Equal(t, gjson.Valid(list), true)
	at(t, list, "[tools.#,tools.999.name]", `[1000,"s49__tool19"]`)
	testkit.Equal(t, c.Call("s49__tool19", "hi"), "hi")
	testkit.Equal(t, server.Starts(), 2)
}
