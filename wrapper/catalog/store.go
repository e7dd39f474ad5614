package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lazymcp/internal/state"
)

const (
	folder = "catalogs"
	// maxAge is how long a catalog is replayed without a wake to renew it.
	maxAge = 7 * 24 * time.Hour
	// maxVariants bounds a server's catalogs when something differs in every session.
	maxVariants = 256
	// pinned is the folder of strict catalogs, which never expire.
	pinned = "strict"
)

// LoadSalt returns the user's salt, making it on first use. Where it cannot be stored,
// the salt is this process's own, and nothing recorded earlier matches.
func LoadSalt(dir state.Dir) Salt {
	path := dir.Path("salt")
	if data, err := state.ReadFile(path); err == nil {
		return Salt(data)
	}
	// The generator is ChaCha8, seeded by the system.
	fresh := fmt.Sprintf("lazymcp salt 1 %016x%016x\n", rand.Uint64(), rand.Uint64())
	// Of many wrappers starting at once, the first to link its file wins.
	own := fmt.Sprintf("%s.%x", path, rand.Uint64())
	if state.WriteFile(own, []byte(fresh)) == nil {
		_ = os.Link(own, path)
		_ = os.Remove(own)
	}
	if data, err := state.ReadFile(path); err == nil {
		return Salt(data)
	}
	return Salt(fresh)
}

// Store keeps the catalogs of one launch on disk, a file for each kind of client.
type Store struct {
	server string // the folder of all of the server's catalogs
	salt   Salt
	facts  []Fact
	strict bool
}

// Root returns the default folder for catalogs.
func Root(dir state.Dir) string { return dir.Path(folder) }

// Open returns the store for a launch. A strict store's catalogs neither expire nor depend on
// the server's files, because an upgrade in place is just what they are there to catch.
func Open(root string, salt Salt, launch Launch, strict bool) *Store {
	facts := launch.Facts
	if !strict {
		facts = slices.Concat(launch.Files, facts)
	}
	return &Store{server: filepath.Join(root, salt.Hash(launch.Server...)), salt: salt, facts: facts, strict: strict}
}

func (s *Store) folder() string {
	if s.strict {
		return filepath.Join(s.server, pinned)
	}
	return s.server
}

func (s *Store) path(client Client) string {
	return filepath.Join(s.folder(), s.salt.Key(s.facts, client.Facts()))
}

// Load returns the catalog for a client, or an error that says why there is none.
func (s *Store) Load(client Client) (*Catalog, error) {
	c, _, err := s.read(s.path(client))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.explainMiss(client)
	}
	return c, err
}

func (s *Store) read(path string) (*Catalog, string, error) {
	data, err := state.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	c, facets, err := Decode(data)
	if err == nil && !s.strict && time.Since(c.Recorded).Abs() > maxAge {
		return nil, "", errors.New("the catalog is more than a week old")
	}
	return c, facets, err
}

// Save replaces the catalog for a client.
func (s *Store) Save(client Client, c *Catalog) error {
	return state.WriteFile(s.path(client), c.Encode(s.salt.Facets(s.facts, client.Facts())))
}

// Discard removes all of the server's catalogs, for every client and environment.
func (s *Store) Discard() error {
	for _, path := range append(newestFirst(s.server), newestFirst(filepath.Join(s.server, pinned))...) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Variant is one of a server's catalogs.
type Variant struct {
	Path    string
	Catalog *Catalog // nil with Err
	Err     error
	facets  Facets
	// Differences names what was different about the launch that it was recorded for.
	Differences []string
}

// Variants returns up to limit of the server's catalogs, newest first.
func (s *Store) Variants(limit int) []Variant {
	paths := newestFirst(s.folder())
	own := s.salt.Facets(s.facts)
	var variants []Variant
	for _, path := range paths[:min(len(paths), limit)] {
		c, facets, err := s.read(path)
		v := Variant{Path: path, Catalog: c, Err: err, facets: parseFacets(facets)}
		v.Differences = slices.DeleteFunc(own.Differences(v.facets), func(name string) bool {
			return slices.ContainsFunc(Client{}.Facts(), func(f Fact) bool { return f.Name == name })
		})
		variants = append(variants, v)
	}
	return variants
}

// explainMiss names what sets this launch apart from the nearest one on record.
func (s *Store) explainMiss(client Client) error {
	own := s.salt.Facets(s.facts, client.Facts())
	var nearest []string
	for _, v := range s.Variants(8) {
		if differences := own.Differences(v.facets); v.Err == nil && (nearest == nil || len(differences) < len(nearest)) {
			nearest = differences
		}
	}
	if len(nearest) == 0 {
		return errors.New("nothing has been recorded yet")
	}
	return errors.New("the nearest catalog differs in " + Describe(nearest))
}

func newestFirst(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	paths := make([]string, len(files))
	for i, info := range files {
		paths[i] = filepath.Join(dir, info.Name())
	}
	return paths
}

// Prune removes the catalogs under root that have expired or are too many.
func Prune(root string) {
	servers, _ := os.ReadDir(root)
	for _, server := range servers {
		// A cache_dir may be a folder that holds other things too.
		if name := server.Name(); len(name) != 32 || strings.Trim(name, "0123456789abcdef") != "" || !server.IsDir() {
			continue
		}
		dir := filepath.Join(root, server.Name())
		state.Prune(dir, 2*maxAge)
		paths := newestFirst(dir)
		for _, path := range paths[min(len(paths), maxVariants):] {
			_ = os.Remove(path)
		}
		_ = os.Remove(dir) // succeeds only when it is empty
	}
}
