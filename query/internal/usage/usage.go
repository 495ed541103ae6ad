// Package usage adds up the tokens of model calls, and prices them.
package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/document"
	"parley/query/internal/prices"
)

// Service reads usage.
type Service struct {
	prices    func() *prices.Table
	documents *document.Service
}

// New returns a service that prices by the table in force. The documents say which talk shows a call.
func New(table func() *prices.Table, documents *document.Service) *Service {
	return &Service{prices: table, documents: documents}
}

// group is one row of a report.
type group struct {
	// values has one for each dimension asked for.
	values []string
	bill   prices.Bill
	parts  []*access.Spending
	// figures is the finished bill.
	figures api.Bill
}

// Report sums up calls in groups. Each call is in one of them.
func (s *Service) Report(ctx context.Context, r *access.Reader, req api.UsageRequest) (api.UsageReport, error) {
	q, err := parse(&req)
	if err != nil {
		return api.UsageReport{}, err
	}
	ledger, err := r.Ledger(ctx, req.Selection, slices.Contains(q.by, api.ByProject))
	if err != nil {
		return api.UsageReport{}, err
	}
	// No price changes within a period, so each sum is priced as of its period's start.
	table := s.prices()
	sums, err := ledger.Sums(ctx, table.Periods(q.span), q.days(), table.Tiers)
	if err != nil {
		return api.UsageReport{}, err
	}
	sums = slices.DeleteFunc(sums, func(s access.Spending) bool { return !access.Selects(req.Model, s.Model) })
	groups, total := tally(sums, q.by, table)
	if req.Sort == api.SortByCost {
		slices.SortStableFunc(groups, dearestFirst)
	}
	report := api.UsageReport{Behind: ledger.Behind, Problems: ledger.Problems(), Total: total.Figures(), Timezone: q.zone.String(), Prices: table.Describe(total)}
	if r.PeopleRejected() {
		report.Prices.Notes = append(report.Prices.Notes, "An edit of the people file was rejected, so people, teams and projects are as they were before it.")
	}
	groups = groups[min(req.Offset, len(groups)):]
	if req.Limit > 0 && len(groups) > req.Limit {
		groups, report.MoreRows = groups[:req.Limit], len(groups)-req.Limit
	}
	report.Rows = make([]api.UsageRow, len(groups))
	for i, g := range groups {
		report.Rows[i] = api.NewUsageRow(q.by, g.values, g.figures)
	}
	// Other sums say nothing of any one conversation.
	r.Disclose("usage")
	if len(req.Conversations) > 0 {
		for i := range sums {
			disclose(r, &sums[i])
		}
	}
	switch {
	case len(sums) == 0:
		report.Hint, err = ledger.Hint(ctx)
	case len(groups) > 0 && slices.Contains(q.by, api.ByConversation):
		err = describeConversations(ctx, r, req.Service, groups, report.Rows)
	}
	return report, err
}

// tally returns the groups by key, and their total.
func tally(sums []access.Spending, by []api.Dimension, table *prices.Table) ([]*group, *prices.Bill) {
	// A key has room for every dimension.
	byKey := map[[9]string]*group{}
	var total prices.Bill
	for i := range sums {
		var key [9]string
		s := &sums[i]
		for j, dimension := range by {
			key[j] = valueOf(s, dimension)
		}
		g := byKey[key]
		if g == nil {
			g = &group{values: slices.Clone(key[:len(by)])}
			byKey[key] = g
		}
		g.parts = append(g.parts, s)
		g.bill.Add(table, s.From, &s.UsageSum)
		total.Add(table, s.From, &s.UsageSum)
	}
	for _, g := range byKey {
		g.figures = g.bill.Figures()
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *group) int { return slices.Compare(a.values, b.values) }), &total
}

func valueOf(s *access.Spending, d api.Dimension) string {
	switch d {
	case api.ByConversation:
		return s.Conversation
	case api.ByPerson:
		return s.Person
	case api.ByTeam:
		return s.Team
	case api.ByProject:
		return s.Project
	case api.ByService:
		return s.Service
	case api.ByInstance:
		return s.Instance
	case api.ByModel:
		return s.Model
	case api.ByMonth:
		return s.Day[:len("2026-03")]
	default:
		return s.Day
	}
}

// dearestFirst puts the groups without a price last, by their tokens.
func dearestFirst(a, b *group) int {
	cost := func(g *group) float64 { return *cmp.Or(g.figures.Cost, new(-1.0)) }
	tokens := func(g *group) float64 {
		return float64(g.figures.In) + float64(g.figures.Out) + float64(g.figures.CacheRead) + float64(g.figures.CacheWrite)
	}
	return cmp.Or(cmp.Compare(cost(b), cost(a)), cmp.Compare(tokens(b), tokens(a)))
}

func disclose(r *access.Reader, s *access.Spending) {
	if s.Session != "" {
		r.Disclose("usage", access.Disclosure{Sender: s.Sender, Conversation: s.Conversation})
	}
}

// isNamed reports whether a group by conversation has one that was not deleted.
func isNamed(g *group) bool { return g.parts[0].Session != "" && g.parts[0].Conversation != "" }

// describeConversations gives each row by conversation its person and its title.
func describeConversations(ctx context.Context, r *access.Reader, service string, groups []*group, rows []api.UsageRow) error {
	var stored []string
	for _, g := range groups {
		if isNamed(g) {
			stored = append(stored, g.parts[0].Conversation)
		}
	}
	titleOf, err := r.Titles(ctx, service, stored)
	if err != nil {
		return err
	}
	for i, g := range groups {
		row := &rows[i]
		var persons []string
		row.Expired = true
		readable := false
		for _, s := range g.parts {
			disclose(r, s)
			persons, row.Expired = append(persons, s.Person), row.Expired && s.Gone
			title, ok := titleOf(s.Sender, s.Conversation)
			row.Title, readable = max(row.Title, title), readable || ok
		}
		row.Unreadable = isNamed(g) && !row.Expired && !readable
		slices.Sort(persons)
		row.Person = new(strings.Join(slices.Compact(persons), ", "))
	}
	return nil
}
