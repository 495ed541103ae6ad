package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

type searchCommand struct {
	*app
	query      queryFlags
	within     rangeFlags
	tool, kind string
	limit      config.Count
	json       bool
}

func newSearch(a *app) *cobra.Command {
	c := &searchCommand{app: a, limit: 50}
	cmd := &cobra.Command{
		Use:   "search WORDS",
		Short: "Find the records that hold some words, newest first",
		Long: `Find the messages, reasoning, tool arguments, results and changed paths that hold
all the words, newest first. Case does not matter, double quotes make a phrase,
and all else is text. Put -- before words that start with a dash. Times are local.`,
		Example: `  parley search config.yaml --kind change
  parley search '"connection refused"' --since 7d
  parley search --tool Bash -- rm -rf`,
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("WORDS is missing")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), strings.Join(args, " ")) },
	}
	c.within.declare(cmd)
	fs := cmd.Flags()
	fs.StringVar(&c.tool, "tool", "", "only the calls, results and changes of the tool of this `name`")
	fs.StringVar(&c.kind, "kind", "", "only this `kind` of text: message, reasoning, call, result or change")
	fs.Var(&c.limit, "limit", "at most this many hits; 0 is all")
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *searchCommand) run(ctx context.Context, words string) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	span, err := c.within.span(time.Local)
	if err != nil {
		return err
	}
	selection, err := c.within.selection(ctx, c.app, client)
	if err != nil {
		return err
	}
	found, err := client.Search(ctx, api.SearchRequest{Selection: selection, Span: span, Words: words, Tool: c.tool, Kind: c.kind, Limit: int(c.limit)})
	if err != nil {
		return err
	}
	defer c.printHint(found.Hint)
	if c.json {
		return c.out.PrintJSON(found)
	}
	out := bufio.NewWriter(c.out)
	for i := range found.Hits {
		fmt.Fprintf(out, "%s\n    %s\n", c.heading(&found.Hits[i]), c.snippet(&found.Hits[i]))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(found.Hits) == 0 {
		fmt.Fprintf(c.log, "Nothing matches %q.\n", words)
	} else if found.More {
		fmt.Fprintf(c.log, "These are the newest %s; --limit 0 shows all.\n", human.Number(len(found.Hits)))
	}
	for _, problem := range found.Problems {
		fmt.Fprintf(c.log, "Not searched: %s.\n", terminal.SafeLine(problem))
	}
	c.warnIfBehind(found.Behind)
	return nil
}

func (c *searchCommand) heading(h *api.Hit) string {
	where := "session " + h.Session + " (no round yet)"
	what := h.Kind
	if h.Conversation != nil {
		where = *h.Conversation
	}
	if h.Tool != nil {
		what = *h.Tool + " " + what
	}
	rest := fmt.Sprintf("%s  %s  seq %d row %d  %s on %s", human.LocalTime(h.Time, human.ToTheMinute), what, h.Seq, h.Row, h.Service, withPerson(h.Instance, h.Whose))
	if h.Project != "" {
		rest += "  project " + h.Project
	}
	return c.out.Paint(terminal.Cyan, terminal.SafeLine(where)) + terminal.ColumnGap + c.out.Paint(terminal.Dim, terminal.SafeLine(rest))
}

var spaces = regexp.MustCompile(`\s+`)

// snippet is one line, with the matches in bold.
func (c *searchCommand) snippet(h *api.Hit) string {
	units := utf16.Encode([]rune(h.Snippet))
	var line string
	at := 0
	upTo := func(end int, s terminal.Style) {
		end = min(max(end, at), len(units))
		line += c.out.Paint(s, terminal.SafeLine(spaces.ReplaceAllString(string(utf16.Decode(units[at:end])), " ")))
		at = end
	}
	for _, m := range h.Matches {
		upTo(m.Start, terminal.Plain)
		upTo(m.End, terminal.Bold)
	}
	upTo(len(units), terminal.Plain)
	return strings.TrimSpace(line)
}
