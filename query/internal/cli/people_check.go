package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/terminal"
	"parley/query/internal/people"
)

func newPeople(a *app) *cobra.Command {
	return group("people", "Check a people file", "'parley people check FILE'", &cobra.Command{
		Use:     "check FILE",
		Short:   "Check a people file, as the query service does",
		Long:    "Check a people file, as the query service does, and exit with 1 at its first mistake.\n- is standard input.",
		Example: "  parley people check people.yaml",
		Args:    takes("FILE"),
		RunE:    func(_ *cobra.Command, args []string) error { return a.checkPeople(args[0]) },
	})
}

func (a *app) checkPeople(arg string) error {
	name, data, err := readFileArgument(arg)
	if err != nil {
		return err
	}
	directory, err := people.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	all, left := directory.Count()
	fmt.Fprintf(a.out, "%s: no mistake; people: %d; marked as left: %d; projects: %d\n", terminal.SafeLine(name), all, left, directory.Projects())
	return nil
}
