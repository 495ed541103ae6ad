package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

type listCommand struct {
	*app
	query        queryFlags
	sender       senderFlags
	people       peopleFlags
	project      string
	title, stage string
	period       timeFlags
	limit        config.Count
	json         bool
}

func newList(a *app) *cobra.Command {
	c := &listCommand{app: a}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List conversations, newest first",
		Long: `List conversations, newest first: one row for each sender's conversation,
whatever its age, service or stage. Times are local. A narrow terminal gets fewer
columns.`,
		Example: `  parley list
  parley list --service 'Claude Code' --since 7d
  parley list --team payments --project shop
  parley list --title checkout --json`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	fs := cmd.Flags()
	c.sender.declare(fs)
	c.people.declare(fs)
	declareProject(fs, &c.project)
	fs.StringVar(&c.title, "title", "", "only titles or ids that contain this `text`, in any case")
	c.period.declare(cmd)
	fs.StringVar(&c.stage, "stage", "", "only this `stage`: hot or cold")
	fs.Var(&c.limit, "limit", "at most this many rows; 0 is all")
	fs.BoolVar(&c.json, "json", false, "print a JSON array with every field")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *listCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	filter := api.ListRequest{SenderFilter: c.sender.filter(), PeopleFilter: api.PeopleFilter(c.people), Project: c.project, Title: c.title, Stage: c.stage, Limit: int(c.limit)}
	if filter.Span, err = c.period.span(time.Local); err != nil {
		return err
	}
	rows := []api.Conversation{}
	hint, behind := "", false
	for page, err := range client.Pages(ctx, filter) {
		if err != nil {
			return err
		}
		rows, hint, behind = append(rows, page.Conversations...), page.Hint, behind || page.Behind
	}
	if len(rows) == 0 {
		defer c.printHint(hint)
	}
	defer c.warnIfBehind(behind)
	switch {
	case c.json:
		return c.out.PrintJSON(rows)
	case len(rows) > 0:
		return conversationTable(rows).Print(c.out)
	case hint == "" && filter == api.ListRequest{Limit: filter.Limit}:
		fmt.Fprintln(c.log, "No conversations yet. Send some with 'parley push DIR'.")
	default:
		fmt.Fprintln(c.log, "No conversations match.")
	}
	return nil
}

func conversationTable(rows []api.Conversation) *terminal.Table {
	t := &terminal.Table{Columns: []terminal.Column{
		{Title: "CONVERSATION"}, {Title: "SERVICE", Spare: 4}, {Title: "INSTANCE", Spare: 3}, {Title: "LAST ACTIVE"},
		{Title: "TALKS", Number: true, Spare: 1}, {Title: "STEPS", Number: true, Spare: 2}, {Title: "TITLE"},
	}}
	const personAt, projectAt, stageAt = 3, 3, 4
	staged := slices.ContainsFunc(rows, func(r api.Conversation) bool { return r.Stage == "cold" })
	if staged {
		t.Columns = slices.Insert(t.Columns, stageAt, terminal.Column{Title: "STAGE"})
	}
	placed := slices.ContainsFunc(rows, func(r api.Conversation) bool { return r.Project != "" })
	if placed {
		t.Columns = slices.Insert(t.Columns, projectAt, terminal.Column{Title: "PROJECT", Spare: 6})
	}
	named := slices.ContainsFunc(rows, func(r api.Conversation) bool { return r.NamesAPerson(r.Instance) })
	if named {
		t.Columns = slices.Insert(t.Columns, personAt, terminal.Column{Title: "PERSON", Spare: 5})
	}
	for _, r := range rows {
		if r.MissingRounds > 0 {
			// It goes first, since a narrow terminal cuts the title's end.
			r.Title = strings.TrimSpace(fmt.Sprintf("[%s missing] %s", human.Count(r.MissingRounds, "round"), r.Title))
		}
		cells := []string{r.Conversation, r.Service, r.Instance, human.LocalTime(r.To, human.ToTheMinute), human.Number(r.Talks), human.Number(r.Steps), r.Title}
		if staged {
			cells = slices.Insert(cells, stageAt, r.Stage)
		}
		if placed {
			cells = slices.Insert(cells, projectAt, r.Project)
		}
		if named {
			cells = slices.Insert(cells, personAt, r.Person)
		}
		t.Add(cells...)
	}
	return t
}
