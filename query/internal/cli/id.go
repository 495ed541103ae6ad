package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/query/api"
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

func printWholeID(out *terminal.Console, given, id string) {
	fmt.Fprintln(out, terminal.SafeLine(fmt.Sprintf("%s is conversation %s", shellWord(given), shellWord(id))))
}

// lookUp returns the whole id of the conversation that given names or begins, and its
// row for each sender. If there is none, it returns given and no row.
func (a *app) lookUp(ctx context.Context, client *api.Client, sender api.SenderFilter, given string) (id string, rows []api.Conversation, err error) {
	if given == "" {
		return "", nil, nil
	}
	held := map[string][]api.Conversation{}
	for _, request := range []api.ListRequest{{SenderFilter: sender, Conversation: given}, {SenderFilter: sender, IDPrefix: given}} {
		for row, err := range client.List(ctx, request) {
			if err != nil {
				return "", nil, err
			}
			// An earlier query service ignores IDPrefix.
			if strings.HasPrefix(row.Conversation, given) {
				held[row.Conversation] = append(held[row.Conversation], row)
			}
			if len(held) > shownCandidates {
				break
			}
		}
		if len(held) > 0 {
			break
		}
	}
	id, err = wholeID(given, slices.Collect(maps.Keys(held)))
	if err == nil && id != given {
		printWholeID(a.log, given, id)
	}
	return id, held[id], err
}

func servicesOf(rows []api.Conversation) (services []string) {
	for _, row := range rows {
		services = append(services, row.Service)
	}
	slices.Sort(services)
	return slices.Compact(services)
}
