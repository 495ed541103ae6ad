// Package search finds the records and titles that hold some words.
package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/cursor"
	"parley/shared/index/search"
	"parley/shared/store"
)

// hitCursor is the sort key of a hit.
type hitCursor struct {
	cursor.Entry
	// Titled is the conversation of a title, which has no seq.
	Titled string `json:"c,omitempty"`
}

func cursorOf(h *api.Hit) hitCursor {
	c := hitCursor{Entry: cursor.Entry{Time: h.Time, Seq: h.Seq, Row: h.Row, Session: h.Session, Service: h.Service, Instance: h.Instance}}
	if h.Seq == 0 && h.Row == 0 {
		c.Titled = *h.Conversation
	}
	return c
}

func (c hitCursor) compare(o hitCursor) int {
	return cmp.Or(cmp.Compare(c.Time, o.Time), cmp.Compare(c.Seq, o.Seq), cmp.Compare(c.Row, o.Row),
		cmp.Compare(c.Session, o.Session), cmp.Compare(c.Service, o.Service), cmp.Compare(c.Instance, o.Instance), cmp.Compare(c.Titled, o.Titled))
}

// Find returns one page of hits, newest first. The index only proposes records. Each is
// checked against its stored file, and its snippet is cut from that file.
func Find(ctx context.Context, r *access.Reader, req api.SearchRequest) (api.HitPage, error) {
	page, err := find(ctx, r, req)
	if err != nil {
		return api.HitPage{}, err
	}
	return page, access.DiscloseRows(ctx, r, "search", page.Hits, func(h *api.Hit) (access.Disclosure, *api.Whose, *string) {
		return access.Placed(h.Service, h.Instance, h.Conversation, h.Session), &h.Whose, &h.Project
	})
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
		}, func() (string, error) { return punctuationHint(req.Words), nil })
	}
	return page, err
}

// newest returns the hits of the page, and more if another page follows.
func newest(ctx context.Context, index *access.Index, words *search.Search, req *api.SearchRequest, after *hitCursor) ([]api.Hit, error) {
	q := words.Query()
	q.Span.From, q.Span.To = req.Bounds()
	if q.PageSize = req.Limit + 1; after != nil {
		q.After = after.After()
	}
	hits, err := access.Fill(ctx, index, q, req.Limit+1, func(entries []store.Entry) ([]api.Hit, error) { return matcher{index, words}.match(ctx, entries) })
	if err != nil {
		return nil, err
	} else if len(hits) > req.Limit {
		q.Span.From = hits[req.Limit].Time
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
