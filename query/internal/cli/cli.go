// Package cli holds the commands of the parley tool.
//
// A command is a file with one constructor, listed in newRoot. It takes the flags
// that it shares with others from flags.go, and writes through a terminal.Console.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/terminal"
	"parley/shared/config"
	"parley/shared/service"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitFound       = 3
	exitInterrupted = 130
)

// app is what every command is given. Results go to out, and all else to log.
type app struct {
	out, log *terminal.Console
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "parley",
		Short: "Store the conversations of AI agents and read them back, verified",
		Example: `  parley up --demo                 # run both services, with sample conversations
  parley push ./data               # send a Sessionizer storage root
  parley list
  parley view sample-flaky-test`,
		Version:       service.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("parley {{.Version}}\n")
	config.FileFlag(root.PersistentFlags())
	root.AddCommand(
		newUp(a),
		newPush(a),
		newList(a),
		newView(a),
		newShow(a),
		newPrompt(a),
		newSearch(a),
		newHistory(a),
		newUsage(a),
		newSecrets(a),
		newSenders(a),
		newVerify(a),
		newExport(a),
		newSweep(a),
		newReindex(a),
		newDelete(a),
		newUndelete(a),
		newCopy(a),
		newToken(a),
		newPeople(a),
		newCheck(a),
		newKibana(a),
	)
	for _, cmd := range root.Commands() {
		guardSelectors(cmd)
	}
	return root
}

// Run executes a command line, and returns the exit status.
func Run(ctx context.Context, args []string, out, log *terminal.Console) int {
	root := newRoot(&app{out: out, log: log})
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(log)
	started := false // Before the command starts, an error is one of usage.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(loadSettings(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return exitFound
	case ctx.Err() != nil, errors.Is(err, terminal.ErrInterrupted):
		fmt.Fprintln(log, "parley: interrupted")
		return exitInterrupted
	}
	fmt.Fprintf(log, "%s %s\n", log.Paint(terminal.Red, "parley:"), terminal.SafeText(strings.TrimSpace(err.Error())))
	if !started {
		fmt.Fprintf(log, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if hint := hintFor(err); hint != "" {
		fmt.Fprintln(log, terminal.SafeText(hint))
	}
	return exitFailure
}

// group is a command that only holds others. Usage says how to call them.
func group(name, short, usage string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		// Without these two, a misspelt check would print the help and pass.
		Args: func(*cobra.Command, []string) error { return fmt.Errorf("write %s", usage) },
		Run:  func(*cobra.Command, []string) {},
	}
	cmd.AddCommand(commands...)
	return cmd
}
