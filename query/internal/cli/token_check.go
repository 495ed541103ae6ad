package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/auth"
)

func newTokenCheck(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE",
		Short: "Check a tokens file, as a service does at its start",
		Long: `Check a tokens file, as a service does at its start, and exit with 1 if it has a
mistake. Tokens that have expired or soon will, and secrets in clear text, are
named too, but are no mistake. It prints no secret. - is standard input.`,
		Example: `  parley token check tokens.yaml
  sops -d tokens.enc.yaml | parley token check -`,
		Args: takes("FILE"),
		RunE: func(_ *cobra.Command, args []string) error { return a.checkTokens(args[0]) },
	}
}

// readFileArgument takes - for standard input, and returns a name for messages.
func readFileArgument(arg string) (name string, data []byte, err error) {
	if arg == "-" {
		data, err = io.ReadAll(os.Stdin)
		return "standard input", data, err
	}
	data, err = os.ReadFile(arg)
	return arg, data, err
}

func (a *app) checkTokens(arg string) error {
	name, data, err := readFileArgument(arg)
	if err != nil {
		return err
	}
	say := func(format string, args ...any) {
		fmt.Fprintln(a.out, terminal.SafeLine(name+": "+fmt.Sprintf(format, args...)))
	}
	sound, mistakes := auth.CheckFile(data)
	for _, mistake := range mistakes {
		say("%v", mistake)
	}
	for _, t := range sound.Tokens {
		switch left, at := time.Until(t.Expires), t.Expires.UTC().Format(human.ToTheMinute+" MST"); {
		case t.Expires.IsZero():
		case left <= 0:
			say("note: the token %q at line %d expired at %s", t.Name, t.Line, at)
		case left <= auth.ExpiryWarning:
			say("note: the token %q at line %d expires soon, at %s", t.Name, t.Line, at)
		}
		if t.InClear {
			say("note: the token %q at line %d has its secret in clear text; sha256 can take its place", t.Name, t.Line)
		}
	}
	if len(mistakes) > 0 {
		return fmt.Errorf("%s has %s, so a service would not start with it", name, human.Count(len(mistakes), "mistake"))
	}
	say("no mistake in %s and %s", human.Count(len(sound.Tokens), "token"), human.Count(sound.Rules, "rule"))
	return nil
}
