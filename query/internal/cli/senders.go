package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

type sendersCommand struct {
	*app
	query  queryFlags
	sender senderFlags
	people peopleFlags
	json   bool
}

func newSenders(a *app) *cobra.Command {
	c := &sendersCommand{app: a}
	cmd := &cobra.Command{
		Use:   "senders",
		Short: "Show what each sender has pushed, and why some of it is not listed",
		Long: `Show each sender's last arrival and how long it has been quiet since, its Sessionizer
version and counts, its refused pushes of the last 7 days, its sessions that have
files but no round yet, and the files that ingest rejected. Times are local.`,
		Example: `  parley senders
  parley senders --instance me@laptop --json`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.sender.declare(cmd.Flags())
	c.people.declare(cmd.Flags())
	cmd.Flags().BoolVar(&c.json, "json", false, "print a JSON array with every field")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *sendersCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	list, err := client.Senders(ctx, api.SendersRequest{SenderFilter: c.sender.filter(), PeopleFilter: api.PeopleFilter(c.people)})
	defer c.printHint(list.Hint)
	if list.Unlisted > 0 {
		defer fmt.Fprintf(c.log, "\nLeft out: %s under which only callers without a valid token came. --service and --instance find one.\n", human.Count(list.Unlisted, "more name"))
	}
	senders := list.Senders
	switch {
	case err != nil:
		return err
	case c.json:
		return c.out.PrintJSON(senders)
	case len(senders) == 0:
		fmt.Fprintln(c.log, "No file has come from such a sender. Check its endpoint and token, and that your own token covers it.")
		return nil
	}
	t := &terminal.Table{Columns: []terminal.Column{
		{Title: "SERVICE"}, {Title: "INSTANCE"}, {Title: "LAST ARRIVAL"}, {Title: "QUIET FOR", Number: true}, {Title: "LAST PUSH"},
		{Title: "VERSION", Spare: 2}, {Title: "CONVERSATIONS", Number: true},
		{Title: "ROUNDS", Number: true, Spare: 3}, {Title: "DATA FILES", Number: true, Spare: 1}, {Title: "SIZE", Number: true},
	}}
	const personAt = 2
	named := slices.ContainsFunc(senders, func(s api.Sender) bool { return s.NamesAPerson(s.Instance) })
	if named {
		t.Columns = slices.Insert(t.Columns, personAt, terminal.Column{Title: "PERSON", Spare: 4})
	}
	for _, s := range senders {
		cells := []string{
			cmp.Or(s.Service, "-"), cmp.Or(s.Instance, "-"), human.LocalTime(s.LastArrival, human.ToTheMinute), quietFor(&s), lastPush(&s), cmp.Or(s.Version, "-"),
			human.Number(s.Conversations), human.Number(s.Rounds), human.Number(s.DataFiles), human.Size(s.Bytes),
		}
		if named {
			cells = slices.Insert(cells, personAt, cmp.Or(s.Person, "-"))
		}
		t.Add(cells...)
	}
	if err := t.Print(c.out); err != nil {
		return err
	}
	for i := range senders {
		c.printTrouble(&senders[i])
	}
	return nil
}

func quietFor(s *api.Sender) string {
	if s.LastArrival == 0 {
		return "-"
	}
	if quiet := time.Since(time.UnixMilli(s.LastArrival)); quiet >= time.Minute {
		return human.Elapsed(quiet.Milliseconds())
	}
	return "<1m"
}

// lastPush says what became of the sender's latest push.
func lastPush(s *api.Sender) string {
	var rejected int64
	if len(s.Rejections) > 0 {
		rejected = s.Rejections[0].Arrived
	}
	switch {
	case len(s.Refusals) > 0 && s.Refusals[0].Arrived >= max(s.LastArrival, rejected):
		return "REFUSED"
	case rejected > 0 && rejected >= s.LastArrival:
		return "rejected"
	}
	return "stored"
}

func (c *sendersCommand) printTrouble(s *api.Sender) {
	section := func(total int, what string, lines []string) {
		if total == 0 {
			return
		}
		fmt.Fprintf(c.out, "\n%s\n", c.out.Paint(terminal.Bold, terminal.SafeLine(fmt.Sprintf("%s, %s: %s", cmp.Or(s.Service, "-"), cmp.Or(s.Instance, "-"), what))))
		for _, line := range lines {
			fmt.Fprintln(c.out, "  "+terminal.SafeLine(line))
		}
		if more := total - len(lines); more > 0 {
			fmt.Fprintf(c.out, "  and %s earlier\n", human.Number(more))
		}
	}
	var refused, roundless, rejected []string
	for _, r := range s.Refusals {
		line := fmt.Sprintf("%s  %s: %s", human.LocalTime(r.Arrived, human.ToTheMinute), r.Reason, r.Detail)
		if s.Service == "" {
			line += " (sender not known)"
		} else if !r.Verified {
			line += " (name not verified)"
		}
		refused = append(refused, line)
	}
	for _, r := range s.Roundless {
		roundless = append(roundless, fmt.Sprintf("%s  %s: %s", human.LocalTime(r.LastArrival, human.ToTheMinute), r.Session, human.Count(r.DataFiles, "data file")))
	}
	for _, r := range s.Rejections {
		rejected = append(rejected, fmt.Sprintf("%s  %s: %s: %s", human.LocalTime(r.Arrived, human.ToTheMinute), cmp.Or(r.File, "-"), r.Reason, r.Detail))
	}
	section(len(refused), "refused pushes, the latest of each reason", refused)
	section(s.RoundlessCount, human.Count(s.RoundlessCount, "session")+" with files but no round", roundless)
	section(s.RejectionCount, human.Count(s.RejectionCount, "file")+" rejected", rejected)
}
