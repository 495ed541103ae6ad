package search

import (
	"context"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/index/search"
	"parley/shared/store"
)

// matchTitles returns the newest hits among the titles of the conversations that were last
// active in the span: more than the limit, if there are more after the cursor. A title stands
// in the rounds and need be in no record, so it is read from the heads.
func matchTitles(ctx context.Context, index *access.Index, words *search.Search, req *api.SearchRequest, span store.Span, after *hitCursor) (hits []api.Hit, err error) {
	if words.Kind != search.Title && (words.Kind != "" || !words.HasWords()) || !words.Keeps(search.Use{}) {
		return nil, nil
	}
	if after != nil {
		span.To = min(span.To, after.Time)
	}
	for h, err := range index.Heads(ctx, store.HeadQuery{
		Service: req.Service, Instance: req.Instance, Conversations: req.Conversations, Latest: &span,
		Title: store.TitleFilter(words.TitleLetters()), PlainTitle: true, PageSize: req.Limit + 1,
	}) {
		// Heads of one time come in another order than hits, so all of them are read.
		if err != nil || len(hits) > req.Limit && h.Latest < hits[len(hits)-1].Time {
			return hits, err
		}
		match, ok := words.FindInTitle(h.Summary.Title)
		if !ok || h.Summary.Title == "" {
			continue
		}
		hit := newHit(h.Sender, h.Conversation, h.Latest, &match)
		if len(h.Sessions) > 0 {
			hit.Session = h.Sessions[0]
		}
		if after == nil || cursorOf(hit).compare(*after) < 0 {
			hits = append(hits, *hit)
		}
	}
	return hits, nil
}
