package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper/jsonrpc"
)

// Client is what a server is told about its client, as far as that can change its answers.
type Client struct {
	Name         string
	Version      string // of the protocol
	Capabilities string // raw JSON
}

// Fact is one thing that a server's behaviour depends on.
type Fact struct {
	Name  string // as shown to people; a variable's is $NAME
	Value string
}

// Launch is everything about how a server is started that can change what it says.
type Launch struct {
	// Server is the command line or URL. Its catalogs are kept together.
	Server []string
	Files  []Fact // the versions of its files
	Facts  []Fact
}

// Facts returns the facts about a client.
func (c Client) Facts() []Fact {
	return append(c.Protocol(), Fact{"the client", c.Name})
}

// Protocol returns the facts about a client that sessions must agree on to share a server.
func (c Client) Protocol() []Fact {
	return []Fact{{"the protocol version", c.Version}, {"the client's capabilities", c.Capabilities}}
}

// Files returns a fact for the executable and for each file that the arguments name.
func Files(executable string, args []string, dir string) []Fact {
	var facts []Fact
	stamp := func(name, path string) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			facts = append(facts, Fact{name, path + " " + strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10)})
		}
	}
	stamp("the executable", executable)
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		switch filepath.Ext(arg) {
		case ".db", ".sqlite", ".sqlite3", ".duckdb", ".log", ".jsonl":
			continue // the server's data changes with every use, and its tools do not
		}
		if arg == "" {
			continue
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(dir, arg)
		}
		stamp("the file "+arg, arg)
	}
	return facts
}

// Salt makes the hashes of a user's secrets useless to anyone who lacks it.
type Salt string

// Hash returns a salted hash of some strings.
func (s Salt) Hash(parts ...string) string {
	var space [hashSpace]byte
	return digest(appendParts(appendParts(space[:0], string(s)), parts...))
}

// Key returns a salted hash of some facts.
func (s Salt) Key(groups ...[]Fact) string {
	var space [hashSpace]byte
	text := appendParts(space[:0], string(s))
	for _, facts := range groups {
		for _, fact := range facts {
			text = appendParts(text, fact.Name, fact.Value)
		}
	}
	return digest(text)
}

// hashSpace keeps the text of a usual launch off the heap.
const hashSpace = 2 << 10

// appendParts puts each part behind its length, so that no two lists give the same text.
func appendParts(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(append(strconv.AppendInt(text, int64(len(part)), 10), ':'), part...)
	}
	return text
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// Facets maps the names of facts to salted hashes, so that a difference can be named
// without a value being stored.
type Facets map[string]string

// Facets hashes each fact.
func (s Salt) Facets(groups ...[]Fact) Facets {
	facets := Facets{}
	for _, fact := range slices.Concat(groups...) {
		facets[fact.Name] = s.Hash(fact.Name, fact.Value)[:12]
	}
	return facets
}

// JSON returns the facets as an object.
func (f Facets) JSON() string {
	if len(f) == 0 {
		return "{}"
	}
	members := make([]string, 0, len(f))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		members = append(members, jsonrpc.Quote(name)+":"+jsonrpc.Quote(f[name]))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func parseFacets(raw string) Facets {
	facets := Facets{}
	for name, hash := range gjson.Parse(raw).Map() {
		facets[name] = hash.Str
	}
	return facets
}

// Differences returns the names of the facts that differ, sorted.
func (f Facets) Differences(other Facets) []string {
	var names []string
	for name := range f {
		if f[name] != other[name] {
			names = append(names, name)
		}
	}
	for name := range other {
		if _, ok := f[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Describe words some differences, with the flags that would set them aside.
func Describe(differences []string) string {
	const most = 6
	shown := differences[:min(len(differences), most)]
	text := strings.Join(shown, ", ")
	if more := len(differences) - len(shown); more > 0 {
		text += " and " + strconv.Itoa(more) + " more"
	}
	var flags []string
	for _, name := range shown {
		if variable, ok := strings.CutPrefix(name, "$"); ok && !isDirectoryVariable(variable) {
			flags = append(flags, "--ignore-env "+variable)
		} else if name == Directory {
			flags = append(flags, "--any-dir")
		}
	}
	if len(flags) > 0 {
		text += " (if that is no credential and does not matter to the server, add " + strings.Join(flags, " ") + ")"
	}
	return text
}

// Directory names the fact of the working directory.
const Directory = "the directory"
