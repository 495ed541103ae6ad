package usage

import (
	"cmp"
	"context"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/prices"
	"parley/shared/store"
)

// maxCalls bounds a list of calls, which is built in memory.
const maxCalls = 100_000

// call is a model call as one sender pushed it, with the record that gives its usage.
type call struct {
	store.CallKey
	store.Fragment
}

func (c *call) sum() store.UsageSum {
	if !c.Finished {
		return store.UsageSum{SessionKey: c.SessionKey, Model: c.Model, Unknown: 1}
	}
	return store.UsageSum{SessionKey: c.SessionKey, Model: c.Model, Calls: 1, Tokens: c.Tokens}
}

// eachCall gives use each call of the sessions with these ids. Several instances of a
// service may have pushed one call, so use gets all their copies, with the one that counts first.
func eachCall(ctx context.Context, index *access.Index, sessions []string, use func(copies []call) error) error {
	var copies []call
	for row, err := range index.Calls(ctx, sessions) {
		if err != nil {
			return err
		}
		if len(copies) > 0 && (row.ID != copies[0].ID || row.Session != copies[0].Session || row.Service != copies[0].Service) {
			if err := use(copies); err != nil {
				return err
			}
			copies = copies[:0]
		}
		copies = append(copies, call{row.CallKey, row.Outcome()})
		if newest := len(copies) - 1; copies[newest].Outranks(&copies[0].Fragment) {
			copies[0], copies[newest] = copies[newest], copies[0]
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return use(copies)
}

// Calls returns the priced calls of one session of a conversation.
func (s *Service) Calls(ctx context.Context, r *access.Reader, req api.CallsRequest) (api.CallList, error) {
	list := api.CallList{Calls: []api.Call{}}
	var calls []call
	_, err := r.Open(ctx, access.Ref{Selector: req.Selector}, "calls", func(l *access.Listing) error {
		session, err := l.Session(ctx, req.Session)
		if err != nil {
			return err
		}
		index, err := l.Index(ctx, store.PartUsage)
		if err != nil {
			return err
		}
		list.Behind, list.Problems = index.Behind, index.Problems()
		if !slices.Contains(l.Sessions(), session) {
			return nil
		}
		return eachCall(ctx, index, []string{session}, func(copies []call) error {
			if seq := copies[0].Seq; seq >= int64(req.FromSeq) && (req.ToSeq == 0 || seq <= int64(req.ToSeq)) {
				calls = append(calls, copies[0])
			}
			if len(calls) > maxCalls {
				return access.Invalid("the session has more than %d calls in these seqs; ask for fewer with fromSeq and toSeq", maxCalls)
			}
			return nil
		})
	})
	if err != nil {
		return api.CallList{}, err
	}
	slices.SortFunc(calls, func(a, b call) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row), cmp.Compare(a.ID, b.ID))
	})
	table := s.prices()
	var total prices.Bill
	for _, c := range calls {
		var own prices.Bill
		sum := c.sum()
		own.Add(table, c.Time, &sum)
		total.Add(table, c.Time, &sum)
		list.Calls = append(list.Calls, api.Call{
			Call: c.ID, Session: c.Session, Seq: c.Seq, Row: c.Row, Time: c.Time, Model: c.Model, Finished: c.Finished,
			In: c.In, Out: c.Out, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite, Cost: own.Cost(),
		})
	}
	list.Total = total.Figures()
	return list, nil
}
