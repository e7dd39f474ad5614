package gateway_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"lazymcp/internal/mcptest"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

const elicit = "elicitation/create"

func TestQuestionsWithTheSameID(t *testing.T) {
	w := newWorld(t)
	w.mock("a", oldServer)
	w.mock("b", oldServer)
	c := w.open()
	first, second := c.Begin("tools/call", mcptest.Args("a__ask", elicit)), c.Begin("tools/call", mcptest.Args("b__ask", "roots/list"))
	fromA, fromB := c.Next(elicit), c.Next("roots/list")
	c.Send(jsonrpc.NewError(fromB.ID, 7, "for b"))
	c.Send(jsonrpc.NewResult(fromA.ID, `{"for":"a"}`))
	testkit.Equal(t, mcptest.Text(c.Reply(first)), `{"for":"a"}`)
	testkit.Equal(t, mcptest.Text(c.Reply(second)), `{"code":7,"message":"for b"}`)
	testkit.Equal(t, c.Call("a__ask", "ping"), "{}")

	// A question does not outlive its server.
	id := c.Begin("tools/call", mcptest.Args("a__ask", elicit))
	question := c.Next(elicit)
	c.Refused("a__crash", "")
	mcptest.WantError(t, c.Reply(id), "outcome")
	at(t, c.Next(jsonrpc.Cancelled).Params, "requestId", question.ID)
}

func TestProgressOnAQuestionAndChangedRootsReachTheServer(t *testing.T) {
	w := newWorld(t)
	a, asleep := w.mock("a", oldServer), w.mock("b", oldServer)
	c := w.open()
	c.Call("a__send", `{"jsonrpc":"2.0","id":"q","method":"sampling/createMessage","params":{"_meta":{"progressToken":"own"}}}`)
	token := c.Next("sampling/createMessage").Param(jsonrpc.MetaProgressToken).Raw
	c.Send(jsonrpc.NewNotification(jsonrpc.Progress, `{"progressToken":`+token+`,"progress":1}`))
	at(t, a.Await(jsonrpc.Progress, 1)[0].Message.Params, "progressToken", `"own"`)
	c.Send(jsonrpc.NewNotification(jsonrpc.RootsChanged, ""))
	a.Await(jsonrpc.RootsChanged, 1)
	testkit.Equal(t, asleep.Starts(), 1)
}

func TestCallbacksThatTheClientLacksAreRefused(t *testing.T) {
	bothClients(t, func(t *testing.T, p pair) {
		c := p.serve(p.Modern, `{"roots":{}}`)
		testkit.Contains(t, c.Call("old__ask", elicit), "-32601", "does not support elicitation")
		testkit.Contains(t, c.Call("old__ask", "x/unknown"), "-32601")
		c.Refused("new__input", "sampling/createMessage", "needs sampling", "does not support")
		p.Call("old__send", `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"mode":"url"}}`)
		testkit.Eventually(t, "the server is refused", func() bool {
			events := p.servers["old"].Events("")
			return strings.Contains(events[len(events)-1].Text, "does not support elicitation.url")
		})
	})
}

func TestAnOldClientAnswersInputRequired(t *testing.T) {
	w := newWorld(t)
	server := w.mock("new", newServer)
	c := w.open()
	pid := c.Call("new__pid", "")
	id := c.Begin("tools/call", mcptest.Args("new__input", elicit))
	c.Send(jsonrpc.NewResult(c.Next(elicit).ID, `{"action":"accept"}`))
	testkit.Equal(t, mcptest.Text(c.Reply(id)), pid+` {"q":{"action":"accept"}}`)

	id = c.Begin("tools/call", mcptest.Args("new__input", elicit))
	c.Send(jsonrpc.NewError(c.Next(elicit).ID, -1, "not now"))
	mcptest.WantError(t, c.Reply(id), "not now")

	id = c.Begin("tools/call", mcptest.Args("new__input", elicit))
	question := c.Next(elicit)
	c.Cancel(id)
	at(t, c.Next(jsonrpc.Cancelled).Params, "requestId", question.ID)
	c.Send(jsonrpc.NewResult(question.ID, "{}"))
	c.Call("new__pid", "")
	testkit.Equal(t, len(server.Events("tools/call")), 6) // only the first was called again

	c.Answer("roots/list", `{"roots":[]}`)
	c.Refused("new__result", `"resultType":"input_required","inputRequests":{"r":{"method":"roots/list"}}`, "more than 100 times")
}

// comeBack returns the members that answer the one question of an input_required result.
func comeBack(t *testing.T, result, method, answer string) string {
	t.Helper()
	at(t, result, "[resultType,inputRequests.@values.#.method]", `["input_required",["`+method+`"]]`)
	return `,"requestState":` + gjson.Get(result, "requestState").Raw + `,"inputResponses":{` + gjson.Get(result, "inputRequests.@keys.0").Raw + `:` + answer + `}`
}

func TestANewClientAnswersQuestionsOfBothEras(t *testing.T) {
	w := newWorld(t)
	old := w.mock("old", oldServer)
	w.mock("new", newServer)
	w.run("snapshot")
	c := w.serve(true, everyCallback)
	for _, tool := range []string{"new__input", "old__ask"} {
		call := mcptest.Args(tool, elicit)
		again := call + comeBack(t, c.Result("tools/call", call), elicit, `{"action":"accept"}`)
		testkit.Contains(t, mcptest.Text(c.Request("tools/call", again)), `{"action":"accept"}`)
		if tool == "old__ask" {
			mcptest.WantError(t, c.Request("tools/call", again), "not sent again")
		}
	}
	testkit.Equal(t, len(old.Events("tools/call")), 1)

	// A call that ends while the client is away keeps its result for it.
	call := mcptest.Args("old__send", `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`)
	first := c.Result("tools/call", call)
	c.Call("old__pid", "")
	testkit.Equal(t, mcptest.Text(c.Request("tools/call", call+comeBack(t, first, "roots/list", `{"roots":[]}`))), "sent")

	// A client that comes back without the answer is asked again.
	call = mcptest.Args("old__ask", elicit)
	first = c.Result("tools/call", call)
	second := c.Result("tools/call", call+`,"requestState":`+gjson.Get(first, "requestState").Raw)
	testkit.Equal(t, mcptest.Text(c.Request("tools/call", call+comeBack(t, second, elicit, `{"n":2}`))), `{"n":2}`)
	c.Close()
	testkit.Equal(t, strings.Join(c.Unread(), ""), "")
}

func TestTheOfficialSDKOnBothSides(t *testing.T) {
	w := newWorld(t)
	w.add("sdk", []string{testkit.Program(t, "internal/mcptest/sdkserver")})
	w.mock("new", newServer, `"enabledTools":["input"]`)
	w.run("snapshot")
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		ctx := t.Context()
		client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: decline})
		s, err := client.Connect(ctx, &mcp.CommandTransport{Command: w.command("serve")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		testkit.Equal(t, err, nil)
		testkit.Equal(t, s.InitializeResult().ProtocolVersion, version)
		at(t, show(s.ListTools(ctx, nil)), "tools.#.name", `["sdk__confirm","sdk__echo","sdk__fail","sdk__progress","new__input"]`)
		at(t, show(s.ListResourceTemplates(ctx, nil)), "resourceTemplates.2.uriTemplate", `"mcp-lazy://sdk/sdk://item2/{id}"`)
		call := func(tool, text string) string {
			return gjson.Get(show(s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"text": text}})), "content.0.text").Str
		}
		testkit.Equal(t, call("sdk__confirm", "sure?"), "decline")
		testkit.Contains(t, call("new__input", "roots/list"), `"roots":[]`)
		at(t, show(s.GetPrompt(ctx, &mcp.GetPromptParams{Name: "sdk__item1"})), "messages.0.content.text", `"item1"`)
		at(t, show(s.ReadResource(ctx, &mcp.ReadResourceParams{URI: "mcp-lazy://sdk/sdk://item2/7"})), "contents.0.[uri,text]",
			`["mcp-lazy://sdk/sdk://item2/7","in sdk://item2/7"]`)
		for _, ref := range []*mcp.CompleteReference{{Type: "ref/prompt", Name: "sdk__item0"}, {Type: "ref/resource", URI: "mcp-lazy://sdk/sdk://item2/{id}"}} {
			at(t, show(s.Complete(ctx, &mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteParamsArgument{Name: "id", Value: "b"}})), "completion.values", `["b!"]`)
		}
		at(t, show(s.ListResources(ctx, nil)), "resources.#", "4")
		testkit.Equal(t, s.Close(), nil)
	}
}

func decline(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return &mcp.ElicitResult{Action: "decline"}, nil
}

// show returns a result of the SDK as JSON, or its error.
func show[T any](result T, err error) string {
	if err != nil {
		return err.Error()
	}
	return encode(result)
}
