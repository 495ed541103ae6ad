package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

type historyCommand struct {
	*app
	query   queryFlags
	within  rangeFlags
	request api.HistoryRequest
	limit   config.Count
	json    bool
}

func newHistory(a *app) *cobra.Command {
	c := &historyCommand{app: a, limit: 50}
	cmd := &cobra.Command{
		Use:   "history PATH",
		Short: "Show who changed a file or a directory, newest first",
		Long: `Show each call that changed a file, or anything in a directory, newest first and
with its link. PATH is a whole path, or its last names. Shell changes are recorded
only with the sender's plugin; without it, a command is listed only if it names
the path. Times are local.`,
		Example: `  parley history config.yaml
  parley history var/uploads --operation delete --since 7d`,
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("PATH is missing")
			} else if len(args) > 1 {
				return fmt.Errorf("give one PATH, not %d; put quotes around one with spaces", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	c.within.declare(cmd)
	fs := cmd.Flags()
	fs.StringVar(&c.request.Tool, "tool", "", "only the calls of the tool of this `name`")
	fs.StringVar(&c.request.Operation, "operation", "", "only this `operation`: create, modify, delete, type_change, write, move or unknown")
	fs.BoolVar(&c.request.Failed, "failed", false, "only the calls that failed, edits included")
	fs.Var(&c.limit, "limit", "at most this many changes; 0 is all")
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *historyCommand) run(ctx context.Context, path string) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	c.request.Path, c.request.Limit = path, int(c.limit)
	if c.request.Span, err = c.within.span(time.Local); err != nil {
		return err
	}
	if c.request.Selection, err = c.within.selection(ctx, c.app, client); err != nil {
		return err
	}
	found, err := client.History(ctx, c.request)
	if err != nil {
		return err
	}
	defer c.printHint(found.Hint)
	changes := make([]linkedChange, len(found.Changes))
	for i := range changes {
		changes[i].Change = &found.Changes[i]
		if link, ok := found.Changes[i].Link(); ok {
			changes[i].Link = client.PageLink(link.Params())
		}
	}
	if c.json {
		return c.out.PrintJSON(linkedHistory{changes, found.NextCursor != nil, found.Behind, found.Note, found.Problems, found.Hint})
	}
	out := bufio.NewWriter(c.out)
	for _, change := range changes {
		fmt.Fprintln(out, strings.Join(c.lines(change), "\n    "))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(changes) == 0 {
		fmt.Fprintf(c.log, "No change of \"%s\" is known.\n", terminal.SafeLine(path))
	} else if found.NextCursor != nil {
		fmt.Fprintf(c.log, "These are the newest %s; --limit 0 shows all.\n", human.Number(len(changes)))
	}
	for _, problem := range found.Problems {
		fmt.Fprintf(c.log, "May be missing: %s.\n", terminal.SafeLine(problem))
	}
	c.warnIfBehind(found.Behind)
	fmt.Fprintln(c.log, terminal.SafeLine(found.Note))
	return nil
}

type linkedChange struct {
	*api.Change
	Link string `json:"link,omitempty"`
}

type linkedHistory struct {
	Changes  []linkedChange `json:"changes"`
	More     bool           `json:"more"`
	Behind   bool           `json:"behind"`
	Note     string         `json:"note"`
	Problems []string       `json:"problems,omitempty"`
	Hint     string         `json:"hint,omitempty"`
}

// lines say when and what, then how, who, and where to read on.
func (c *historyCommand) lines(change linkedChange) []string {
	paint := func(s terminal.Style, text string) string { return c.out.Paint(s, terminal.SafeLine(text)) }
	what, style := api.Verb(change.Operation), terminal.Bold
	if change.Failed && !change.Recorded {
		what, style = "failed:", terminal.Yellow
		if change.Operation != "unknown" {
			what = "tried to " + change.Operation
		}
	} else if change.Operation == "delete" {
		style = terminal.Red
	}
	first := human.LocalTime(change.Time, human.ToTheMinute) + terminal.ColumnGap + paint(style, what) + " " + paint(terminal.Cyan, change.Path)
	if remarks := change.Remarks(); len(remarks) > 0 {
		first += terminal.ColumnGap + "(" + terminal.SafeLine(strings.Join(remarks, "; ")) + ")"
	}
	how := "no call explains it"
	if change.Tool != nil {
		how = strings.TrimSuffix(cmp.Or(*change.Tool, "an unnamed tool")+": "+change.Command, ": ")
	}
	who := change.Service + " on " + withPerson(change.Instance, change.Whose)
	if change.Project != "" {
		who += "  project " + change.Project
	}
	where := change.Link
	if where == "" {
		where = fmt.Sprintf("session %s (no round yet)  seq %d row %d", change.Session, change.Seq, change.Row)
	}
	return []string{first, terminal.SafeLine(how), paint(terminal.Dim, who), terminal.SafeLine(where)}
}
