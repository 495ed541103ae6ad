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

// A list reads the heads of many conversations at a time. Only its first batch may be smaller.
const (
	minBatch = 1000
	maxBatch = 1500
)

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
	// Hold, if set, is told of each row that the list keeps in memory, and may fail the list.
	Hold func(*store.ListRow) error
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
	l := &lister{reader: r, query: q, title: store.NewTitleFilter(q.Title), seen: map[string]bool{}}
	continued := l.headQuery(store.Span{From: q.Span.To + 1, To: math.MaxInt64})
	if err := l.addAll(ctx, "Read the heads that go past the duration from the store", continued, math.MaxInt32); err != nil {
		return nil, "", err
	}
	// Only here does the head show the title as of the span.
	ended := l.headQuery(q.Span)
	ended.Title = l.title
	if err := l.addAll(ctx, "Read the heads in the duration from the store", ended, limit+1); err != nil {
		return nil, "", err
	}
	slices.SortFunc(l.rows, func(a, b store.ListRow) int { return store.CompareHeads(&a, &b) })
	if len(l.rows) <= limit {
		notice = ""
	}
	rows = l.rows[:min(limit, len(l.rows))]
	given := make([]access.Disclosure, len(rows))
	for i := range rows {
		given[i] = access.Disclosure{Sender: rows[i].Sender, Conversation: rows[i].Conversation}
	}
	r.Disclose("list", given...)
	return rows, notice, nil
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

type lister struct {
	reader *access.Reader
	query  ListQuery
	title  store.TitleFilter
	// seen holds the conversations that were added to rows or filtered out.
	seen map[string]bool
	rows []store.ListRow
}

// headQuery selects among the heads that began by the span's end.
func (l *lister) headQuery(latest store.Span) store.HeadQuery {
	q := store.HeadQuery{
		Service: l.query.Service, Instance: l.query.Instance,
		Latest: &latest, Earliest: &store.Span{From: math.MinInt64, To: l.query.Span.To},
	}
	if l.query.Conversation != "" {
		q.Conversations = []string{l.query.Conversation}
	}
	return q
}

// addAll adds the conversations of the selected heads, newest first, until it has added as many as wanted.
func (l *lister) addAll(ctx context.Context, stage string, q store.HeadQuery, want int) (err error) {
	ctx, span := trace.Start(ctx, stage)
	read := 0
	defer func() { span.End(err, "%d heads", read) }()

	before, size := len(l.rows), min(want, maxBatch)
	// Some conversations have several heads.
	q.PageSize = size + size/8
	var ids []string
	for key, err := range l.reader.HeadKeys(ctx, q) {
		if err != nil {
			return err
		}
		read++
		if !l.seen[key.Conversation] {
			l.seen[key.Conversation] = true
			ids = append(ids, key.Conversation)
		}
		if len(ids) < size {
			continue
		}
		if err := l.add(ctx, ids); err != nil || len(l.rows)-before >= want {
			return err
		}
		ids, size = ids[:0], max(size, minBatch)
	}
	return l.add(ctx, ids)
}

// add makes the rows of conversations, from the heads of all their senders.
func (l *lister) add(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	q := l.headQuery(store.Span{From: l.query.Span.From, To: math.MaxInt64})
	q.Conversations, q.PageSize = ids, 2*len(ids)
	heads := make([]store.Head, 0, len(ids))
	for h, err := range l.reader.Heads(ctx, q) {
		if err != nil {
			return err
		}
		heads = append(heads, h)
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
		if !l.title.Matches(row.Summary.Title) {
			continue
		}
		l.rows = append(l.rows, *row)
		if l.query.Hold != nil {
			if err := l.query.Hold(row); err != nil {
				return err
			}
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
