package conversation

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"parley/query/internal/trace"
	"parley/shared/auth"
	"parley/shared/store"
)

// defaultListLimit is fixed by the protocol.
const defaultListLimit = 1000

// scanPage is how many heads a list reads at a time when most may be filtered out.
const scanPage = 1000

// ListQuery selects the conversations of a service that have a round in a span.
type ListQuery struct {
	Service      string
	Instance     string
	Conversation string
	Title        string
	Span         store.Span
	Stage        store.Stage
	// Limit is 0 or less for the default.
	Limit int
}

// List is one row for each conversation, across its senders, newest first.
type List struct {
	Rows []store.ListRow
	// Notice is set when rows were cut by a limit that the caller did not choose.
	Notice string
}

// List shows each conversation as of its highest round in the span.
//
// A head answers for a conversation that has not gone on since the span's end,
// which is nearly all of them when the span ends now. Only the others are worked
// out from their rounds.
func (s *Service) List(ctx context.Context, grant *auth.Grant, q ListQuery) (List, error) {
	q.Conversation = strings.TrimSpace(q.Conversation)
	if q.Span.From > q.Span.To || q.Service == "" || !grant.AllowsService(q.Service) || !storable(q.Service, q.Instance, q.Conversation) {
		return List{}, nil
	}
	var err error
	if q.Stage, err = s.effectiveStage(ctx, q.Stage); err != nil {
		return List{}, err
	}
	limit, notice := s.listLimit(q.Limit)
	l := &lister{Service: s, grant: grant, query: q, title: newTitleFilter(q.Title), seen: map[string]bool{}}
	if err := l.addContinued(ctx); err != nil {
		return List{}, err
	}
	if err := l.addEnded(ctx, limit+1); err != nil {
		return List{}, err
	}
	slices.SortFunc(l.rows, func(a, b store.ListRow) int { return store.CompareHeads(&a, &b) })
	if len(l.rows) > limit {
		return List{Rows: l.rows[:limit], Notice: notice}, nil
	}
	return List{Rows: l.rows}, nil
}

// listLimit returns the number of rows to give, and what to say if there are more.
func (s *Service) listLimit(asked int) (limit int, notice string) {
	ceiling := s.settings.ListMaxLimit
	switch {
	case asked <= 0 && defaultListLimit < ceiling:
		return defaultListLimit, fmt.Sprintf("only the newest %d conversations are listed, the default limit; pass a larger limit or narrow the query", defaultListLimit)
	case asked <= 0 || asked >= ceiling:
		return ceiling, fmt.Sprintf("only the newest %d conversations are listed, because conversationListMaxLimit is %d; narrow the query", ceiling, ceiling)
	default:
		return asked, ""
	}
}

// titleFilter is a plain substring, matched without regard to case.
type titleFilter string

func newTitleFilter(text string) titleFilter {
	return titleFilter(strings.ToLower(strings.TrimSpace(text)))
}

func (f titleFilter) matches(title string) bool {
	return f == "" || strings.Contains(strings.ToLower(title), string(f))
}

type lister struct {
	*Service
	grant *auth.Grant
	query ListQuery
	title titleFilter
	// seen holds the conversations that have had their turn.
	seen map[string]bool
	rows []store.ListRow
}

func (l *lister) headQuery(latest store.Span) store.HeadQuery {
	q := store.HeadQuery{Service: l.query.Service, Instance: l.query.Instance, Latest: &latest}
	if l.query.Conversation != "" {
		q.Conversations = []string{l.query.Conversation}
	}
	return q
}

// addContinued adds the conversations that began by the span's end and went on after it.
func (l *lister) addContinued(ctx context.Context) error {
	q := l.headQuery(store.Span{From: l.query.Span.To + 1, To: math.MaxInt64})
	q.Earliest = &store.Span{From: math.MinInt64, To: l.query.Span.To}
	_, span := trace.Start(ctx, "Read the heads that go past the duration from the store")
	heads, err := l.visibleHeads(ctx, l.grant, q)
	span.End(err, "%d heads", len(heads))
	if err != nil {
		return err
	}
	ended := l.headQuery(l.query.Span)
	return l.add(ctx, heads, &ended)
}

// addEnded adds conversations whose latest round is in the span, newest first,
// until it has as many as wanted.
func (l *lister) addEnded(ctx context.Context, want int) (err error) {
	ctx, span := trace.Start(ctx, "Read the heads in the duration from the store")
	read, enough := 0, len(l.rows)+want
	defer func() { span.End(err, "%d heads", read) }()

	q := l.headQuery(l.query.Span)
	if q.PageSize = want; l.title != "" {
		q.PageSize = max(want, scanPage)
	}
	batch := make([]store.Head, 0, min(q.PageSize, scanPage+1))
	for h, err := range l.store.Heads(ctx, q) {
		if err != nil {
			return fmt.Errorf("read heads: %w", err)
		}
		if read++; visible(l.grant, &h) && !l.seen[h.Conversation] {
			batch = append(batch, h)
		}
		if len(batch) < q.PageSize {
			continue
		}
		rest := q
		rest.After = &h.ListRow
		if err := l.add(ctx, batch, &rest); err != nil || len(l.rows) >= enough {
			return err
		}
		batch = batch[:0]
	}
	return l.add(ctx, batch, nil)
}

// add makes the rows of the heads' conversations. Other senders' heads of the
// same conversations are among those that rest selects.
func (l *lister) add(ctx context.Context, heads []store.Head, rest *store.HeadQuery) error {
	ids := make([]string, 0, len(heads))
	for i := range heads {
		if id := heads[i].Conversation; !l.seen[id] {
			l.seen[id] = true
			ids = append(ids, id)
		}
	}
	if rest != nil && l.query.Instance == "" {
		for rest.Conversations = range slices.Chunk(ids, store.MaxTerms) {
			others, err := l.visibleHeads(ctx, l.grant, *rest)
			if err != nil {
				return err
			}
			heads = append(heads, others...)
		}
	}
	if err := l.settleStages(ctx, l.grant, heads); err != nil {
		return err
	}
	heads = slices.DeleteFunc(heads, func(h store.Head) bool { return l.query.Stage != "" && h.Stage != l.query.Stage })
	standings, err := l.standings(ctx, heads)
	if err != nil {
		return err
	}
	l.rows = slices.Grow(l.rows, len(standings))
	for row := range maps.Values(acrossSenders(standings)) {
		if l.title.matches(row.Summary.Title) {
			l.rows = append(l.rows, *row)
		}
	}
	return nil
}

// standings says what each head's rounds in the span come to.
func (l *lister) standings(ctx context.Context, heads []store.Head) ([]store.ListRow, error) {
	standings := make([]store.ListRow, 0, len(heads))
	var outside []store.HeadKey
	for i := range heads {
		if h := &heads[i]; l.query.Span.Contains(h.Time) && l.query.Span.Contains(h.Latest) {
			standings = append(standings, h.ListRow)
		} else {
			outside = append(outside, h.HeadKey)
		}
	}
	if len(outside) == 0 {
		return standings, nil
	}
	_, span := trace.Start(ctx, "Read the rounds in the duration from the store")
	inside, err := l.store.RoundsIn(ctx, outside, l.query.Span)
	span.End(err, "%d conversations", len(outside))
	if err != nil {
		return nil, fmt.Errorf("read rounds: %w", err)
	}
	return append(standings, inside...), nil
}

// acrossSenders merges standings by conversation: the highest round, placed by the latest.
func acrossSenders(standings []store.ListRow) map[string]*store.ListRow {
	rows := make(map[string]*store.ListRow, len(standings))
	for i := range standings {
		next := &standings[i]
		if row, ok := rows[next.Conversation]; ok {
			latest := max(row.Latest, next.Latest)
			if !next.Outranks(row) {
				next = row
			}
			next.Latest = latest
		}
		rows[next.Conversation] = next
	}
	return rows
}
