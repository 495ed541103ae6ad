package api

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// History joins pages of changes. The request's Limit counts them over all pages, and is 0
// for all. The answer has a NextCursor if that left any out.
func (c *Client) History(ctx context.Context, request HistoryRequest) (HistoryPage, error) {
	all, limit := HistoryPage{Changes: []Change{}}, cmp.Or(request.Limit, math.MaxInt)
	for {
		request.Limit = min(MaxPage, limit-len(all.Changes))
		page, err := get[HistoryPage](ctx, c, "/api/v1/history", request)
		if err != nil {
			return HistoryPage{}, err
		}
		page.Changes, page.Behind = append(all.Changes, page.Changes...), all.Behind || page.Behind
		page.Problems = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all.Problems, page.Problems))))
		if all = page; all.NextCursor == nil || len(all.Changes) >= limit {
			return all, nil
		}
		request.Cursor = *all.NextCursor
	}
}
