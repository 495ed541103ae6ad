package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

type searchCommand struct {
	*app
	query        queryFlags
	within       rangeFlags
	tool, kind   string
	limit        config.Count
	failed, json bool
}

func newSearch(a *app) *cobra.Command {
	c := &searchCommand{app: a, limit: 50}
	cmd := &cobra.Command{
		Use:   "search [WORDS]",
		Short: "Find the records and titles that hold some words, newest first",
		Long: `Find the messages, reasoning, tool arguments, results, diffs and titles that hold all
the words, newest first. A word of 3 characters or more also matches the beginning of
a word or of a part of an identifier. Case and accents do not matter. Double quotes
ask for exactly those words, and all else is text. Filters alone are a search too.

Put -- before words that start with a dash. Times are local. 'parley show' takes a hit's link.`,
		Example: `  parley search NullPointer
  parley search '"connection refused"' --since 7d
  parley search --tool bash --failed --since 'this week'
  parley search --tool bash -- rm -rf`,
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" && !c.filtered() {
				return errors.New("WORDS is missing, and there is no filter such as --tool or --failed")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), strings.Join(args, " ")) },
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError)) {
			return fmt.Errorf("%w\nTo search for words that start with a dash, put -- before them: parley search -- rm -rf", err)
		}
		return err
	})
	c.within.declare(cmd)
	fs := cmd.Flags()
	fs.StringVar(&c.tool, "tool", "", "only the calls, results and changes of the tool of this `name`, in any case")
	fs.StringVar(&c.kind, "kind", "", "only this `kind` of text: message, reasoning, call, result, change or title")
	fs.BoolVar(&c.failed, "failed", false, "only the tool calls that failed")
	fs.Var(&c.limit, "limit", "at most this many hits; 0 is all")
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	a.offerReveal(cmd, &c.query)
	settings(cmd, c.query.declare)
	return cmd
}

func (c *searchCommand) request(words string, selection api.Selection, span api.Span) api.SearchRequest {
	return api.SearchRequest{Selection: selection, Span: span, Words: words, Tool: c.tool, Kind: c.kind, Failed: c.failed, Limit: int(c.limit)}
}

func (c *searchCommand) filtered() bool {
	span, _ := c.within.span(time.Local) // run reports the error.
	return new(c.request("", c.within.asGiven(), span)).HasFilter()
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
	found, err := client.Search(ctx, c.request(words, selection, span))
	if err != nil {
		return err
	}
	defer c.printHint(found.Hint)
	if c.json {
		return c.printJSON(client, &found, words)
	}
	out := bufio.NewWriter(c.out)
	for i := range found.Hits {
		fmt.Fprintf(out, "%s\n    %s\n", c.heading(&found.Hits[i]), c.snippet(&found.Hits[i]))
		if link := hitLink(client, &found.Hits[i], words); link != "" {
			fmt.Fprintf(out, "    %s\n", c.out.Paint(terminal.Dim, link))
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(found.Hits) == 0 {
		what := "the filters"
		if words != "" {
			what = strconv.Quote(words)
		}
		fmt.Fprintf(c.log, "Nothing matches %s.\nNote that %s.\n", what, terminal.SafeLine(found.NotSearched))
	} else if found.More {
		fmt.Fprintf(c.log, "These are the newest %s; --limit 0 shows all.\n", human.Number(len(found.Hits)))
	}
	for _, problem := range found.Problems {
		fmt.Fprintf(c.log, "Not searched: %s.\n", terminal.SafeLine(problem))
	}
	c.warnIfBehind(found.Behind)
	return nil
}

// hitLink has the words, so that the page marks them. It is empty while no round names the session.
func hitLink(client *api.Client, h *api.Hit, words string) string {
	link, ok := h.Link()
	if !ok {
		return ""
	}
	params := link.Params()
	if words != "" && link.Row != 0 {
		params.Set("q", words)
	}
	return client.PageLink(params)
}

func (c *searchCommand) printJSON(client *api.Client, found *api.SearchResult, words string) error {
	type linked struct {
		api.Hit
		Link string `json:"link,omitempty"`
	}
	hits := make([]linked, len(found.Hits))
	for i := range hits {
		hits[i] = linked{found.Hits[i], hitLink(client, &found.Hits[i], words)}
	}
	return c.out.PrintJSON(struct {
		Hits []linked `json:"hits"`
		*api.SearchResult
	}{hits, found})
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
	if h.Failed {
		what += " (failed)"
	}
	if h.Row != 0 {
		what += fmt.Sprintf("  seq %d row %d", h.Seq, h.Row)
	}
	rest := fmt.Sprintf("%s  %s  %s on %s", human.LocalTime(h.Time, human.ToTheMinute), what, h.Service, withPerson(h.Instance, h.Whose))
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
