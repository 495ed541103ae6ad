package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

type sendersCommand struct {
	*app
	query  queryFlags
	sender senderFlags
	json   bool
}

func newSenders(a *app) *cobra.Command {
	c := &sendersCommand{app: a}
	cmd := &cobra.Command{
		Use:   "senders",
		Short: "Show what each sender has pushed, and why some of it is not listed",
		Long: `Show each sender's last arrival, Sessionizer version and counts, its sessions that
have files but no round yet, and the files that ingest rejected. Times are local.`,
		Example: `  parley senders
  parley senders --instance me@laptop --json`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.sender.declare(cmd.Flags())
	cmd.Flags().BoolVar(&c.json, "json", false, "print a JSON array with every field")
	settings(cmd, c.query.declare)
	return cmd
}

func (c *sendersCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	senders, err := client.Senders(ctx, c.sender.filter())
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
		{Title: "SERVICE"}, {Title: "INSTANCE"}, {Title: "LAST ARRIVAL"}, {Title: "VERSION"}, {Title: "CONVERSATIONS", Number: true},
		{Title: "ROUNDS", Number: true}, {Title: "DATA FILES", Number: true}, {Title: "SIZE", Number: true},
	}}
	for _, s := range senders {
		t.Add(cmp.Or(s.Service, "-"), cmp.Or(s.Instance, "-"), human.LocalTime(s.LastArrival, human.ToTheMinute), cmp.Or(s.Version, "-"),
			human.Number(s.Conversations), human.Number(s.Rounds), human.Number(s.DataFiles), human.Size(s.Bytes))
	}
	if err := t.Print(c.out); err != nil {
		return err
	}
	for i := range senders {
		c.printTrouble(&senders[i])
	}
	return nil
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
	var roundless, rejected []string
	for _, r := range s.Roundless {
		roundless = append(roundless, fmt.Sprintf("%s  %s: %s", human.LocalTime(r.LastArrival, human.ToTheMinute), r.Session, human.Count(r.DataFiles, "data file")))
	}
	for _, r := range s.Rejections {
		rejected = append(rejected, fmt.Sprintf("%s  %s: %s: %s", human.LocalTime(r.Arrived, human.ToTheMinute), cmp.Or(r.File, "-"), r.Reason, r.Detail))
	}
	section(s.RoundlessCount, human.Count(s.RoundlessCount, "session")+" with files but no round", roundless)
	section(s.RejectionCount, human.Count(s.RejectionCount, "file")+" rejected", rejected)
}
