// Package catalog lists what is stored, from metadata alone: conversations, services,
// instances and senders.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"parley/query/internal/access"
	"parley/query/internal/trace"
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
	// Limit is the caller's, and is 0 or less for the default. MaxLimit is the operator's.
	Limit, MaxLimit int
}

// List answers SkyWalking's listConversations. It returns one row for each conversation
// across its senders, as of its highest round in the span, newest first. The notice is
// set when a limit that the caller did not choose has cut the rows.
//
// The head is the row of a conversation that has not gone on since the span's end, which
// is nearly every one when the span ends now. Only the others need their rounds read.
func List(ctx context.Context, r *access.Reader, q ListQuery) (rows []store.ListRow, notice string, err error) {
	q.Conversation = strings.TrimSpace(q.Conversation)
	if q.Span.From > q.Span.To || q.Service == "" || !r.CanMatch(q.Service, q.Instance, q.Conversation) {
		return nil, "", nil
	}
	q.Stage, err = r.EffectiveStage(ctx, q.Stage)
	if err != nil {
		return nil, "", err
	}
	limit, notice := q.limit()
	l := &lister{reader: r, query: q, title: newTitleFilter(q.Title), seen: map[string]bool{}}
	if err := l.addContinued(ctx); err != nil {
		return nil, "", err
	}
	if err := l.addEnded(ctx, limit+1); err != nil {
		return nil, "", err
	}
	slices.SortFunc(l.rows, func(a, b store.ListRow) int { return store.CompareHeads(&a, &b) })
	if len(l.rows) > limit {
		return l.rows[:limit], notice, nil
	}
	return l.rows, "", nil
}

// limit returns the number of rows to give, and what to say if there are more.
func (q *ListQuery) limit() (limit int, notice string) {
	switch {
	case q.Limit <= 0 && defaultListLimit < q.MaxLimit:
		return defaultListLimit, fmt.Sprintf("only the newest %d conversations are listed, the default limit; pass a larger limit or narrow the query", defaultListLimit)
	case q.Limit <= 0 || q.Limit >= q.MaxLimit:
		return q.MaxLimit, fmt.Sprintf("only the newest %d conversations are listed, because conversationListMaxLimit is %d; narrow the query", q.MaxLimit, q.MaxLimit)
	default:
		return q.Limit, ""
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
	reader *access.Reader
	query  ListQuery
	title  titleFilter
	// seen holds the conversations that were added to rows or filtered out.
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
	heads, err := store.Collect(l.reader.Heads(ctx, q))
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
	read := 0
	defer func() { span.End(err, "%d heads", read) }()

	enough := len(l.rows) + want
	q := l.headQuery(l.query.Span)
	q.PageSize = want
	if l.title != "" {
		q.PageSize = max(want, scanPage)
	}
	batch := make([]store.Head, 0, min(q.PageSize, scanPage+1))
	for h, err := range l.reader.Heads(ctx, q) {
		if err != nil {
			return err
		}
		read++
		if !l.seen[h.Conversation] {
			batch = append(batch, h)
		}
		if len(batch) < q.PageSize {
			continue
		}
		rest := q
		rest.After = new(h.ListRow)
		if err := l.add(ctx, batch, &rest); err != nil || len(l.rows) >= enough {
			return err
		}
		batch = batch[:0]
	}
	return l.add(ctx, batch, nil)
}

// add makes the rows of the heads' conversations. It looks for other senders' heads of
// the same conversations among those that rest selects.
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
			others, err := store.Collect(l.reader.Heads(ctx, *rest))
			if err != nil {
				return err
			}
			heads = append(heads, others...)
		}
	}
	heads, err := keepStage(ctx, l.reader, heads, l.query.Stage)
	if err != nil {
		return err
	}
	rows, err := l.rowsInSpan(ctx, heads)
	if err != nil {
		return err
	}
	l.rows = slices.Grow(l.rows, len(rows))
	for row := range maps.Values(acrossSenders(rows)) {
		if l.title.matches(row.Summary.Title) {
			l.rows = append(l.rows, *row)
		}
	}
	return nil
}

// rowsInSpan returns a row for each head, made only from its rounds in the span.
func (l *lister) rowsInSpan(ctx context.Context, heads []store.Head) ([]store.ListRow, error) {
	rows := make([]store.ListRow, 0, len(heads))
	var outside []*store.Head
	for i := range heads {
		if h := &heads[i]; l.query.Span.Contains(h.Time) && l.query.Span.Contains(h.Latest) {
			rows = append(rows, h.ListRow)
		} else {
			outside = append(outside, h)
		}
	}
	if len(outside) == 0 {
		return rows, nil
	}
	_, span := trace.Start(ctx, "Read the rounds in the duration from the store")
	inside, err := l.reader.RoundsIn(ctx, outside, l.query.Span)
	span.End(err, "%d conversations", len(outside))
	return append(rows, inside...), err
}

// acrossSenders merges the rows of each conversation. The merged row shows the highest
// round, and is sorted by the latest time of any.
func acrossSenders(rows []store.ListRow) map[string]*store.ListRow {
	merged := make(map[string]*store.ListRow, len(rows))
	for i := range rows {
		next := &rows[i]
		if row, ok := merged[next.Conversation]; ok {
			latest := max(row.Latest, next.Latest)
			if !next.Outranks(row) {
				next = row
			}
			next.Latest = latest
		}
		merged[next.Conversation] = next
	}
	return merged
}
