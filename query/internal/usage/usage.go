// Package usage adds up the tokens of model calls, and prices them.
package usage

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/prices"
	"parley/shared/store"
)

// Service reads usage.
type Service struct {
	prices func() *prices.Table
}

// New returns a service that prices by the table in force.
func New(table func() *prices.Table) *Service {
	return &Service{prices: table}
}

// Report sums up calls in groups. A call that several instances of a service pushed counts
// for each of them in rows by instance, and once in other rows and in the total.
//
// The store adds up each session, so the work here grows with sessions, not with calls.
// Two kinds of session are read call by call: one that several instances hold, and one
// whose sums the store cannot make exactly.
func (s *Service) Report(ctx context.Context, r *access.Reader, req api.UsageRequest) (api.UsageReport, error) {
	t, err := newTally(&req, s.prices())
	if err != nil {
		return api.UsageReport{}, err
	}
	t.index, err = r.Index(ctx, store.PartUsage, req.Selection)
	if err != nil {
		return api.UsageReport{}, err
	}
	if err := t.count(ctx); err != nil {
		return api.UsageReport{}, err
	}
	report := api.UsageReport{Behind: t.index.Behind, Problems: t.index.Problems(), Rows: make([]api.UsageRow, 0, len(t.rows)), Total: t.total.Figures()}
	for _, key := range slices.SortedFunc(maps.Keys(t.rows), func(a, b groupKey) int { return slices.Compare(a[:], b[:]) }) {
		report.Rows = append(report.Rows, api.NewUsageRow(t.by, key[:len(t.by)], t.rows[key].Figures()))
	}
	// Other sums say nothing of any one conversation.
	if !slices.Contains(t.by, api.ByConversation) && len(req.Conversations) == 0 {
		clear(t.counted)
	}
	r.Disclose("usage", slices.Collect(maps.Keys(t.counted))...)
	if len(report.Rows) == 0 {
		report.Hint, err = r.Hint(ctx, req.Selection)
	}
	return report, err
}

// groupKey starts with a value for each dimension asked for, and has room for all of them.
type groupKey [5]string

type tally struct {
	index  *access.Index
	prices *prices.Table
	span   store.Span
	// by names each dimension at most once.
	by []api.Dimension
	// zone divides the days.
	zone *time.Location

	rows  map[groupKey]*prices.Bill
	total prices.Bill
	// counted holds the conversations behind the rows.
	counted map[access.Disclosure]bool
}

func newTally(req *api.UsageRequest, table *prices.Table) (*tally, error) {
	t := &tally{prices: table, rows: map[groupKey]*prices.Bill{}, counted: map[access.Disclosure]bool{}}
	t.span.From, t.span.To = req.Bounds()
	for name := range strings.SplitSeq(strings.Join(req.GroupBy, ","), ",") {
		by := api.Dimension(strings.TrimSpace(name))
		if !slices.Contains(api.Dimensions(), by) {
			return nil, access.Invalid("groupBy %s is none of %v", by, api.Dimensions())
		}
		if !slices.Contains(t.by, by) {
			t.by = append(t.by, by)
		}
	}
	zone, err := req.Zone()
	if err != nil {
		return nil, access.Invalid("%v", err)
	}
	t.zone = zone
	return t, nil
}

func (t *tally) count(ctx context.Context) error {
	var days *time.Location
	if slices.Contains(t.by, api.ByDay) {
		days = t.zone
	}
	// No price changes within a period, so each sum is priced as of its period's start.
	sums, err := t.index.Usage(ctx, t.prices.Periods(t.span), days)
	if err != nil {
		return err
	}
	byCall := t.sessionsToReadByCall(sums)
	for i := range sums {
		if sum := &sums[i]; !byCall[sum.Session] {
			t.addToRow(sum.Period.From, &sum.UsageSum)
			t.total.Add(t.prices, sum.Period.From, &sum.UsageSum)
		}
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(byCall)), store.MaxTerms) {
		if err := eachCall(ctx, t.index, ids, t.addCall); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) sessionsToReadByCall(sums []access.PeriodSum) map[string]bool {
	ids := map[string]bool{}
	inService := map[store.SessionKey]bool{}
	for key := range t.index.Sessions() {
		key.Instance = ""
		if inService[key] {
			ids[key.Session] = true
		}
		inService[key] = true
	}
	for i := range sums {
		if sums[i].Inexact {
			ids[sums[i].Session] = true
		}
	}
	return ids
}

func (t *tally) addCall(copies []call) error {
	for i := range copies {
		c := &copies[i]
		if !t.span.Contains(c.Time) {
			continue
		}
		sum := c.sum()
		sum.Day = time.UnixMilli(c.Time).In(t.zone).Format(time.DateOnly)
		if i == 0 {
			t.total.Add(t.prices, c.Time, &sum)
		}
		if i == 0 || slices.Contains(t.by, api.ByInstance) {
			t.addToRow(c.Time, &sum)
		}
	}
	return nil
}

// addToRow adds a sum to its group, at the prices of a time.
func (t *tally) addToRow(at int64, sum *store.UsageSum) {
	t.counted[access.Disclosure{Sender: sum.Sender, Conversation: t.index.Owner(sum.SessionKey)}] = true
	var key groupKey
	for i, by := range t.by {
		switch by {
		case api.ByConversation:
			key[i] = t.index.Owner(sum.SessionKey)
		case api.ByService:
			key[i] = sum.Service
		case api.ByInstance:
			key[i] = sum.Instance
		case api.ByModel:
			key[i] = sum.Model
		case api.ByDay:
			key[i] = sum.Day
		}
	}
	if t.rows[key] == nil {
		t.rows[key] = &prices.Bill{}
	}
	t.rows[key].Add(t.prices, at, sum)
}
