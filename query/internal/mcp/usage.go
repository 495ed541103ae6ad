package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"parley/query/api"
	"parley/query/internal/access"
)

type usageRequest struct {
	api.UsageRequest
	Size
}

func (s *Server) reportUsage(ctx context.Context, r *access.Reader, page string, req usageRequest) (*answer, error) {
	return req.rows(ctx, r, cmp.Or(req.Limit, math.MaxInt32), func(r *access.Reader, limit int) (*answer, error) {
		req.Limit = limit
		report, err := s.usage.Report(ctx, r, req.UsageRequest)
		if err != nil {
			return nil, err
		}
		a := &answer{amount: len(report.Rows)}
		a.heading = fmt.Sprintf("%s. Costs are estimates, and days are in %s. The total of all groups: %s",
			english.Plural(a.amount, "group", ""), report.Timezone, bill(&report.Total))
		for i := range report.Rows {
			a.line("- %s: %s", group(&report.Rows[i]), bill(&report.Rows[i].Bill))
		}
		a.caveats(report.Behind, report.Hint, "Not counted", report.Problems)
		a.caveats(false, "", "Prices", priceNotes(&report))
		if report.Total.Unknown > 0 {
			a.note("The output of unfinished calls is not known, so out and cost are lower bounds.")
		}
		a.note("In the web page: %s?page=usage", page)
		if report.MoreRows > 0 {
			a.note("There are %d more: repeat this call with offset %d.", report.MoreRows, req.Offset+a.amount)
		}
		return a, nil
	})
}

func group(row *api.UsageRow) string {
	var pairs []string
	for _, d := range api.Dimensions() {
		pairs = append(pairs, string(d), row.Value(d))
	}
	text := cmp.Or(fields(append(pairs, "title", row.Title)...), api.None)
	if row.Expired {
		text += " (expired)"
	}
	return text
}

func bill(b *api.Bill) string {
	text := fmt.Sprintf("calls=%d in=%d out=%d cache_read=%d cache_write=%d", b.Calls, b.In, b.Out, b.CacheRead, b.CacheWrite)
	if b.Unknown > 0 {
		text += fmt.Sprintf(" unfinished=%d", b.Unknown)
	}
	if b.Credits != 0 {
		text += " credits=" + amount(b.Credits)
	}
	switch {
	case b.Cost == nil:
		return text + " no price"
	case b.LowerBound:
		return text + " cost at least " + amount(*b.Cost)
	}
	return text + " cost=" + amount(*b.Cost)
}

// amount keeps ten digits, which drops only the noise of adding floats.
func amount(n float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 10, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// priceNotes says what the cost lacks and assumes.
func priceNotes(report *api.UsageReport) (notes []string) {
	total := &report.Total
	if len(total.Unpriced) > 0 {
		notes = append(notes, fmt.Sprintf("the cost leaves out usage that has no price, of the models %q", total.Unpriced))
	}
	for _, fault := range report.Prices.Rejected {
		notes = append(notes, "an edit was rejected, so the prices before it are used: "+fault)
	}
	notes = append(notes, report.Prices.Notes...)
	for _, model := range slices.Sorted(maps.Keys(total.MissingRates)) {
		notes = append(notes, fmt.Sprintf("%q has no rate for %s", model, strings.Join(total.MissingRates[model], " or ")))
	}
	return notes
}
