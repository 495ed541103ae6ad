package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/terminal"
	"parley/shared/auth"
	"parley/shared/when"
)

func newToken(a *app) *cobra.Command {
	return group("token", "Make a token, or check a tokens file", "'parley token new' or 'parley token check FILE'", newTokenNew(a), newTokenCheck(a))
}

type tokenNewCommand struct {
	*app
	token   madeToken
	expires string
	json    bool
}

// madeToken is what --json prints.
type madeToken struct {
	Name      string   `json:"name"`
	Secret    string   `json:"secret"`
	SHA256    string   `json:"sha256"`
	Can       []string `json:"can"`
	Services  []string `json:"services,omitempty"`
	Instances []string `json:"instances,omitempty"`
	Expires   string   `json:"expires,omitempty"`
	// Entry is a line for the list of a tokens file.
	Entry string `json:"entry"`
}

func newTokenNew(a *app) *cobra.Command {
	c := &tokenNewCommand{app: a}
	cmd := &cobra.Command{
		Use:   "new [NAME]",
		Short: "Print a new secret, and its entry for the tokens file",
		Long: `Print a new secret, and its entry for the tokens file. The entry holds only the
secret's digest, and nothing keeps the secret, so hand it over now. The token is in
force once its entry is in the file. The audit log knows it by its name.`,
		Example: `  parley token new ann-laptop --can push --instances 'ann@*' --expires 90d
  parley token new finance --can usage --expires 2027-06-30
  parley token new ci --can read --json`,
		Args: c.prepare,
		RunE: func(*cobra.Command, []string) error { return c.print() },
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.StringVar(&c.token.Name, "name", "", "the same as NAME (default: token- and the start of its digest)")
	fs.StringSliceVar(&c.token.Can, "can", []string{"push", "read"}, "its `rights`: push, read, reveal, usage")
	fs.StringSliceVar(&c.token.Services, "services", nil, "only the services of these `globs`")
	fs.StringSliceVar(&c.token.Instances, "instances", nil, "only the instances of these `globs`, such as 'ann@*'")
	fs.StringVar(&c.expires, "expires", "", "`when` it ends: after a span such as 90d or 1y, at 00:00 UTC of a date such as 2027-06-30, or at an RFC 3339 time (default: never)")
	fs.BoolVar(&c.json, "json", false, "print JSON, with the secret and the entry")
	// The other commands have these in the singular.
	fs.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"service": "services", "instance": "instances"}[name], name))
	})
	return cmd
}

// prepare makes the token. It refuses an empty value, such as a script's unset variable,
// which would make a token without that limit.
func (c *tokenNewCommand) prepare(cmd *cobra.Command, args []string) (err error) {
	t, given := &c.token, cmd.Flags().Changed
	switch {
	case len(args) > 1, len(args) == 1 && given("name"):
		return errors.New("a token has one name; put quotes around one with spaces, and commas between the values of a flag")
	case len(args) == 1:
		t.Name = args[0]
	}
	t.Secret, t.SHA256 = auth.NewSecret()
	if len(args) == 0 && !given("name") {
		t.Name = "token-" + t.SHA256[:8]
	}
	names := []string{t.Name}
	for _, field := range []struct {
		flag   string
		values []string
	}{{"name", names}, {"can", t.Can}, {"services", t.Services}, {"instances", t.Instances}} {
		for i := range field.values {
			field.values[i] = strings.TrimSpace(field.values[i])
		}
		if slices.Contains(field.values, "") || given(field.flag) && len(field.values) == 0 {
			return fmt.Errorf("--%s has an empty value", field.flag)
		}
		if !utf8.ValidString(strings.Join(field.values, " ")) {
			return fmt.Errorf("--%s is not UTF-8", field.flag)
		}
	}
	t.Name = names[0]
	for _, right := range t.Can {
		if !slices.Contains([]auth.Permission{auth.Push, auth.Read, auth.Reveal, auth.Usage}, auth.Permission(right)) {
			return fmt.Errorf("--can %q: the rights are push, read, reveal and usage", right)
		}
	}
	if given("expires") {
		if t.Expires, err = expiry(strings.TrimSpace(c.expires), time.Now()); err != nil {
			return fmt.Errorf("--expires %q: %w", c.expires, err)
		}
	}
	t.Entry = t.entry()
	if _, mistakes := auth.CheckFile([]byte("tokens:\n" + t.Entry + "\n")); len(mistakes) > 0 {
		return fmt.Errorf("a service would refuse the entry: %w", mistakes[0])
	}
	return nil
}

// expiry returns a date or a time as the tokens file takes it.
func expiry(text string, now time.Time) (string, error) {
	at, err := auth.ParseExpiry(text)
	if err != nil {
		if at, err = when.After(text, now.UTC()); err != nil {
			return "", fmt.Errorf("it is no date such as 2027-06-30, and no span: %w", err)
		}
	}
	if at = at.UTC().Truncate(time.Second); !at.After(now) {
		return "", errors.New("that is not in the future")
	}
	return strings.TrimSuffix(at.Format(time.RFC3339), "T00:00:00Z"), nil
}

// entry quotes every name. For valid UTF-8, Go's escapes are also YAML's.
func (t *madeToken) entry() string {
	list := func(key string, globs []string) string {
		if len(globs) == 0 {
			return ""
		}
		quoted := make([]string, len(globs))
		for i, glob := range globs {
			quoted[i] = strconv.Quote(glob)
		}
		return fmt.Sprintf(", %s: [%s]", key, strings.Join(quoted, ", "))
	}
	entry := fmt.Sprintf("  - {name: %q, sha256: %s, can: [%s]", t.Name, t.SHA256, strings.Join(t.Can, ", "))
	entry += list("services", t.Services) + list("instances", t.Instances)
	if t.Expires != "" {
		entry += ", expires: " + t.Expires
	}
	return entry + "}"
}

func (c *tokenNewCommand) print() error {
	if c.json {
		return c.out.PrintJSON(c.token)
	}
	_, err := fmt.Fprintf(c.out, "The secret, which is shown only now:\n\n  %s\n\nIts entry, for the list in the tokens file:\n\ntokens:\n%s\n",
		c.out.Paint(terminal.Bold, c.token.Secret), c.token.Entry)
	if c.token.Services == nil && c.token.Instances == nil {
		fmt.Fprintln(c.log, "\nIt reaches every sender. --services and --instances make a narrower one.")
	}
	return err
}
