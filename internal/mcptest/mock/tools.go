package mock

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"lazymcp/wrapper/jsonrpc"
)

// call runs a tool, under the server's lock. Any name that is not here echoes the argument "text".
// With the argument "quiet", the call is left out of the events.
func (s *server) call(m jsonrpc.Message) {
	text := m.Param("arguments.text").Str
	say := func(text string) { s.reply(m, `"content":[{"type":"text","text":`+jsonrpc.Quote(text)+`}]`) }
	switch m.Param("name").Str {
	case "pid":
		say(strconv.Itoa(os.Getpid()))
	case "env":
		say(os.Getenv(text))
	case "cwd":
		dir, _ := os.Getwd()
		say(dir)
	case "count": // the one piece of state
		s.count++
		say(strconv.Itoa(s.count))
	case "level":
		say(s.level)
	case "roots":
		say(s.roots)
	case "crash":
		fmt.Fprintln(os.Stderr, cmp.Or(text, "crashing"))
		os.Exit(7)
	case "stderr": // a megabyte with no newline
		fmt.Fprint(os.Stderr, strings.Repeat("e", 1<<20))
		say("flooded")
	case "hold": // until the file named by text exists; a cancelled call is not answered
		cancelled := make(chan struct{})
		s.cancels[m.ID] = cancelled
		go func() {
			if s.waitFor(text, cancelled) {
				say(text)
			}
		}()
	case "progress": // three steps, each with text as its message
		go func() {
			for step := range 3 {
				s.send(jsonrpc.NewNotification(jsonrpc.Progress, fmt.Sprintf(`{"progressToken":%s,"progress":%d,"message":%s}`,
					m.Param(jsonrpc.MetaProgressToken).Raw, step+1, jsonrpc.Quote(text))))
			}
			say(text)
		}()
	case "ask": // puts the method named by text to the client, and returns the raw answer
		answer := s.ask(text, "{}")
		go func() {
			reply := <-answer
			say(reply.Result + reply.Error)
		}()
	case "log":
		s.send(jsonrpc.NewNotification(jsonrpc.LogMessage, `{"level":"info","data":`+jsonrpc.Quote(text)+`}`))
		say(text)
	case "touch": // says that the resource named by text has changed
		stream := ""
		for _, listen := range s.listens {
			if listen.Param("notifications.resourceSubscriptions").Exists() {
				stream = onStream(listen) + ","
			}
		}
		s.send(jsonrpc.NewNotification(jsonrpc.ResourceUpdated, `{`+stream+`"uri":`+jsonrpc.Quote(text)+`}`))
		say(text)
	case "grow": // adds the tool named by text, and says so
		s.addTool(text)
		say(text)
	case "result": // text holds the members of the result
		s.reply(m, text)
	case "send": // text is a line to write first
		s.send(text + "\n")
		say("sent")
	case "deaf": // reads nothing until the file named by text exists
		s.waitFor(text, nil)
		say(text)
	case "flood": // logs until the file named by text exists
		go func() {
			for _, err := os.Stat(filepath.Join(s.dir, text)); err != nil; _, err = os.Stat(filepath.Join(s.dir, text)) {
				s.send(jsonrpc.NewNotification(jsonrpc.LogMessage, `{"level":"debug","data":"flood"}`))
			}
			say(text)
		}()
	case "task":
		s.count++
		task := fmt.Sprintf(`"taskId":"t%d","status":"working"`, s.count)
		if s.greeted {
			s.reply(m, `"task":{`+task+`}`)
		} else {
			s.reply(m, `"resultType":"task",`+task)
		}
	case "input": // asks, by input_required, for the method named by text; then returns the answer
		if answers := m.Param("inputResponses"); answers.Exists() {
			say(m.Param("requestState").Str + " " + answers.Raw)
		} else {
			s.reply(m, fmt.Sprintf(`"resultType":"input_required","requestState":"%d","inputRequests":{"q":{"method":%s,"params":{}}}`,
				os.Getpid(), jsonrpc.Quote(text)))
		}
	default:
		go say(text)
	}
}
