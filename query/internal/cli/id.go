package cli

import (
	"fmt"
	"slices"
	"strings"

	"parley/query/internal/cli/terminal"
)

// shownCandidates bounds the list of an ambiguous beginning.
const shownCandidates = 10

// wholeID returns the one of ids that is given, or else the only one that begins with it.
// If none does, it returns given. If several do, the error lists them. The ids may repeat.
func wholeID(given string, ids []string) (string, error) {
	if slices.Contains(ids, given) {
		return given, nil
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.HasPrefix(id, given) })
	slices.Sort(ids)
	switch ids = slices.Compact(ids); len(ids) {
	case 0:
		return given, nil
	case 1:
		return ids[0], nil
	}
	hint := "Give more of it:"
	for _, id := range ids[:min(len(ids), shownCandidates)] {
		hint += "\n  " + terminal.SafeLine(shellWord(id))
	}
	if len(ids) > shownCandidates {
		hint += "\n  and more"
	}
	return "", withHint(fmt.Errorf("the ids of several conversations begin with %s", given), "%s", hint)
}
