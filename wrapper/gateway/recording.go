package gateway

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/internal/settings"
	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

const catalogFormat = 1

// recording is what a server says about itself: the content of its catalog file.
type recording struct {
	modern   bool               // it speaks only 2026-07-28
	greeting string             // the result of its handshake
	lists    [len(kinds)]string // each a JSON array
	habits   catalog.Habits
	file     fs.FileInfo // as it was just before it was read
}

func (r *recording) handshake() string {
	if r.modern {
		return jsonrpc.Discover
	}
	return jsonrpc.Initialize
}

func (r *recording) offers(capability string) bool {
	return gjson.Get(r.greeting, "capabilities."+capability).IsObject()
}

func (r *recording) instructions() string { return gjson.Get(r.greeting, "instructions").Str }

// page returns a whole list as one result.
func (r *recording) page(k kindID) []string {
	return []string{`{"` + kinds[k].Items + `":` + r.lists[k] + `}`}
}

// write replaces the catalog file. The launch settings may hold secrets, so only their
// hashes go in. The salt is the file's own, so that it still matches on another machine.
func (e *entry) write(r *recording) error {
	salt := catalog.Salt(rand.Text())
	text := fmt.Appendf(nil, `{"lazymcpCatalog":%d,"recorded":"%s","salt":"%s","launch":%s,`+
		`"atStart":{"asksForRoots":%t,"listChanges":%d,"delayMs":%d},"%s":%s`,
		catalogFormat, time.Now().UTC().Format(time.RFC3339), salt, salt.Facets(e.launch()).JSON(),
		r.habits.Roots, r.habits.Changes, r.habits.Delay.Milliseconds(), r.handshake(), r.greeting)
	for k := range tasks {
		text = fmt.Appendf(text, `,"%s":%s`, kinds[k].Items, r.lists[k])
	}
	text = append(text, "}\n"...)
	// The engine passes bodies on unread, and a file that cannot be read back must not replace one that can.
	if _, err := settings.Parse(bytes.Clone(text)); err != nil {
		return fmt.Errorf("its answers cannot be stored: %w", err)
	}
	var readable bytes.Buffer
	if err := json.Indent(&readable, text, "", "  "); err != nil {
		return fmt.Errorf("its answers cannot be stored: %w", err)
	}
	return state.WriteFile(realPath(e.catalog), readable.Bytes())
}

// checkReplaceable refuses a path that holds something other than a catalog, ours or Lazy-Loader's,
// whole or damaged. "memory.json" is as likely a name for a server's own data.
func (e *entry) checkReplaceable() error {
	data, err := os.ReadFile(e.catalog)
	// UTF-16 has zeros between the letters, and a crash may leave nothing but zeros.
	text := strings.TrimSpace(strings.ReplaceAll(string(data), "\x00", ""))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf(`%s: "catalog": %w`, e.alias, err)
	case text != "" && !strings.Contains(text, `"lazymcpCatalog"`) && !strings.Contains(text, `"launchHash"`):
		return fmt.Errorf(`%s: %s is not a catalog, so it is left as it is; give "catalog" another path, or delete that file`, e.alias, e.catalog)
	}
	return nil
}

// read returns what the catalog file holds, or nil if there is none and discovery is deferred.
func (e *entry) read() (*recording, error) {
	info, _ := os.Stat(e.catalog)
	file, err := settings.Read(e.catalog)
	var r *recording
	switch {
	case errors.Is(err, fs.ErrNotExist) && e.deferred:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("its catalog %s is missing", e.catalog)
	case err == nil:
		if r, err = e.parse(file.Get("@ugly")); err != nil {
			err = fmt.Errorf("its catalog %s %w", e.catalog, err)
		}
	}
	if err != nil {
		return nil, cmp.Or(e.checkReplaceable(), fmt.Errorf("%s: %w; run %s", e.alias, err, e.refresh))
	}
	r.file = info
	return r, nil
}

// reread returns a newer recording if a snapshot has made one, so that it takes effect in a
// running gateway. If the file has become unusable, the last one still stands.
func (e *entry) reread(last *recording) *recording {
	if now, err := os.Stat(e.catalog); err != nil || os.SameFile(now, last.file) && now.ModTime().Equal(last.file.ModTime()) {
		return last
	}
	if r, _ := e.read(); r != nil && r.modern == last.modern {
		return r
	}
	return last
}

func (e *entry) parse(object gjson.Result) (*recording, error) {
	file := object.Map()
	if format := file["lazymcpCatalog"]; !format.Exists() {
		return nil, errors.New("was not recorded by lazymcp")
	} else if format.Num != catalogFormat {
		return nil, fmt.Errorf("has format %.20s, and this release reads format %d", format.Raw, catalogFormat)
	}
	recorded := catalog.Facets{}
	for name, hash := range file["launch"].ForEach {
		recorded[name.Str] = hash.Str
	}
	if differences := catalog.Salt(file["salt"].Str).Facets(e.launch()).Differences(recorded); len(differences) > 0 {
		return nil, fmt.Errorf("was made for other launch settings (%s)", strings.Join(differences, ", "))
	}
	atStart := file["atStart"]
	r := &recording{modern: file[jsonrpc.Discover].Exists(), habits: catalog.Habits{
		Roots:   atStart.Get("asksForRoots").Bool(),
		Changes: int(atStart.Get("listChanges").Int()),
		Delay:   time.Duration(atStart.Get("delayMs").Int()) * time.Millisecond,
	}}
	whole := file[r.handshake()].IsObject()
	r.greeting = file[r.handshake()].Raw
	for k := range tasks {
		list := file[kinds[k].Items]
		r.lists[k], whole = list.Raw, whole && list.IsArray()
	}
	if !whole {
		return nil, errors.New("is damaged")
	}
	return r, nil
}

// store is a server's catalog as its session sees it. It holds the handshake and the tools
// alone, since a change in anything else is no reason to refuse a call. Only a snapshot
// writes the file.
type store struct {
	entry *entry
	last  *recording // nil for a server that is being discovered
	// habits are those learned since the file was made.
	habits atomic.Pointer[catalog.Habits]
}

func (s *store) Load(catalog.Client) (*catalog.Catalog, error) {
	if s.last == nil {
		return nil, errors.New("the server is being discovered")
	}
	s.last = s.entry.reread(s.last)
	c := &catalog.Catalog{Habits: s.last.habits, Answers: map[string]catalog.Answer{
		s.last.handshake(): {Pages: []string{s.last.greeting}},
		jsonrpc.ListTools:  {Pages: s.last.page(tools)},
	}}
	if learned := s.habits.Load(); learned != nil {
		c.Habits = *learned
	}
	return c, nil
}

func (s *store) Save(_ catalog.Client, c *catalog.Catalog) error {
	s.habits.Store(new(c.Habits))
	return nil
}
