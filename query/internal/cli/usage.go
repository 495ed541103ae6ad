package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

type usageCommand struct {
	*app
	query       queryFlags
	within      rangeFlags
	calendar    calendarFlags
	by          []string
	model, sort string
	limit       config.Count
	json, csv   bool
}

func newUsage(a *app) *cobra.Command {
	c := &usageCommand{app: a}
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Sum up tokens, and estimate their cost",
		Long: `Sum up the tokens of model calls, and estimate their cost from the query service's
--prices-file. UNKNOWN counts the calls that never finished: only their input is
counted, so their cost is a lower bound. Days and months are your own.

Each dimension of --by is also a filter. '(none)' selects what has no conversation,
team, project or model, and '(deleted)' what 'parley delete' has left.`,
		Example: `  parley usage --by team --month last
  parley usage --day yesterday --sort cost --limit 10
  parley usage --by day --project shop --since 2026-03-01 --timezone Asia/Kolkata
  parley usage --by month,person,model --csv > usage.csv`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	fs := cmd.Flags()
	fs.StringSliceVar(&c.by, "by", []string{"conversation"}, "one or more `dimensions`: conversation, person, team, project, service, instance, model, day, month")
	fs.StringVar(&c.sort, "sort", api.SortByKey, "`order` of the rows: key, or cost for the dearest first")
	fs.Var(&c.limit, "limit", "at most this many rows, while the total covers all; 0 is all")
	fs.StringVar(&c.model, "model", "", "only the model of this `name`")
	c.within.declare(cmd)
	c.calendar.declare(fs)
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	fs.BoolVar(&c.csv, "csv", false, "print CSV, in which no text is a formula")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *usageCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	by := c.dimensions()
	span, dates, err := c.calendar.span(&c.within.timeFlags, slices.Contains(by, api.ByDay) || slices.Contains(by, api.ByMonth))
	if err != nil {
		return err
	}
	usage, err := c.ask(ctx, client, by, span)
	if err != nil {
		return err
	}
	defer c.printHint(usage.Hint)
	switch {
	case c.json:
		err = c.out.PrintJSON(usage)
	case c.csv:
		err = c.out.CopyExact(usageCSV(by, usage.Rows))
	case len(usage.Rows) == 0:
		fmt.Fprintln(c.log, "No calls match.")
	default:
		err = usageTable(by, &usage).Print(c.out)
	}
	for _, note := range append(dates, usageNotes(&usage)...) {
		fmt.Fprintln(c.log, terminal.SafeLine(note))
	}
	c.warnIfBehind(usage.Behind)
	return err
}

// dimensions leaves it to the service to refuse one that it does not know.
func (c *usageCommand) dimensions() (by []api.Dimension) {
	for _, name := range c.by {
		if d := api.Dimension(strings.ToLower(strings.TrimSpace(name))); !slices.Contains(by, d) {
			by = append(by, d)
		}
	}
	if len(by) == 0 {
		return []api.Dimension{api.ByConversation}
	}
	return by
}

func (c *usageCommand) ask(ctx context.Context, client *api.Client, by []api.Dimension, span api.Span) (api.UsageReport, error) {
	request := api.UsageRequest{Selection: c.within.asGiven(), Span: span, Model: c.model, Limit: int(c.limit)}
	names := make([]string, len(by))
	for i, d := range by {
		names[i] = string(d)
	}
	request.GroupBy = []string{strings.Join(names, ",")}
	if order := strings.ToLower(strings.TrimSpace(c.sort)); order != api.SortByKey {
		request.Sort = order
	}
	usage, err := client.Usage(ctx, request)
	// The id is tried as a whole one first, since the list lacks the conversations that have expired.
	if err == nil && len(usage.Rows) == 0 && c.within.conversation != "" {
		request.Selection, err = c.within.selection(ctx, c.app, client)
		if err == nil && request.Conversations[0] != c.within.conversation {
			usage, err = client.Usage(ctx, request)
		}
	}
	if err == nil && isEarlier(&usage) && needsMore(&request) {
		err = withHint(errors.New("this earlier query service would ignore --person, --team, --project, --model, --sort, --limit, (none) and (deleted)"),
			"Upgrade parley-query, or leave those out.")
	}
	return usage, err
}

// isEarlier reports an answer from a service that ignores the parameters that it does not know.
func isEarlier(usage *api.UsageReport) bool { return usage.Timezone == "" }

// needsMore reports whether a request has something that such a service does not know.
func needsMore(r *api.UsageRequest) bool {
	return r.Person+r.Team+r.Project+r.Model+r.Sort != "" || r.Limit > 0 ||
		slices.Contains(r.Conversations, api.None) || slices.Contains(r.Conversations, api.Deleted) || r.Instance == api.Deleted
}
