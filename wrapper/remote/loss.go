package remote

import (
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
)

// A forgotten session is renewed without an error, as the call that finds it gone can be served.
// But a later call may rely on what an earlier one left there, and the keep policy promises that
// it can. So the first tool result from the next session tells the model.

const lossNote = "the server had forgotten the session, so this call ran in a new one; any state that earlier calls left in the old one was lost"

// noteLoss is for a connection whose session is gone.
func (c *connection) noteLoss() {
	if c.cfg.Policy == wrapper.Keep && c.served.Load() {
		c.lost.Store(true)
	}
}

// reportLoss returns a message's line, with the note if it is the tool result that owes one.
func (c *connection) reportLoss(m jsonrpc.Message) string {
	if c.served.Load() {
		return m.Line
	}
	content := gjson.Get(m.Result, "content")
	if !content.IsArray() || c.served.Swap(true) || !c.lost.Swap(false) {
		return m.Line
	}
	blocks := strings.TrimSuffix(content.Raw, "]")
	if content.Get("0").Exists() {
		blocks += ","
	}
	return jsonrpc.Replace(m.Line, "result.content", blocks+`{"type":"text","text":`+jsonrpc.Quote(c.cfg.ErrorPrefix()+lossNote)+`}]`)
}
