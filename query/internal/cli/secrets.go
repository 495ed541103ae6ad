package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/find"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

type secretsCommand struct {
	*app
	query      queryFlags
	within     rangeFlags
	rule, find string
	json       bool
}

var fingerprintStart = regexp.MustCompile(`^[0-9a-fA-F]{1,16}$`)

func newSecrets(a *app) *cobra.Command {
	c := &secretsCommand{app: a}
	cmd := &cobra.Command{
		Use:   "secrets [FINGERPRINT | --find -]",
		Short: "List the credentials that conversations hold, or find every place of one",
		Long: `List the credentials that ingest has found, newest first. With a fingerprint, or
the four digits of a marker, show where that key stands. Times are local.

--find - reads a value from standard input, and then every stored byte for it, whether
or not a rule knows it. The value stays on this machine. It needs a token that can
reveal, and exits with 0 if the value is nowhere, 3 if it is found, and 1 if anything
could not be read.`,
		Example: `  parley secrets --since 7d
  parley secrets 3f9a
  parley secrets --find -              # asks, and does not echo
  parley secrets --find - < id_ed25519`,
		Args: c.checkArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := c.query.client()
			switch {
			case err != nil:
				return err
			case c.find != "":
				return c.findValue(cmd.Context(), client)
			}
			return c.list(cmd.Context(), client, strings.ToLower(strings.Join(args, "")))
		},
	}
	c.within.declare(cmd)
	fs := cmd.Flags()
	fs.StringVar(&c.rule, "rule", "", "only the keys of the rule of this `name`, such as github-pat")
	fs.StringVar(&c.find, "find", "", "with `-`, read every stored byte for the value on standard input")
	fs.BoolVar(&c.json, "json", false, "print JSON with every field")
	settings(cmd, c.query.declare)
	return cmd
}

// checkArgs quotes no argument, since a wrong one may be a key.
func (c *secretsCommand) checkArgs(cmd *cobra.Command, args []string) error {
	finding := cmd.Flags().Changed("find")
	for _, name := range []string{"since", "from", "to", "rule", "person", "team", "project"} {
		if finding && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not apply to --find, which reads every stored byte", name)
		}
	}
	switch {
	case finding && (c.find != "-" || len(args) > 0):
		return errors.New("write --find -, and give the value on standard input: an argument shows in the shell's history and in process lists")
	case len(args) > 1, len(args) == 1 && !fingerprintStart.MatchString(args[0]):
		return errors.New("FINGERPRINT is up to 16 hex digits, such as the four of a marker; for a value, use --find -")
	}
	return nil
}

func (c *secretsCommand) list(ctx context.Context, client *api.Client, fingerprint string) error {
	span, err := c.within.span(time.Local)
	if err != nil {
		return err
	}
	selection, err := c.within.selection(ctx, c.app, client)
	if err != nil {
		return err
	}
	found, err := client.Secrets(ctx, api.SecretsRequest{Selection: selection, Span: span, Rule: c.rule, Fingerprint: fingerprint})
	if err != nil {
		return err
	}
	defer c.printHint(found.Hint)
	switch {
	case c.json:
		return c.out.PrintJSON(found)
	case len(found.Secrets) == 0 && len(found.Problems) > 0:
		fmt.Fprintln(c.log, "No finding is listed, but some may be missing.")
	case len(found.Secrets) == 0:
		fmt.Fprintln(c.log, "No finding matches. 'parley secrets --find -' looks for a value that no rule knows.")
	case fingerprint != "":
		err = c.printKeys(client, found.Secrets)
	default:
		err = secretsTable(found.Secrets).Print(c.out)
		fmt.Fprintln(c.log, "'parley secrets FINGERPRINT' shows where a key stands.")
	}
	for _, problem := range found.Problems {
		fmt.Fprintf(c.log, "Left out: %s.\n", terminal.SafeLine(problem))
	}
	c.warnIfBehind(found.Behind)
	return err
}

func secretsTable(keys []api.Secret) *terminal.Table {
	t := &terminal.Table{Columns: []terminal.Column{
		{Title: "FINGERPRINT"}, {Title: "RULE"}, {Title: "FIRST SEEN", Spare: 1}, {Title: "LAST SEEN"},
		{Title: "PLACES", Number: true, Spare: 2}, {Title: "CONVERSATIONS"},
	}}
	for _, k := range keys {
		where := "none has a round yet"
		if n := len(k.Conversations); n == 1 {
			where = k.Conversations[0]
		} else if n > 1 {
			where = human.Count(n, "conversation")
		}
		t.Add(k.Fingerprint, k.Rule, human.LocalTime(k.FirstTime, human.ToTheMinute), human.LocalTime(k.LastTime, human.ToTheMinute), human.Number(k.PlaceCount), where)
	}
	return t
}

func (c *secretsCommand) printKeys(client *api.Client, keys []api.Secret) error {
	for i, k := range keys {
		if i > 0 {
			fmt.Fprintln(c.out)
		}
		heading := fmt.Sprintf("%s %s: %s in %s", k.Rule, k.Fingerprint, human.Count(k.PlaceCount, "place"), human.Count(len(k.Conversations), "conversation"))
		fmt.Fprintln(c.out, c.out.Paint(terminal.Bold, terminal.SafeLine(heading)))
		places := make([]find.Place, len(k.Places))
		for i := range places {
			places[i].Place = k.Places[i]
		}
		if err := c.printPlaces(client, places); err != nil {
			return err
		}
		if k.PlaceCount > len(places) {
			fmt.Fprintf(c.log, "These are the newest %s, with one of each conversation at least. --conversation and --to show others.\n", human.Number(len(places)))
		}
	}
	return nil
}

// printPlaces groups places under the flags that select their conversation, as 'parley delete' takes them.
func (c *secretsCommand) printPlaces(client *api.Client, places []find.Place) error {
	var headings []string
	groups := map[string][]*find.Place{}
	for i := range places {
		p := &places[i]
		heading := fmt.Sprintf("--service %s --conversation %s  (a session without a round)", shellWord(p.Service), shellWord(p.Session))
		if p.Conversation != nil {
			heading = fmt.Sprintf("--service %s --conversation %s", shellWord(p.Service), shellWord(*p.Conversation))
		}
		if groups[heading] == nil {
			headings = append(headings, heading)
		}
		groups[heading] = append(groups[heading], p)
	}
	out := bufio.NewWriter(c.out)
	for _, heading := range headings {
		fmt.Fprintln(out, c.out.Paint(terminal.Cyan, terminal.SafeLine(heading)))
		for _, p := range groups[heading] {
			fmt.Fprintf(out, "  %s\n    %s\n", terminal.SafeLine(describePlace(p)), c.out.Paint(terminal.Dim, terminal.SafeLine(opener(client, p))))
		}
	}
	return out.Flush()
}

func describePlace(p *find.Place) string {
	var words []string
	if p.Time != 0 {
		words = append(words, human.LocalTime(p.Time, human.ToTheMinute))
	}
	words = append(words, p.In)
	switch {
	case p.Row > 0:
		words = append(words, fmt.Sprintf("seq %d row %d", p.Seq, p.Row))
	case p.File != "":
		words = append(words, p.File)
	case p.Seq > 0:
		words = append(words, fmt.Sprintf("seq %d", p.Seq))
	}
	return strings.Join(append(words, "from "+withPerson(p.Instance, p.Whose)), terminal.ColumnGap)
}

// opener returns a link to a place, or the command that gets what the page cannot show.
func opener(client *api.Client, p *find.Place) string {
	command := fmt.Sprintf("parley export --service %s --instance %s", shellWord(p.Service), shellWord(p.Instance))
	switch {
	case p.Later:
		return "a later copy of its file, which only /api/v1/export?copies=all gives"
	case p.Conversation == nil:
		return command + " --out DIR"
	case p.In == api.InFile, p.In == find.InRound:
		return command + " --conversation " + shellWord(*p.Conversation) + " --out DIR"
	}
	link := url.Values{"service": {p.Service}, "instance": {p.Instance}, "conversation": {*p.Conversation}}
	if p.Row > 0 {
		link.Set("session", p.Session)
		link.Set("seq", strconv.FormatInt(p.Seq, 10))
		link.Set("row", strconv.FormatInt(p.Row, 10))
	}
	return client.PageLink(link)
}
