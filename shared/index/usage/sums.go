package usage

import (
	"context"
	"math"
	"slices"
	"time"

	"parley/shared/store"
)

// Sums is store.Usage with sums that are exact, and whose calls all lie on the same side of
// each prompt size that tiers gives for their model. The store does the adding, so the work
// here grows with sessions, and not with calls.
func Sums(ctx context.Context, r store.CallReader, q store.UsageQuery, tiers func(model string) []int64) ([]store.UsageSum, error) {
	sums, err := store.Collect(r.Usage(ctx, q))
	if err != nil {
		return nil, err
	}
	var passed []int64
	for i := range sums {
		for _, size := range tiers(sums[i].Model) {
			if sums[i].MaxPrompt > size && !slices.Contains(passed, size) {
				passed = append(passed, size)
			}
		}
	}
	if len(passed) > 0 {
		if sums, err = inBands(ctx, r, q, passed); err != nil {
			return nil, err
		}
	}
	return exactly(ctx, r, q, sums)
}

func inBands(ctx context.Context, r store.CallReader, q store.UsageQuery, sizes []int64) (all []store.UsageSum, err error) {
	slices.Sort(sizes)
	below := int64(-1)
	for _, size := range append(sizes, math.MaxInt64) {
		q.Prompt, below = &store.Span{From: below + 1, To: size}, size
		sums, err := store.Collect(r.Usage(ctx, q))
		if err != nil {
			return nil, err
		}
		all = append(all, sums...)
	}
	return all, nil
}

// exactly replaces the sums of each owner that has an inexact one by its calls.
func exactly(ctx context.Context, r store.CallReader, q store.UsageQuery, sums []store.UsageSum) ([]store.UsageSum, error) {
	inexact := map[store.SessionKey]bool{}
	for i := range sums {
		if sums[i].Inexact {
			inexact[sums[i].SessionKey] = true
		}
	}
	sums = slices.DeleteFunc(sums, func(s store.UsageSum) bool { return inexact[s.SessionKey] })
	for owner := range inexact {
		for c, err := range r.Calls(ctx, owner.Service, store.HeldBy(owner.Session)) {
			if err != nil {
				return nil, err
			}
			if sum, at := c.Sum(), c.Outcome().Time; sum.SessionKey == owner && q.Span.Contains(at) {
				if q.Days != nil {
					sum.Day = time.UnixMilli(at).In(q.Days).Format(time.DateOnly)
				}
				sums = append(sums, sum)
			}
		}
	}
	return sums, nil
}
