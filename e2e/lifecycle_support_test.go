package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

const oneDay = 24 * time.Hour

// storedParts returns a service's heads and sessions, tombstones too.
func storedParts(t *testing.T, r store.Reader, service string) ([]store.Head, []store.Session) {
	t.Helper()
	heads, err := store.Collect(r.Heads(t.Context(), store.HeadQuery{Service: service}))
	harness.Check(t, err)
	sessions, err := store.Collect(r.Sessions(t.Context(), store.SessionQuery{Service: service}))
	harness.Check(t, err)
	return heads, sessions
}

// passTime moves every arrival of a service so far into the past.
func passTime(t *testing.T, s store.Store, service string, by time.Duration) {
	t.Helper()
	heads, sessions := storedParts(t, s, service)
	var owners []store.FileQuery
	for i := range heads {
		h := &heads[i]
		h.Arrived, h.FirstArrival, h.LastArrival = h.Arrived.Add(-by), h.FirstArrival.Add(-by), h.LastArrival.Add(-by)
		owners = append(owners, store.FileQuery{Service: service, Instance: h.Instance, Format: store.SessionFlow, Owner: h.Conversation, Full: true})
	}
	for i := range sessions {
		d := &sessions[i]
		d.FirstArrival, d.LastArrival = d.FirstArrival.Add(-by), d.LastArrival.Add(-by)
		owners = append(owners, store.FileQuery{Service: service, Instance: d.Instance, Format: store.SessionData, Owner: d.Session, Full: true})
	}
	rewriteFiles(t, s, owners, func(u *store.Upload) { u.Arrived = u.Arrived.Add(-by) })
	_, err := s.PutHeads(t.Context(), heads)
	harness.Check(t, err)
	_, err = s.PutSessions(t.Context(), sessions)
	harness.Check(t, err)
}

// rewriteFiles changes stored files, as nothing in the product does.
func rewriteFiles(t *testing.T, s store.Store, owners []store.FileQuery, change func(*store.Upload)) {
	t.Helper()
	var all []store.File
	var uploads []store.Upload
	for _, q := range owners {
		files, err := store.Collect(s.Files(t.Context(), q))
		harness.Check(t, err)
		bodies, err := store.Collect(s.Bodies(t.Context(), files, store.Window{Files: 100, Bytes: 100 * mib}))
		harness.Check(t, err)
		for i, body := range bodies {
			u := store.Upload{File: files[i], Packed: body.Packed}
			change(&u)
			all, uploads = append(all, files[i]), append(uploads, u)
		}
	}
	harness.Check(t, s.DeleteFiles(t.Context(), all))
	_, err := s.PutFiles(t.Context(), uploads)
	harness.Check(t, err)
}

// onService is a command that writes to the store, kept to one service.
func onService(command string, s harness.Store, sender harness.Sender, args ...string) []string {
	return slices.Concat([]string{command, "--service", sender.Service}, s.Args(), args)
}

// ofService is a command that reads through a query service, kept to one service.
func ofService(command string, q *harness.Query, sender harness.Sender, args ...string) []string {
	return slices.Concat([]string{command, "--service", sender.Service, "--url", q.URL}, args)
}

func listedIDs(t *testing.T, q *harness.Query, sender harness.Sender) []string {
	t.Helper()
	return slices.Sorted(slices.Values(q.List(t, sender.Condition(), harness.AllTime()).IDs()))
}

// wantAbsent needs a conversation to be in no read.
func wantAbsent(t *testing.T, q *harness.Query, sender harness.Sender, c *harness.Chain) {
	t.Helper()
	q.Get(t, sender.As("").ViewPath(c.Conversation)).Problem(t, http.StatusNotFound)
	q.Get(t, sender.FilesPath(c.Conversation, c.Session, 1)).Problem(t, http.StatusNotFound)
	if raw := q.RawFiles(t, sender, c.Conversation, nil, true); len(raw.Files) > 0 || slices.Contains(listedIDs(t, q, sender), c.Conversation) {
		t.Errorf("conversation %s is still listed, or has the raw files %v", c.Conversation, raw.Files)
	}
}

// wantBarred needs each file rejected as deleted.
func wantBarred(t *testing.T, in *harness.Ingest, sender harness.Sender, files ...harness.File) {
	t.Helper()
	o := in.Send(t.Context(), harness.Transport{}, sender.Logs(files...))
	if o.Rejected != int64(len(files)) || strings.Count(o.Message, ": deleted: ") != len(files) {
		t.Errorf("a push of %d deleted files got %+v", len(files), o)
	}
}

// documentsWith returns the documents, from every index of a cluster, that hold the word.
func documentsWith(t *testing.T, s harness.Store, service, word string) (found []string) {
	t.Helper()
	var answer struct {
		Hits struct {
			Hits []struct {
				Index  string         `json:"_index"`
				Source map[string]any `json:"_source"`
			}
		}
	}
	s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/_refresh", "", nil)
	s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/_search", `{"size":1000,"query":{"term":{"service":"`+service+`"}}}`, &answer)
	for _, hit := range answer.Hits.Hits {
		for _, value := range hit.Source {
			if text, _ := value.(string); strings.Contains(text, word) {
				found = append(found, hit.Index)
			}
		}
	}
	return found
}

// onSession is a conversation of one round over another's session.
func onSession(id string, other *harness.Chain, texts ...string) *harness.Chain {
	c := harness.NewChain(id)
	c.Session = other.Session
	for _, text := range texts {
		c.Say(text)
	}
	c.Round()
	return c
}
