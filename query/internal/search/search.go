// Package search finds the records and titles that hold some words.
package search

import (
	"cmp"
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
	// Titled is the conversation of a title, which has no seq.
	Titled string `json:"c,omitempty"`
}

func cursorOf(h *api.Hit) hitCursor {
	c := hitCursor{h.Time, h.Seq, h.Row, h.Session, h.Service, h.Instance, ""}
	if h.Seq == 0 && h.Row == 0 {
		c.Titled = *h.Conversation
	}
	return c
}

func (c hitCursor) compare(o hitCursor) int {
	return cmp.Or(cmp.Compare(c.Time, o.Time), cmp.Compare(c.Seq, o.Seq), cmp.Compare(c.Row, o.Row),
		cmp.Compare(c.Session, o.Session), cmp.Compare(c.Service, o.Service), cmp.Compare(c.Instance, o.Instance), cmp.Compare(c.Titled, o.Titled))
}

func (c hitCursor) entry() *store.Entry {
	session := store.SessionKey{Sender: store.Sender{Service: c.Service, Instance: c.Instance}, Session: c.Session}
	return &store.Entry{SeqKey: store.SeqKey{SessionKey: session, Seq: c.Seq}, Row: c.Row, Time: c.Time}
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
	words, err := parseSearch(&req)
	if err != nil {
		return api.HitPage{}, err
	}
	after, err := cursor.Decode[hitCursor](req.Cursor)
	if err != nil {
		return api.HitPage{}, err
	}
	index, err := r.Index(ctx, store.PartSearch, req.Selection)
	if err != nil {
		return api.HitPage{}, err
	}
	page := api.HitPage{Hits: []api.Hit{}, Behind: index.Behind}
	// Words that are nothing but control characters must not select everything.
	if words.HasWords() || strings.TrimSpace(req.Words) == "" {
		if page.Hits, err = newest(ctx, index, &words, &req, after); err != nil {
			return api.HitPage{}, err
		}
	}
	page.Problems = index.Problems()
	if len(page.Hits) > 0 && r.Secrets().Find([]byte(req.Words)) != nil {
		page.Problems = append(page.Problems, keyHint)
	}
	if len(page.Hits) > req.Limit {
		page.Hits = page.Hits[:req.Limit]
		page.NextCursor = cursor.Encode(cursorOf(&page.Hits[req.Limit-1]))
	}
	if len(page.Hits) == 0 && req.Cursor == "" {
		page.NotSearched = notSearched
		page.Hint, err = r.Hint(ctx, req.Selection, func() (string, error) {
			if hint := secretHint(r, req.Words); hint != "" || words.Tool == "" {
				return hint, nil
			}
			return toolHint(ctx, index, words)
		})
	}
	return page, err
}

// newest returns the hits of the page, and more if another page follows.
func newest(ctx context.Context, index *access.Index, words *search.Search, req *api.SearchRequest, after *hitCursor) ([]api.Hit, error) {
	q := words.Query()
	q.Span.From, q.Span.To = req.Bounds()
	if q.PageSize = req.Limit + 1; after != nil {
		q.After = after.entry()
	}
	hits, batch := []api.Hit{}, leastBatch/2
	err := index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		found, err := matcher{index, words}.match(ctx, entries)
		if hits = append(hits, found...); len(hits) > req.Limit {
			q.Span.From = hits[req.Limit].Time
			return 0, err
		}
		batch = min(2*batch, mostBatch)
		return max(req.Limit+1-len(hits), batch), err
	})
	if err != nil {
		return nil, err
	}
	titles, err := matchTitles(ctx, index, words, req, q.Span, after)
	hits = append(hits, titles...)
	slices.SortFunc(hits, func(a, b api.Hit) int { return cursorOf(&b).compare(cursorOf(&a)) })
	return hits, err
}

func parseWords(q string) (search.Search, error) {
	words, err := search.ParseSearch(q)
	if err != nil {
		return words, access.Invalid("q is too long: %v", err)
	}
	return words, nil
}

func parseSearch(req *api.SearchRequest) (search.Search, error) {
	words, err := parseWords(req.Words)
	words.Tool, words.Kind, words.Failed = strings.TrimSpace(req.Tool), search.Kind(strings.ToLower(strings.TrimSpace(req.Kind))), req.Failed
	switch {
	case err != nil:
	case strings.TrimSpace(req.Words) == "" && !req.HasFilter():
		err = access.Invalid("q is required: the words to search for, unless a filter such as tool or failed is given")
	case req.Tool != "" && words.Tool == "":
		err = access.Invalid("tool is empty: give it a value, or leave it out")
	case req.Kind != "" && !slices.Contains(search.Kinds(), words.Kind):
		err = access.Invalid("kind %s is none of %v", req.Kind, search.Kinds())
	case words.Failed && words.Kind == "" && !words.HasWords():
		// Each failed call is then one hit.
		words.Kind = search.Result
	}
	return words, err
}
