// Package inspect shows how a server would be run and what is recorded of it, and records it afresh.
package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/secret"
	"lazymcp/wrapper"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/npx"
	"lazymcp/wrapper/process"
)

// Report is a server's resolved settings, with secrets masked, and its catalogs.
type Report struct {
	Name   string `json:"name"`
	Policy string `json:"policy"`

	Command    string            `json:"command,omitempty"`
	Args       []string          `json:"args,omitempty"`
	Executable string            `json:"executable,omitempty"`
	Problem    string            `json:"problem,omitempty"`
	Dir        string            `json:"cwd,omitempty"`
	AnyDir     string            `json:"any_dir,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Npx        string            `json:"npx,omitempty"`
	Framing    string            `json:"real_framing,omitempty"`

	URL       string            `json:"url,omitempty"`
	Protocol  string            `json:"protocol,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	LocalPort int               `json:"local_port,omitempty"`

	ProtocolVersion string   `json:"real_protocol_version,omitempty"`
	IdleTimeout     string   `json:"idle_timeout"`
	StartupTimeout  string   `json:"startup_timeout"`
	CallTimeout     string   `json:"call_timeout"`
	IgnoreEnv       []string `json:"ignore_env,omitempty"`
	Strict          bool     `json:"strict"`
	LogFile         string   `json:"log_file"`

	DisableCache bool      `json:"disable_cache"`
	Catalogs     []Catalog `json:"catalogs"`
}

// Catalog is one recording of the server.
type Catalog struct {
	Path     string    `json:"path"`
	Recorded time.Time `json:"recorded,omitzero"`
	// State says whether a session started from here, by the same client, would use it.
	State string `json:"state"`
	// Answers has the number of items of each list, or how the server took a request.
	Answers map[string]string `json:"answers,omitempty"`
}

// Describe makes a report. It starts nothing. The environment shown is what differs from inherited.
func Describe(cfg wrapper.Config, inherited []string) Report {
	r := Report{
		Name: cfg.Name, Policy: string(cfg.Policy), ProtocolVersion: cfg.ProtocolVersion,
		IdleTimeout: cfg.IdleTimeout.String(), StartupTimeout: cfg.StartupTimeout.String(), CallTimeout: "none",
		IgnoreEnv: cfg.IgnoreEnv, Strict: cfg.Strict, LogFile: string(cfg.Log), DisableCache: cfg.DisableCache,
		Catalogs: []Catalog{},
	}
	if cfg.Policy == wrapper.Keep {
		r.IdleTimeout = "none"
	}
	if cfg.CallTimeout > 0 {
		r.CallTimeout = cfg.CallTimeout.String()
	}
	if cfg.URL != "" {
		r.describeRemote(cfg)
	} else {
		r.describeLocal(cfg, inherited)
	}
	for _, v := range cfg.Catalogs().Variants(20) {
		r.Catalogs = append(r.Catalogs, describeCatalog(v))
	}
	return r
}

func (r *Report) describeRemote(cfg wrapper.Config) {
	r.URL, r.Protocol, r.LocalPort, r.Headers = secret.URL(cfg.URL), "streamable-http", cfg.LocalPort, map[string]string{}
	if cfg.SSE {
		r.Protocol = "sse"
	}
	for name := range cfg.Headers {
		r.Headers[name] = secret.Mask
	}
}

func (r *Report) describeLocal(cfg wrapper.Config, inherited []string) {
	r.Command, r.Args, r.Dir, r.Framing, r.Env = cfg.Mask(cfg.Command), secret.Args(cfg.Args), cfg.Dir, "jsonl", map[string]string{}
	if cfg.HeaderFraming {
		r.Framing = "header"
	}
	for _, pair := range cfg.Env {
		if name, _, _ := strings.Cut(pair, "="); !slices.Contains(inherited, pair) {
			r.Env[name] = secret.Mask
		}
	}
	if cfg.AnyDir {
		r.AnyDir = "in effect"
		if cfg.TiedBy != "" {
			r.AnyDir = "no effect, because of " + cfg.TiedBy
		}
	}
	var err error
	if r.Executable, err = process.LookPath(cfg.Process()); err != nil {
		r.Problem = cfg.Mask(err.Error())
	}
	_, _, r.Npx = npx.Choose(cfg.State, cfg.Process(), cfg.ExactCommand)
}

func describeCatalog(v catalog.Variant) Catalog {
	if v.Err != nil {
		return Catalog{Path: v.Path, State: "not used: " + v.Err.Error()}
	}
	c := Catalog{Path: v.Path, Recorded: v.Catalog.Recorded, State: "matches", Answers: map[string]string{}}
	if len(v.Differences) > 0 {
		c.State = "differs in " + catalog.Describe(v.Differences)
	}
	if v.Catalog.Old {
		c.Answers[jsonrpc.Discover] = "never sent: the server ignores it or dies"
	}
	for _, method := range slices.Sorted(maps.Keys(v.Catalog.Answers)) {
		answer := v.Catalog.Answers[method]
		switch {
		case answer.Error != "":
			c.Answers[method] = "refused"
		case wrapper.IsList(method):
			c.Answers[method] = count(method, answer.Pages)
		default:
			c.Answers[method] = cmp.Or(gjson.Get(answer.Pages[0], "protocolVersion").Str, "accepted")
		}
	}
	return c
}

func count(method string, pages []string) string {
	var n int64
	for _, page := range pages {
		n += gjson.Get(page, wrapper.ItemsOf(method)+".#").Int()
	}
	return strconv.FormatInt(n, 10) + " listed"
}
