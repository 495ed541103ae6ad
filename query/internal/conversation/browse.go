package conversation

import (
	"context"
	"fmt"
	"math"

	"parley/shared/auth"
	"parley/shared/store"
)

// BrowseQuery selects conversations across services. An empty field selects all.
type BrowseQuery struct {
	Service      string
	Instance     string
	Conversation string
	Title        string
	// Span keeps the conversations whose life overlaps it.
	Span  store.Span
	Stage store.Stage
	// After is the last row of the page before.
	After *store.ListRow
	Limit int
}

// Browse returns one page of heads in their current state, newest first, and
// whether another page follows.
func (s *Service) Browse(ctx context.Context, grant *auth.Grant, q BrowseQuery) (rows []store.Head, more bool, err error) {
	if !storable(q.Service, q.Instance, q.Conversation) {
		return nil, false, nil
	}
	title := newTitleFilter(q.Title)
	heads := store.HeadQuery{
		Service: q.Service, Instance: q.Instance, After: q.After, PageSize: q.Limit + 1,
		Latest: &store.Span{From: q.Span.From, To: math.MaxInt64},
	}
	if q.Conversation != "" {
		heads.Conversations = []string{q.Conversation}
	}
	if q.Stage == store.Cold {
		heads.Stage = store.Cold
	}
	if title != "" || q.Span.To != math.MaxInt64 {
		heads.PageSize = max(heads.PageSize, scanPage)
	}

	var batch []store.Head
	settle := func() error {
		if err := s.settleStages(ctx, grant, batch); err != nil {
			return err
		}
		for i := range batch {
			if q.Stage == "" || batch[i].Stage == q.Stage {
				rows = append(rows, batch[i])
			}
		}
		batch = nil
		return nil
	}
	for h, err := range s.store.Heads(ctx, heads) {
		if err != nil {
			return nil, false, fmt.Errorf("read heads: %w", err)
		}
		if visible(grant, &h) && began(&h) <= q.Span.To && title.matches(h.Summary.Title) {
			batch = append(batch, h)
		}
		if len(batch) > q.Limit {
			if err := settle(); err != nil {
				return nil, false, err
			}
			if len(rows) > q.Limit {
				break
			}
		}
	}
	if err := settle(); err != nil {
		return nil, false, err
	}
	return rows[:min(len(rows), q.Limit)], len(rows) > q.Limit, nil
}

// began is the session's start if the sender gave one, else the first round's row time.
func began(h *store.Head) int64 {
	if h.Summary.From != 0 {
		return min(h.Summary.From, h.Earliest)
	}
	return h.Earliest
}
