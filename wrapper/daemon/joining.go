package daemon

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// joining is the request for a seat, with what a wrapper.Local needs of the Spec. It is spelt
// out because a first use of encoding/json at both ends would be a tenth of what a wake adds.
type joining struct {
	key   string
	umask int
	spec  wrapper.Spec
	start wrapper.Start
}

func (j joining) line() string {
	q, spec := jsonrpc.Quote, j.spec
	list := func(texts []string) string {
		quoted := make([]string, len(texts))
		for i, text := range texts {
			quoted[i] = q(text)
		}
		return "[" + strings.Join(quoted, ",") + "]"
	}
	client := func(c catalog.Client) string { return list([]string{c.Name, c.Version, c.Capabilities}) }
	return `{"op":"` + opJoin + `","key":` + q(j.key) + `,"umask":` + strconv.Itoa(j.umask) +
		`,"probe":` + client(j.start.Probe) + `,"client":` + client(j.start.Client) +
		`,"name":` + q(spec.Name) + `,"command":` + q(spec.Command) + `,"dir":` + q(spec.Dir) +
		`,"cache":` + q(spec.CacheDir) + `,"log":` + q(spec.LogFile) +
		`,"exact":` + strconv.FormatBool(spec.ExactCommand) + `,"framed":` + strconv.FormatBool(spec.HeaderFraming) +
		`,"args":` + list(spec.Args) + `,"env":` + list(spec.Env) + "}\n"
}

func parseJoining(line string) joining {
	get := gjson.Parse(line).Get
	list := func(name string) []string {
		texts := []string{}
		for _, text := range get(name).ForEach {
			texts = append(texts, text.Str)
		}
		return texts
	}
	client := func(name string) catalog.Client {
		c := get(name)
		return catalog.Client{Name: c.Get("0").Str, Version: c.Get("1").Str, Capabilities: c.Get("2").Str}
	}
	return joining{
		key: get("key").Str, umask: int(get("umask").Int()),
		start: wrapper.Start{Probe: client("probe"), Client: client("client")},
		spec: wrapper.Spec{
			Name: get("name").Str, Command: get("command").Str, Dir: get("dir").Str,
			CacheDir: get("cache").Str, LogFile: get("log").Str,
			ExactCommand: get("exact").Bool(), HeaderFraming: get("framed").Bool(),
			Args: list("args"), Env: list("env"),
		},
	}
}
