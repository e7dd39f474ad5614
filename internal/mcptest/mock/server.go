package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

type server struct {
	Script
	dir    string
	events *os.File

	writing sync.Mutex

	mu        sync.Mutex
	greeted   bool
	questions map[string]chan jsonrpc.Message
	cancels   map[string]chan struct{}
	listens   []jsonrpc.Message
	level     string
	roots     string
	count     int
}

// Serve runs the server on stdio, by the script in dir.
func Serve(dir string) {
	s := &server{dir: dir, questions: map[string]chan jsonrpc.Message{}, cancels: map[string]chan struct{}{}}
	script, err := os.ReadFile(filepath.Join(dir, ScriptFile))
	if err == nil {
		err = json.Unmarshal(script, &s.Script)
	}
	if err == nil {
		s.events, err = os.OpenFile(filepath.Join(dir, EventsFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err != nil {
		panic(err)
	}
	s.note("start")
	if s.Fail != "" {
		fmt.Fprintln(os.Stderr, s.Fail)
		os.Exit(3)
	}
	if s.Tools == nil {
		s.Tools = []string{Tool("echo")}
	}
	s.waitFor(s.Gate, nil)
	read := jsonrpc.Copy
	if s.Framed {
		read = jsonrpc.CopyFramed
	}
	_ = read(jsonrpc.Handler(s.receive), os.Stdin)
	s.note("eof")
	s.waitFor(s.StopGate, nil)
}

// Tool returns a plain definition of a tool.
func Tool(name string) string { return `{"name":"` + name + `","inputSchema":{"type":"object"}}` }

func (s *server) note(event string) {
	event = strings.TrimSpace(event)
	fmt.Fprintf(s.events, "%d %s\n", os.Getpid(), event[:min(len(event), 2000)])
}

// waitFor reports whether a file came to exist before the wait was cancelled.
func (s *server) waitFor(name string, cancelled <-chan struct{}) bool {
	for {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			return true
		}
		select {
		case <-cancelled:
			return false
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (s *server) send(line string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.Banner != "" {
		fmt.Println(s.Banner)
	}
	if s.Framed {
		_ = jsonrpc.WriteFramed(os.Stdout, []byte(line))
	} else {
		_, _ = os.Stdout.WriteString(line)
	}
}

func (s *server) reply(m jsonrpc.Message, members string) {
	if m.Param(jsonrpc.MetaVersion).Exists() && !strings.Contains(members[:min(len(members), 20)], "resultType") {
		members = strings.TrimSuffix(`"resultType":"complete",`+members, ",")
	}
	// The id comes last, as the TypeScript SDK puts it.
	s.send(`{"result":{` + members + `},"jsonrpc":"2.0","id":` + m.ID + "}\n")
}

func (s *server) refuse(m jsonrpc.Message, code int) {
	s.send(jsonrpc.NewError(m.ID, code, "mock refuses "+m.Method))
}

func (s *server) receive(m jsonrpc.Message) {
	m = m.Clone()
	if m.Param("arguments.quiet").Type != gjson.True {
		s.note(m.Line)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Hang:
	case m.Kind == jsonrpc.Response:
		if waiter := s.questions[m.ID]; waiter != nil {
			waiter <- m
		}
	case m.Method == jsonrpc.Cancelled:
		if id := m.Param("requestId").Raw; s.cancels[id] != nil {
			close(s.cancels[id])
			delete(s.cancels, id)
		}
	case m.Method == jsonrpc.Initialized:
		s.begin()
	case m.Method == jsonrpc.Discover:
		s.discover(m)
	case m.Method == jsonrpc.Initialize && !s.OnlyModern:
		s.greeted = true
		s.reply(m, `"protocolVersion":`+m.Param("protocolVersion").Raw+`,"serverInfo":{"name":"mock","version":"1"},`+s.greeting())
	case m.Kind != jsonrpc.Request:
	case !s.greeted && (!s.Modern || !m.Param(jsonrpc.MetaVersion).Exists()):
		s.refuse(m, jsonrpc.CodeMethodNotFound)
	default:
		s.request(m)
	}
}

func (s *server) greeting() string {
	const usual = `{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true},"logging":{},"x-unknown":{"n":9007199254740993}}`
	return `"capabilities":` + cmp.Or(s.Capabilities, usual) + `,"instructions":` + jsonrpc.Quote(s.Instructions)
}

func (s *server) discover(m jsonrpc.Message) {
	switch {
	case s.Modern:
		s.reply(m, `"supportedVersions":["2026-07-28"],"ttlMs":0,"cacheScope":"private",`+s.greeting())
	case s.Probe == "invalid":
		s.refuse(m, jsonrpc.CodeInvalidParams)
	case s.Probe == "" || s.Probe == "refuse-die":
		s.refuse(m, jsonrpc.CodeMethodNotFound)
	}
	if strings.HasSuffix(s.Probe, "die") {
		os.Exit(1)
	}
}

// begin is what the server does unprompted.
func (s *server) begin() {
	if s.AskRoots {
		answer := s.ask(jsonrpc.ListRoots, "{}")
		go func() {
			reply := <-answer
			s.mu.Lock()
			defer s.mu.Unlock()
			s.roots = reply.Result + reply.Error
		}()
	}
	if s.LateTool > 0 || s.LateGate != "" {
		time.AfterFunc(s.LateTool, func() {
			s.waitFor(s.LateGate, nil)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.addTool("late")
		})
	}
}

func (s *server) addTool(name string) {
	s.Tools = append(s.Tools, Tool(name))
	if s.greeted {
		s.send(jsonrpc.NewNotification(jsonrpc.ToolsChanged, ""))
	}
	for _, listen := range s.listens {
		s.send(jsonrpc.NewNotification(jsonrpc.ToolsChanged, "{"+onStream(listen)+"}"))
	}
}

func onStream(listen jsonrpc.Message) string {
	return `"_meta":{"io.modelcontextprotocol/subscriptionId":` + listen.ID + `}`
}

func (s *server) ask(method, params string) <-chan jsonrpc.Message {
	id, answer := strconv.Itoa(len(s.questions)), make(chan jsonrpc.Message, 1)
	s.questions[id] = answer
	s.send(jsonrpc.NewRequest(id, method, params))
	return answer
}

func (s *server) request(m jsonrpc.Message) {
	switch m.Method {
	case jsonrpc.CallTool:
		s.call(m)
	case jsonrpc.ListTools:
		s.listTools(m)
	case jsonrpc.ListPrompts:
		s.reply(m, `"prompts":[{"name":"hello"}]`)
	case jsonrpc.ListResources:
		s.reply(m, `"resources":[{"name":"a","uri":"mock://a"}]`)
	case jsonrpc.SetLevel:
		s.level = m.Param("level").Str
		s.reply(m, "")
	case jsonrpc.Listen:
		s.listens = append(s.listens, m)
		s.send(jsonrpc.NewNotification(jsonrpc.Acknowledged, "{"+onStream(m)+`,"notifications":`+m.Param("notifications").Raw+"}"))
	case jsonrpc.Subscribe, jsonrpc.Unsubscribe, jsonrpc.Ping:
		s.reply(m, "")
	case jsonrpc.GetTask:
		s.reply(m, `"taskId":`+m.Param("taskId").Raw+`,"status":"completed"`)
	case jsonrpc.ListTasks:
		var tasks []string
		for i := range s.count {
			tasks = append(tasks, fmt.Sprintf(`{"taskId":"t%d"}`, i+1))
		}
		s.reply(m, `"tasks":[`+strings.Join(tasks, ",")+`]`)
	case jsonrpc.TaskResult, "x/unknown":
		s.reply(m, `"got":`+cmp.Or(m.Params, "null"))
	default:
		s.refuse(m, jsonrpc.CodeMethodNotFound)
	}
}

func (s *server) listTools(m jsonrpc.Message) {
	prefix := strconv.Itoa(os.Getpid()) + ":"
	from, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(m.Param("cursor").Str, prefix+"0"), prefix))
	if s.ListError != 0 || err != nil {
		s.refuse(m, cmp.Or(s.ListError, jsonrpc.CodeInvalidParams))
		return
	}
	if from > 0 {
		s.waitFor(s.PageGate, nil)
	}
	to, more := len(s.Tools), ""
	if s.EmptyCursor {
		more = `,"nextCursor":""`
	}
	if s.PageSize > 0 && from+s.PageSize < to {
		to = from + s.PageSize
		more = `,"nextCursor":"` + prefix + strconv.Itoa(to) + `"`
	}
	s.reply(m, `"tools":[`+strings.Join(s.Tools[from:to], ", ")+`]`+more)
}
