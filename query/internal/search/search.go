// Package search finds the records that hold some words.
package search

import (
	"context"
	"maps"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/cursor"
	"parley/shared/index/search"
	"parley/shared/store"
)

// Once the first batch of entries has not filled the page, batches double between these
// sizes. A file with very many entries that are no hits is then read few times.
const (
	leastBatch = 100
	mostBatch  = 16_000
)

// hitCursor is the sort key of a hit.
type hitCursor struct {
	Time     int64  `json:"t"`
	Seq      int64  `json:"q"`
	Row      int64  `json:"r"`
	Session  string `json:"n"`
	Service  string `json:"s"`
	Instance string `json:"i"`
}

// Find returns one page of hits, newest first. The index only proposes records. Each is
// checked against its stored file, and its snippet is cut from that file.
func Find(ctx context.Context, r *access.Reader, req api.SearchRequest) (api.HitPage, error) {
	page, err := find(ctx, r, req)
	given, sessions := make([]access.Disclosure, len(page.Hits)), map[store.SessionKey]bool{}
	for i := range page.Hits {
		hit := &page.Hits[i]
		given[i] = access.Placed(hit.Service, hit.Instance, hit.Conversation, hit.Session)
		hit.Whose = r.Whose(given[i].Sender)
		sessions[store.SessionKey{Sender: given[i].Sender, Session: hit.Session}] = true
	}
	var projects map[store.SessionKey]string
	if err == nil {
		projects, err = r.Projects(ctx, slices.Collect(maps.Keys(sessions)))
	}
	for i, d := range given {
		page.Hits[i].Project = projects[store.SessionKey{Sender: d.Sender, Session: d.Session}]
	}
	r.Disclose("search", given...)
	return page, err
}

func find(ctx context.Context, r *access.Reader, req api.SearchRequest) (api.HitPage, error) {
	words, err := parseWords(&req)
	if err != nil {
		return api.HitPage{}, err
	}
	q, err := entryQuery(&req, &words)
	if err != nil {
		return api.HitPage{}, err
	}
	index, err := r.Index(ctx, store.PartSearch, req.Selection)
	if err != nil {
		return api.HitPage{}, err
	}
	page := api.HitPage{Hits: []api.Hit{}, Behind: index.Behind}
	if len(q.Phrases) == 0 {
		return page, nil
	}
	m := matcher{index, &words}
	batch := leastBatch / 2
	err = index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		hits, err := m.match(ctx, entries)
		page.Hits = append(page.Hits, hits...)
		if len(page.Hits) > req.Limit {
			return 0, err
		}
		batch = min(2*batch, mostBatch)
		return max(req.Limit+1-len(page.Hits), batch), err
	})
	if err != nil {
		return api.HitPage{}, err
	}
	page.Problems = index.Problems()
	if len(page.Hits) > 0 && r.Secrets().Find([]byte(req.Words)) != nil {
		page.Problems = append(page.Problems, keyHint)
	}
	if len(page.Hits) > req.Limit {
		page.Hits = page.Hits[:req.Limit]
		last := &page.Hits[req.Limit-1]
		page.NextCursor = cursor.Encode(hitCursor{last.Time, last.Seq, last.Row, last.Session, last.Service, last.Instance})
	}
	if len(page.Hits) == 0 && req.Cursor == "" {
		page.Hint, err = r.Hint(ctx, req.Selection, func() (string, error) {
			if hint := secretHint(r, req.Words); hint != "" || req.Tool == "" {
				return hint, nil
			}
			return toolHint(ctx, index, &words)
		})
	}
	return page, err
}

func parseWords(req *api.SearchRequest) (search.Search, error) {
	if strings.TrimSpace(req.Words) == "" {
		return search.Search{}, access.Invalid("q is required: the words to search for")
	}
	words, err := search.ParseSearch(req.Words)
	if err != nil {
		return words, access.Invalid("q is too long: %v", err)
	}
	words.Tool = req.Tool
	words.Kind = search.Kind(req.Kind)
	if words.Kind != "" && !slices.Contains(search.Kinds(), words.Kind) {
		return words, access.Invalid("kind %s is none of %v", words.Kind, search.Kinds())
	}
	return words, nil
}

func entryQuery(req *api.SearchRequest, words *search.Search) (store.EntryQuery, error) {
	q := store.EntryQuery{Phrases: words.Phrases(), Choices: words.Choices(), PageSize: req.Limit + 1}
	q.Span.From, q.Span.To = req.Bounds()
	after, err := cursor.Decode[hitCursor](req.Cursor)
	if after != nil {
		session := store.SessionKey{Sender: store.Sender{Service: after.Service, Instance: after.Instance}, Session: after.Session}
		q.After = &store.Entry{SeqKey: store.SeqKey{SessionKey: session, Seq: after.Seq}, Row: after.Row, Time: after.Time}
	}
	return q, err
}
