package cli

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

func counts(b *api.Bill) []int64 {
	return []int64{b.Calls, b.Unknown, b.In, b.Out, b.CacheRead, b.CacheWrite}
}

// addsPerson reports whether rows have a person that they are not grouped by.
func addsPerson(by []api.Dimension) bool {
	return slices.Contains(by, api.ByConversation) && !slices.Contains(by, api.ByPerson)
}

func usageTable(by []api.Dimension, usage *api.UsageReport) *terminal.Table {
	if addsPerson(by) && !isEarlier(usage) {
		by = append(slices.Clone(by), api.ByPerson)
	}
	titled := slices.ContainsFunc(usage.Rows, func(row api.UsageRow) bool { return row.Title != "" || row.Expired })
	t := &terminal.Table{}
	for _, d := range by {
		t.Columns = append(t.Columns, terminal.Column{Title: strings.ToUpper(string(d))})
	}
	t.Columns = append(t.Columns, terminal.Column{Title: "CALLS", Number: true}, terminal.Column{Title: "UNKNOWN", Number: true})
	for i, title := range []string{"IN", "OUT", "CACHE READ", "CACHE WRITE"} {
		column := terminal.Column{Title: title, Number: true}
		if titled {
			column.Spare = 4 - i
		}
		t.Columns = append(t.Columns, column)
	}
	if usage.Total.Credits != 0 {
		t.Columns = append(t.Columns, terminal.Column{Title: "CREDITS", Number: true})
	}
	t.Columns = append(t.Columns, terminal.Column{Title: "ESTIMATED COST", Number: true})
	if titled {
		t.Columns = append(t.Columns, terminal.Column{Title: "TITLE"})
	}

	add := func(cells []string, b *api.Bill, title string) {
		for _, n := range counts(b) {
			cells = append(cells, human.Number(n))
		}
		if usage.Total.Credits != 0 {
			cells = append(cells, amount(b.Credits))
		}
		if cells = append(cells, costCell(b)); titled {
			cells = append(cells, title)
		}
		t.Add(cells...)
	}
	for i := range usage.Rows {
		row := &usage.Rows[i]
		title := row.Title
		if row.Expired {
			title = "(expired) " + title
		}
		add(keyCells(by, row, orNone), &row.Bill, title)
	}
	add(append([]string{"Total"}, make([]string, len(by)-1)...), &usage.Total, "")
	return t
}

func keyCells(by []api.Dimension, row *api.UsageRow, show func(string) string) (cells []string) {
	for _, d := range by {
		cells = append(cells, show(row.Value(d)))
	}
	return cells
}

func orNone(name string) string { return cmp.Or(name, api.None) }

// amount has two decimals, or below 1 four digits, so that nothing is rounded to zero.
func amount(n float64) string {
	if n >= 1 {
		return fmt.Sprintf("%.2f", n)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 4, 64), 64)
	return exact(rounded)
}

// roundedDown drops the digits that amount would round.
func roundedDown(n float64) float64 {
	whole, fraction, _ := strings.Cut(exact(n), ".")
	digits := 2
	if n < 1 {
		digits = len(fraction) - len(strings.TrimLeft(fraction, "0")) + 4
	}
	down, _ := strconv.ParseFloat(whole+"."+fraction[:min(digits, len(fraction))], 64)
	return down
}

func exact(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// isLowerBound also holds for an earlier service, whose answers lack the field.
func isLowerBound(b *api.Bill) bool {
	return b.LowerBound || b.Cost != nil && (b.Unknown > 0 || len(b.Unpriced) > 0)
}

func costCell(b *api.Bill) string {
	switch {
	case b.Cost == nil:
		return "no price"
	case isLowerBound(b):
		return "at least " + amount(roundedDown(*b.Cost))
	}
	return amount(*b.Cost)
}

// usageNotes says what the figures lack and assume, a line for each.
func usageNotes(usage *api.UsageReport) (notes []string) {
	say := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	total := &usage.Total
	if usage.MoreRows > 0 {
		say("%s beyond --limit, which the total includes; --limit 0 shows all.", human.Count(usage.MoreRows, "more row"))
	}
	if isEarlier(usage) {
		say("This earlier query service counts no unfinished call, and counts copied calls and LangChain's cached tokens twice.")
	} else if total.Unknown > 0 {
		say("%s never finished, so the output and its cost are a lower bound.", human.Count(total.Unknown, "call"))
	}
	var unpriced []string
	for _, model := range total.Unpriced {
		if total.MissingRates[model] == nil {
			unpriced = append(unpriced, orNone(model))
		}
	}
	if len(unpriced) > 0 {
		say("The estimate leaves out what parley-query's --prices-file has no price for: %s", strings.Join(unpriced, ", "))
	}
	for _, model := range slices.Sorted(maps.Keys(total.MissingRates)) {
		say("The price of %s has no rate for %s, so the estimate has only its other usage.", orNone(model), strings.Join(total.MissingRates[model], " or "))
	}
	for _, fault := range usage.Prices.Rejected {
		say("An edit of the prices was rejected, so these figures use the prices before it: %s", fault)
	}
	notes = append(notes, usage.Prices.Notes...)
	for _, problem := range usage.Problems {
		say("Not counted: %s.", problem)
	}
	return notes
}

// usageCSV keeps the order of its columns, on which spreadsheets rely: add new ones at the end.
func usageCSV(by []api.Dimension, rows []api.UsageRow) io.Reader {
	var header []string
	for _, d := range by {
		header = append(header, string(d))
	}
	header = append(header, "calls", "unknown", "in", "out", "cache_read", "cache_write", "estimated_cost", "unpriced", "credits", "lower_bound")
	if addsPerson(by) {
		header = append(header, "person")
	}
	if slices.Contains(by, api.ByConversation) {
		header = append(header, "title", "expired")
	}
	records := [][]string{header}
	for i := range rows {
		row := &rows[i]
		cells, cost := keyCells(by, row, escapeFormulas), ""
		for _, n := range counts(&row.Bill) {
			cells = append(cells, strconv.FormatInt(n, 10))
		}
		if row.Cost != nil {
			cost = exact(*row.Cost)
		}
		cells = append(cells, cost, escapeFormulas(strings.Join(row.Unpriced, " ")), exact(row.Credits), strconv.FormatBool(isLowerBound(&row.Bill)))
		if addsPerson(by) {
			cells = append(cells, escapeFormulas(row.Value(api.ByPerson)))
		}
		if slices.Contains(by, api.ByConversation) {
			cells = append(cells, escapeFormulas(row.Title), strconv.FormatBool(row.Expired))
		}
		records = append(records, cells)
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // A buffer takes all.
	return &text
}

// escapeFormulas puts an apostrophe wherever a spreadsheet could take text for a formula: at
// its start, and after each character at which some spreadsheets start a new cell.
func escapeFormulas(text string) string {
	var safe strings.Builder
	atStart := true
	for i, r := range text {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) || i == 0 && (unicode.IsSpace(r) || unicode.IsControl(r)) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (r == '"' || !unicode.IsGraphic(r) || unicode.IsSpace(r))
	}
	return safe.String()
}
