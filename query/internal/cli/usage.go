package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that --timezone works in an image without zone files
	"unicode"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/store"
)

type usageCommand struct {
	*app
	query     queryFlags
	within    rangeFlags
	by        []string
	zone      string
	json, csv bool
}

func newUsage(a *app) *cobra.Command {
	c := &usageCommand{app: a}
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Sum up tokens, and estimate their cost",
		Long: `Sum up the tokens of model calls, and estimate their cost from the query service's
--prices-file. UNKNOWN counts the calls that never reported a final usage.`,
		Example: `  parley usage --by model --since 30d
  parley usage --by day --timezone Asia/Kolkata --from 2026-03-01 --to 2026-03-31
  parley usage --by instance,model --csv > usage.csv`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	fs := cmd.Flags()
	fs.StringSliceVar(&c.by, "by", []string{"conversation"}, "one or more `dimensions`: conversation, service, instance, model, day")
	c.within.declare(cmd)
	fs.StringVar(&c.zone, "timezone", "", "`zone` of days and times, as a name such as Asia/Kolkata or an offset such as +05:30 (default: days in UTC, times of day local)")
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	fs.BoolVar(&c.csv, "csv", false, "print CSV, in which no text is a formula")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	settings(cmd, c.query.declare)
	return cmd
}

func (c *usageCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	zone, err := store.ParseZone(cmp.Or(c.zone, "UTC"))
	if err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	// A time of day is likely one that list or search printed, and those are local.
	clocks := time.Local
	if c.zone != "" {
		clocks = zone
	}
	span, err := c.within.span(zone, clocks)
	if err != nil {
		return err
	}
	span.Timezone = c.zone
	if _, offset := time.Now().Zone(); c.zone == "" && offset != 0 && (slices.Contains(c.by, "day") || span.From != nil || span.To != nil) {
		fmt.Fprintln(c.log, "Days are in UTC, which is not your zone. --timezone gives another.")
	}
	selection, err := c.within.selection(ctx, c.app, client)
	if err != nil {
		return err
	}
	if len(c.by) == 0 {
		c.by = []string{"conversation"}
	}
	for i := range c.by {
		c.by[i] = strings.TrimSpace(c.by[i])
	}
	usage, err := client.Usage(ctx, api.UsageRequest{Selection: selection, Span: span, GroupBy: []string{strings.Join(c.by, ",")}})
	defer c.printHint(usage.Hint)
	switch {
	case err != nil:
		return err
	case c.json:
		return c.out.PrintJSON(usage)
	case c.csv:
		err = c.printCSV(usage.Rows)
	case len(usage.Rows) == 0:
		fmt.Fprintln(c.log, "No calls match.")
	default:
		err = c.printTable(&usage)
	}
	for _, problem := range usage.Problems {
		fmt.Fprintf(c.log, "Not counted: %s.\n", terminal.SafeLine(problem))
	}
	c.warnIfBehind(usage.Behind)
	return err
}

func counts(b api.Bill) []int64 {
	return []int64{b.Calls, b.Unknown, b.In, b.Out, b.CacheRead, b.CacheWrite}
}

func (c *usageCommand) printTable(usage *api.UsageReport) error {
	t := &terminal.Table{}
	for _, by := range c.by {
		t.Columns = append(t.Columns, terminal.Column{Title: strings.ToUpper(by)})
	}
	for _, title := range []string{"CALLS", "UNKNOWN", "IN", "OUT", "CACHE READ", "CACHE WRITE", "ESTIMATED COST"} {
		t.Columns = append(t.Columns, terminal.Column{Title: title, Number: true})
	}
	add := func(cells []string, b api.Bill) {
		for _, n := range counts(b) {
			cells = append(cells, human.Number(n))
		}
		t.Add(append(cells, costCell(b))...)
	}
	for i := range usage.Rows {
		add(c.keyCells(&usage.Rows[i], orNone), usage.Rows[i].Bill)
	}
	add(append([]string{"Total"}, make([]string, len(c.by)-1)...), usage.Total)
	if err := t.Print(c.out); err != nil {
		return err
	}
	if unpriced := slices.Clone(usage.Total.Unpriced); len(unpriced) > 0 {
		for i := range unpriced {
			unpriced[i] = orNone(unpriced[i])
		}
		fmt.Fprintf(c.log, "The estimate leaves out what parley-query's --prices-file has no price for: %s\n", terminal.SafeLine(strings.Join(unpriced, ", ")))
	}
	return nil
}

func (c *usageCommand) keyCells(row *api.UsageRow, show func(string) string) (cells []string) {
	for _, by := range c.by {
		cells = append(cells, show(row.Value(api.Dimension(by))))
	}
	return cells
}

func orNone(name string) string {
	if name == "" {
		return "(none)"
	}
	return name
}

// costCell never rounds a cost to nothing, and puts "over" before one that is partial.
func costCell(b api.Bill) string {
	if b.Cost == nil {
		return "no price"
	}
	text := fmt.Sprintf("%.2f", *b.Cost)
	if *b.Cost < 1 {
		text = strconv.FormatFloat(*b.Cost, 'g', 4, 64)
	}
	if len(b.Unpriced) > 0 {
		return "over " + text
	}
	return text
}

func (c *usageCommand) printCSV(rows []api.UsageRow) error {
	records := [][]string{slices.Concat(c.by, []string{"calls", "unknown", "in", "out", "cache_read", "cache_write", "estimated_cost", "unpriced"})}
	for i := range rows {
		row := &rows[i]
		cells := c.keyCells(row, escapeFormulas)
		cost := ""
		for _, n := range counts(row.Bill) {
			cells = append(cells, strconv.FormatInt(n, 10))
		}
		if row.Cost != nil {
			cost = strconv.FormatFloat(*row.Cost, 'f', -1, 64)
		}
		records = append(records, append(cells, cost, escapeFormulas(strings.Join(row.Unpriced, " "))))
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	return c.out.CopyExact(strings.NewReader(text.String()))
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
