package wrapper

import (
	"errors"
	"maps"
	"slices"
	"time"

	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/jsonrpc"
)

// renewalLag keeps the rewriting of an unchanged catalog, a millisecond or more, out of a first call's way.
const renewalLag = 100 * time.Millisecond

// recording is a catalog in use, and why it was empty if it was.
type recording struct {
	*catalog.Catalog
	miss error
	due  bool // a wake has confirmed it, and it has yet to be renewed
}

func (s *Session) recordingFor(client catalog.Client) *recording {
	rec := s.catalogs[client]
	if rec == nil {
		rec = &recording{miss: errors.New("the cache is disabled")}
		if s.cfg.Store != nil {
			rec.Catalog, rec.miss = s.cfg.Store.Load(client)
		}
		if rec.miss != nil {
			rec.Catalog = catalog.New()
		}
		s.catalogs[client] = rec
	}
	return rec
}

// reload replaces a catalog with the stored one, and returns a copy of its answers.
func (s *Session) reload(client catalog.Client) map[string]catalog.Answer {
	if s.cfg.Store != nil {
		delete(s.catalogs, client)
	}
	return maps.Clone(s.recordingFor(client).Answers)
}

// record stores an answer, if the server is still as every session would find it.
func (s *Session) record(l *link, client catalog.Client, method string, answer catalog.Answer) {
	if l.called || client.Version == "" {
		return
	}
	if err := s.checkStrict(l, client, method, answer); err != nil {
		s.cfg.Log.Printf("refused: %v", err)
		s.end(l, err)
		return
	}
	if l.used {
		return
	}
	rec := s.recordingFor(client)
	old, had := rec.Answers[method]
	rec.Answers[method] = answer
	rec.Old = rec.Old && method != jsonrpc.Discover
	if !had || old.Error != answer.Error || !slices.Equal(old.Pages, answer.Pages) {
		s.save(client, rec)
	} else if !s.cfg.Strict && !rec.due && time.Since(rec.Recorded) > time.Minute {
		// A strict catalog does not expire, and a late write could undo its refresh.
		rec.due = true
		s.after(renewalLag, s.saveDue)
	}
}

// saveDue renews the catalogs that wait for it.
func (s *Session) saveDue() {
	for client, rec := range s.catalogs {
		if rec.due {
			s.save(client, rec)
		}
	}
}

// save writes a catalog at once, since a client may exit as soon as it has the answer.
func (s *Session) save(client catalog.Client, rec *recording) {
	rec.Recorded, rec.miss, rec.due = time.Now(), nil, false
	if s.cfg.Store == nil {
		return
	}
	if err := s.cfg.Store.Save(client, rec.Catalog); err != nil {
		s.cfg.Log.Printf("the catalog could not be stored, so the next session starts the server: %v", err)
	}
}

// discard empties a catalog that has proved wrong.
func (s *Session) discard(client catalog.Client) {
	if !s.cfg.Strict {
		rec := s.recordingFor(client)
		rec.Catalog = catalog.New()
		s.save(client, rec)
	}
}
