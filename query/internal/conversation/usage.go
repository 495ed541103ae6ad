package conversation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/query/internal/prices"
	"parley/shared/auth"
	"parley/shared/store"
)

// Dimension is something to group usage by.
type Dimension string

// The dimensions.
const (
	ByConversation Dimension = "conversation"
	ByService      Dimension = "service"
	ByInstance     Dimension = "instance"
	ByModel        Dimension = "model"
	ByDay          Dimension = "day"
)

const dimensions = 5

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{ByConversation, ByService, ByInstance, ByModel, ByDay}
}

// UsageQuery asks for the tokens and cost of calls.
type UsageQuery struct {
	Selection
	Span store.Span
	// By names each dimension at most once.
	By []Dimension
	// Zone is that of days, as in store.UsageQuery.
	Zone   *time.Location
	Prices *prices.Table
}

// UsageRow is one group of calls.
type UsageRow struct {
	// Key starts with a value for each dimension asked for. A conversation is
	// empty for sessions that no round names.
	Key [dimensions]string
	*prices.Bill
}

// Usage is the groups, by key. A call that several instances of a service pushed
// counts for each of them in rows by instance, and once in other rows and the total.
type Usage struct {
	Rows  []UsageRow
	Total prices.Bill
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool
}

// Usage sums up calls. The store adds up each session, so the work here grows with
// sessions, not calls. The exceptions are read call by call: a session that several
// instances hold, and one whose sums the store cannot make exactly.
func (s *Service) Usage(ctx context.Context, grant *auth.Grant, q UsageQuery) (*Usage, error) {
	d, err := s.derived(ctx, grant, q.Selection, store.PartUsage, "usage")
	if err != nil {
		return nil, err
	}
	t := &tally{derived: d, q: &q, rows: map[[dimensions]string]*prices.Bill{}}
	if d.scope != nil {
		if err := t.count(ctx); err != nil {
			return nil, err
		}
	}
	u := &Usage{Total: t.total, Behind: d.behind}
	for key, bill := range t.rows {
		u.Rows = append(u.Rows, UsageRow{key, bill})
	}
	slices.SortFunc(u.Rows, func(a, b UsageRow) int { return slices.Compare(a.Key[:], b.Key[:]) })
	return u, nil
}

type tally struct {
	*derived
	q     *UsageQuery
	rows  map[[dimensions]string]*prices.Bill
	total prices.Bill
}

// periodSum is a sum over which prices stay as they are at its start.
type periodSum struct {
	store.UsageSum
	start int64
}

func (t *tally) count(ctx context.Context) error {
	var sums []periodSum
	var ids []string
	q := store.UsageQuery{Scope: *t.scope}
	if slices.Contains(t.q.By, ByDay) {
		q.Days = t.q.Zone
	}
	for _, q.Span = range t.q.Prices.Periods(t.q.Span) {
		for sum, err := range t.store.Usage(ctx, q) {
			if err != nil {
				return fmt.Errorf("sum up usage: %w", err)
			}
			sums, ids = append(sums, periodSum{sum, q.Span.From}), append(ids, sum.Session)
		}
	}
	if err := t.resolve(ctx, ids); err != nil {
		return err
	}
	exceptions := t.exceptions(sums)
	for i := range sums {
		if _, visible := t.owners[sums[i].SessionKey]; visible && !exceptions[sums[i].Session] {
			t.addToRow(&sums[i])
			t.total.Add(t.q.Prices, sums[i].start, &sums[i].UsageSum)
		}
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(exceptions)), store.MaxTerms) {
		if err := t.eachCall(ctx, ids, t.addCall); err != nil {
			return err
		}
	}
	return nil
}

// exceptions returns the ids of the sessions to read call by call.
func (t *tally) exceptions(sums []periodSum) map[string]bool {
	ids, held := map[string]bool{}, map[store.SessionKey]bool{}
	for key := range t.owners {
		if key.Instance = ""; held[key] {
			ids[key.Session] = true
		}
		held[key] = true
	}
	for i := range sums {
		if sums[i].Inexact {
			ids[sums[i].Session] = true
		}
	}
	return ids
}

func (t *tally) addCall(copies []Call) {
	for i := range copies {
		c := &copies[i]
		if !t.q.Span.Contains(c.Time) {
			continue
		}
		sum := periodSum{c.sum(), c.Time}
		sum.Day = time.UnixMilli(c.Time).In(t.q.Zone).Format(time.DateOnly)
		if i == 0 {
			t.total.Add(t.q.Prices, c.Time, &sum.UsageSum)
		}
		if i == 0 || slices.Contains(t.q.By, ByInstance) {
			t.addToRow(&sum)
		}
	}
}

func (t *tally) addToRow(sum *periodSum) {
	var key [dimensions]string
	for i, by := range t.q.By {
		switch by {
		case ByConversation:
			key[i] = t.owners[sum.SessionKey]
		case ByService:
			key[i] = sum.Service
		case ByInstance:
			key[i] = sum.Instance
		case ByModel:
			key[i] = sum.Model
		case ByDay:
			key[i] = sum.Day
		}
	}
	if t.rows[key] == nil {
		t.rows[key] = &prices.Bill{}
	}
	t.rows[key].Add(t.q.Prices, sum.start, &sum.UsageSum)
}

// Call is a model call as one sender pushed it, with the record that it counts from.
type Call struct {
	store.CallKey
	store.Fragment
}

func (c *Call) sum() store.UsageSum {
	sum := store.UsageSum{SessionKey: c.SessionKey, Model: c.Model, Unknown: 1}
	if c.Finished {
		sum.Calls, sum.Unknown, sum.Tokens = 1, 0, c.Tokens
	}
	return sum
}

// AddTo puts the call on a bill.
func (c *Call) AddTo(b *prices.Bill, t *prices.Table) {
	b.Add(t, c.Time, new(c.sum()))
}

// eachCall gives use each call of the resolved sessions with these ids, as the
// copies that the instances of one service have of it, the one that counts first.
func (d *derived) eachCall(ctx context.Context, ids []string, use func(copies []Call)) error {
	scope := *d.scope
	scope.Sessions = ids
	var last store.SessionKey
	byID := map[string][]Call{}
	flush := func() {
		for _, copies := range byID {
			use(copies)
		}
		clear(byID)
	}
	for row, err := range d.store.Calls(ctx, scope) {
		if err != nil {
			return fmt.Errorf("read calls: %w", err)
		}
		if _, visible := d.owners[row.SessionKey]; !visible {
			continue
		}
		if row.Session != last.Session || row.Service != last.Service {
			flush()
		}
		last, byID[row.ID] = row.SessionKey, append(byID[row.ID], Call{row.CallKey, row.Outcome()})
		copies := byID[row.ID]
		if newest := len(copies) - 1; copies[newest].Outranks(&copies[0].Fragment) {
			copies[0], copies[newest] = copies[newest], copies[0]
		}
	}
	flush()
	return nil
}

// Calls returns the calls of a conversation's session, or of the one that its
// document is built from if that is empty, by position. It also reports whether
// files of the session are still to be indexed.
func (s *Service) Calls(ctx context.Context, grant *auth.Grant, ref Ref, session string) (calls []Call, behind bool, err error) {
	c, err := s.locate(ctx, grant, ref)
	if err != nil {
		return nil, false, err
	}
	if session == "" {
		if session, err = s.session(ctx, c); err != nil {
			return nil, false, s.explain(ctx, c, err)
		}
	}
	d, err := s.derived(ctx, grant, Selection{Service: ref.Service, Instance: ref.Instance, Conversations: []string{ref.Conversation}}, store.PartUsage, "calls")
	if err != nil {
		return nil, false, err
	}
	if d.scope == nil || !slices.Contains(c.sessions(), session) {
		return nil, d.behind, nil
	}
	// As in the document, the calls are this conversation's even if a lower id names their session too.
	d.asked.Conversations = nil
	if err := d.resolve(ctx, []string{session}); err != nil {
		return nil, false, err
	}
	if err := d.eachCall(ctx, []string{session}, func(copies []Call) { calls = append(calls, copies[0]) }); err != nil {
		return nil, false, err
	}
	slices.SortFunc(calls, func(a, b Call) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row), cmp.Compare(a.ID, b.ID))
	})
	return calls, d.behind, s.confirm(ctx, c)
}
