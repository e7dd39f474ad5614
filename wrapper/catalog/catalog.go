// Package catalog stores what a server says before its first real request, and decides
// when such a recording applies.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Catalog holds one server's answers to one kind of client, byte for byte.
type Catalog struct {
	Recorded time.Time
	Answers  map[string]Answer // by method
	// Old marks a server that dies on server/discover or ignores it.
	Old    bool
	Habits Habits
}

// Answer is a result, with all of its pages, or a refusal. Both are raw JSON.
type Answer struct {
	Pages []string
	Error string
}

// Habits is what a server does unprompted when it starts.
type Habits struct {
	Roots   bool          // asks for roots
	Changes int           // how often it says that a list changed
	Delay   time.Duration // from the handshake to the last of these

	Doubtful bool // it was seen after a call, which may have caused it
	Complete bool // it has been watched for long enough, with no call, to know that there is no more
}

// Cover reports whether h includes everything in other.
func (h Habits) Cover(other Habits) bool {
	return (h.Roots || !other.Roots) && h.Changes >= other.Changes
}

// New returns an empty catalog.
func New() *Catalog { return &Catalog{Answers: map[string]Answer{}} }

// A stored catalog is a line that gives the format and a checksum of the rest, a line
// of JSON about the recording, and a line for each page or refusal.
const magic = "lazymcp catalog 1 "

var errDamaged = errors.New("the catalog is damaged")

// Encode returns the catalog as it is stored. The facets say what it was recorded for.
func (c *Catalog) Encode(facets Facets) []byte {
	body := fmt.Appendf(nil, `{"recorded":%d,"old":%t,"roots":%t,"changes":%d,"delayMs":%d,"doubtful":%t,"complete":%t,"facets":%s}`+"\n",
		c.Recorded.Unix(), c.Old, c.Habits.Roots, c.Habits.Changes, c.Habits.Delay.Milliseconds(),
		c.Habits.Doubtful, c.Habits.Complete, facets.JSON())
	for _, method := range slices.Sorted(maps.Keys(c.Answers)) {
		answer := c.Answers[method]
		if answer.Error != "" {
			body = fmt.Appendf(body, "%s error %s\n", method, answer.Error)
		}
		for _, page := range answer.Pages {
			body = fmt.Appendf(body, "%s result %s\n", method, page)
		}
	}
	return append([]byte(magic+digest(body)+"\n"), body...)
}

// Decode reads a stored catalog, which keeps data. The facets come back as JSON.
func Decode(data []byte) (c *Catalog, facets string, err error) {
	first, body, _ := strings.Cut(unsafe.String(unsafe.SliceData(data), len(data)), "\n")
	if first != magic+digest(data[len(data)-len(body):]) {
		return nil, "", errDamaged
	}
	about, body, _ := strings.Cut(body, "\n")
	c = New()
	c.Recorded = time.Unix(gjson.Get(about, "recorded").Int(), 0)
	c.Old = gjson.Get(about, "old").Bool()
	c.Habits = Habits{
		Roots:   gjson.Get(about, "roots").Bool(),
		Changes: int(gjson.Get(about, "changes").Int()),
		Delay:   time.Duration(gjson.Get(about, "delayMs").Int()) * time.Millisecond,

		Doubtful: gjson.Get(about, "doubtful").Bool(),
		Complete: gjson.Get(about, "complete").Bool(),
	}
	for line := range strings.Lines(body) {
		method, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		answer := c.Answers[method]
		switch kind, raw, _ := strings.Cut(rest, " "); {
		case raw == "":
			return nil, "", errDamaged
		case kind == "error":
			answer.Error = raw
		default:
			answer.Pages = append(answer.Pages, raw)
		}
		c.Answers[method] = answer
	}
	return c, gjson.Get(about, "facets").Raw, nil
}
