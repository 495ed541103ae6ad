package usage

import (
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
	"parley/shared/when"
)

// query is a request that has been checked.
type query struct {
	// by names each dimension at most once.
	by   []api.Dimension
	span store.Span
	zone *time.Location
}

func parse(req *api.UsageRequest) (q query, err error) {
	for name := range strings.SplitSeq(strings.Join(req.GroupBy, ","), ",") {
		by := api.Dimension(strings.TrimSpace(name))
		if !slices.Contains(api.Dimensions(), by) {
			return q, access.Invalid("groupBy %s is none of %v", by, api.Dimensions())
		}
		if !slices.Contains(q.by, by) {
			q.by = append(q.by, by)
		}
	}
	if req.Sort != api.SortByKey && req.Sort != api.SortByCost {
		return q, access.Invalid("sort %.100s is neither %s nor %s", req.Sort, api.SortByKey, api.SortByCost)
	}
	if q.zone, err = req.Zone(); err != nil {
		return q, access.Invalid("%v", err)
	}
	q.span.From, q.span.To = req.Bounds()
	if err := q.keepTo(when.Month, req.Month, "2026-03"); err != nil {
		return q, err
	}
	return q, q.keepTo(when.Day, req.Day, "2026-03-10")
}

// keepTo narrows the span to one day or month, unless text is empty.
func (q *query) keepTo(unit when.Unit, text, example string) error {
	if text == "" {
		return nil
	}
	period, err := when.Parse(text, time.Now().In(q.zone))
	switch {
	case err != nil:
		return access.Invalid("%s %.100s: %v", unit, text, err)
	case period.Unit != unit:
		return access.Invalid("%s %.100s: want a whole %[1]s, such as %[3]s", unit, text, example)
	}
	q.span = store.Span{From: max(q.span.From, period.First.UnixMilli()), To: min(q.span.To, period.Last.UnixMilli())}
	return nil
}

// days is the zone, if the rows need their days.
func (q *query) days() *time.Location {
	if slices.Contains(q.by, api.ByDay) || slices.Contains(q.by, api.ByMonth) {
		return q.zone
	}
	return nil
}
