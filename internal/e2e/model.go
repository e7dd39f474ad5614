package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"
)

// turn is a request to the model, held open until the session answers it.
type turn struct {
	body   gjson.Result
	answer chan<- []string // the events of the reply
}

// conversations maps each session's prompt to the channel that takes its turns.
var conversations sync.Map

var promptPattern = regexp.MustCompile(`lazymcp-session-\d+`)

// modelURL serves every session. Claude Code passes its environment, with this address, on to
// servers: an address for each session would make them look different to the wrapper.
var modelURL = sync.OnceValue(func() string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", func(w http.ResponseWriter, r *http.Request) { serveModel(codex{}, w, r) })
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) { serveModel(claudeCode{}, w, r) })
	return httptest.NewServer(mux).URL
})

func serveModel(client Client, w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	body := gjson.ParseBytes(data)
	events := client.finish()
	// A request without tools is a side job, such as a title for the session.
	if turns, ok := conversations.Load(string(promptPattern.Find(data))); ok && body.Get("tools.0").Exists() {
		answer := make(chan []string, 1)
		select {
		case turns.(chan turn) <- turn{body, answer}:
		case <-r.Context().Done():
			return
		}
		select {
		case events = <-answer:
		case <-r.Context().Done():
			return
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type"), event)
	}
}

// text flattens a tool result, which is a string or a list of parts.
func text(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var all []byte
	for i, part := range content.Array() {
		if i > 0 {
			all = append(all, '\n')
		}
		if t := part.Get("text"); t.Exists() {
			all = append(all, t.String()...)
		} else {
			all = append(all, part.Raw...)
		}
	}
	return string(all)
}
