package access

import (
	"context"
	"fmt"
	"iter"
	"time"

	"parley/shared/store"
)

// PeriodSum is a sum of calls within one period.
type PeriodSum struct {
	store.UsageSum
	Period store.Span
}

// Usage sums up the calls of each period by session and model, and by day in a zone
// unless days is nil.
func (x *Index) Usage(ctx context.Context, periods []store.Span, days *time.Location) ([]PeriodSum, error) {
	if x.scope == nil {
		return nil, nil
	}
	var sums []PeriodSum
	for _, period := range periods {
		for sum, err := range x.reader.gate.store.Usage(ctx, store.UsageQuery{Scope: *x.scope, Span: period, Days: days}) {
			if err != nil {
				return nil, fmt.Errorf("sum up usage: %w", err)
			}
			x.reader.maskAll(&sum.Model)
			sums = append(sums, PeriodSum{sum, period})
		}
	}
	return keepVisible(ctx, x, sums, func(s *PeriodSum) store.SessionKey { return s.SessionKey })
}

// Calls yields the calls of the sessions with these ids, by session, service, id
// and instance. It takes at most [store.MaxTerms] ids.
func (x *Index) Calls(ctx context.Context, sessions []string) iter.Seq2[store.Call, error] {
	if x.scope == nil {
		return nothing
	}
	return func(yield func(store.Call, error) bool) {
		if err := x.resolve(ctx, sessions); err != nil {
			yield(store.Call{}, err)
			return
		}
		scope := *x.scope
		scope.Sessions = sessions
		filter("read calls", x.reader.gate.store.Calls(ctx, scope), masking(x.reader,
			func(c *store.Call) bool { return x.sees(c.SessionKey) },
			func(c *store.Call) []*string {
				texts := []*string{&c.ID}
				for i := range c.Fragments {
					texts = append(texts, &c.Fragments[i].Model)
				}
				return texts
			}))(yield)
	}
}
