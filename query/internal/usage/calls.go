package usage

import (
	"cmp"
	"context"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/prices"
	"parley/query/internal/view"
)

// maxCalls bounds a list of calls, which is built in memory.
const maxCalls = 100_000

// Calls returns the priced calls of one session of a conversation.
func (s *Service) Calls(ctx context.Context, r *access.Reader, req api.CallsRequest) (api.CallList, error) {
	table := s.prices()
	list := api.CallList{Calls: []api.Call{}}
	var places *view.Places
	if req.Talk != "" {
		var err error
		if places, err = s.documents.Places(ctx, r, req.Selector); err != nil {
			return api.CallList{}, err
		}
	}
	_, err := r.Open(ctx, access.Ref{Selector: req.Selector}, "calls", func(l *access.Listing) error {
		session, err := l.Session(ctx, req.Session)
		if err != nil {
			return err
		}
		var total prices.Bill
		list.Calls = list.Calls[:0]
		index, err := l.Calls(ctx, session, func(c access.HeldCall) error {
			var place view.Place
			if places != nil && !c.Expired {
				place = places.Of(session, c.ID, c.Seq, c.Row)
			}
			switch {
			case req.Talk != api.EveryTalk && req.Talk != place.Talk:
				return nil
			case c.Seq < int64(req.FromSeq), req.ToSeq != 0 && c.Seq > int64(req.ToSeq):
				return nil
			case len(list.Calls) == maxCalls:
				return access.Invalid("the session has more than %d calls in these seqs; ask for fewer with fromSeq and toSeq", maxCalls)
			case !c.Elsewhere:
				total.Add(table, c.Time, &c.Sum)
			}
			list.Calls = append(list.Calls, priced(table, session, &c, place))
			return nil
		})
		if err == nil {
			list.Behind, list.Problems, list.Total, list.Prices = index.Behind, index.Problems(), total.Figures(), table.Describe(&total)
		}
		return err
	})
	if err != nil {
		return api.CallList{}, err
	}
	slices.SortFunc(list.Calls, func(a, b api.Call) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row), cmp.Compare(a.Call, b.Call))
	})
	return list, nil
}

func priced(table *prices.Table, session string, c *access.HeldCall, place view.Place) api.Call {
	var own prices.Bill
	own.Add(table, c.Time, &c.Sum)
	b := own.Figures()
	return api.Call{
		Call: c.ID, Session: session, Seq: c.Seq, Row: c.Row, Time: c.Time, Model: c.Sum.Model, Finished: b.Unknown == 0,
		In: b.In, Out: b.Out, CacheRead: b.CacheRead, CacheWrite: b.CacheWrite, Credits: b.Credits, Cost: b.Cost, LowerBound: b.LowerBound,
		CountedElsewhere: c.Elsewhere, Expired: c.Expired, Talk: place.Talk, Step: place.Step,
	}
}
