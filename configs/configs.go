// Package configs holds what lazymcp knows as data: the clients, and the recipes for known servers.
package configs

import (
	"bytes"
	_ "embed"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

var (
	//go:embed clients.toml
	clientsFile []byte
	//go:embed recipes.toml
	recipesFile []byte
)

// Client is a program that starts MCP servers. The fields are explained in clients.toml.
type Client struct {
	ID, Name      string
	Files         []Location
	Servers       string
	Projects      string
	Env           string
	PassesEnv     []string `toml:"passes_env"`
	Placeholders  string
	Rules         string
	Off           string
	PlainURL      string `toml:"plain_url"`
	StrictJSON    bool   `toml:"strict_json"`
	RefusesBOM    bool   `toml:"refuses_bom"`
	SplitsCommand bool   `toml:"splits_command"`
	IgnoresCwd    bool   `toml:"ignores_cwd"`
	Direct        []Exception
	Overwrites    []string
}

// Other is the id of the client that stands for any that has a file of the common shape.
const Other = "other"

// Scope says whose a file is.
type Scope string

// The scopes. A location without one is the user's.
const (
	User    Scope = ""
	Project Scope = "project"
	System  Scope = "system"
	Unused  Scope = "unused"
)

// Location is a place where a client keeps entries.
type Location struct {
	Path      string
	OS        []string
	Scope     Scope
	Ancestors bool
	Replaces  bool
	Lock      bool
	Note      string
}

// Exception names entries that a client's own workings keep direct.
type Exception struct {
	Name, Key, Setting string
	Reason             string
}

// Recipe is what is known about a server. The fields are explained in recipes.toml.
type Recipe struct {
	Match    []string
	Env      string
	Since    string
	Policy   string
	AnyDir   bool `toml:"any_dir"`
	Reason   string
	Evidence string
}

// Clients returns the supported clients, in the order that they are shown.
var Clients = sync.OnceValue(func() []*Client { return decode[struct{ Client []*Client }](clientsFile).Client })

// Recipes returns the recipes. The first that matches counts.
var Recipes = sync.OnceValue(func() []*Recipe { return decode[struct{ Recipe []*Recipe }](recipesFile).Recipe })

func decode[T any](file []byte) (data T) {
	if err := toml.NewDecoder(bytes.NewReader(file)).DisallowUnknownFields().Decode(&data); err != nil {
		panic(err) // the file is embedded, so any test finds this
	}
	return data
}
