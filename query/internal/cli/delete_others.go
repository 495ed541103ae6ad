package cli

import (
	"fmt"
	"maps"
	"slices"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

// maxOthersShown bounds the commands that printOthers gives.
const maxOthersShown = 10

// printOthers takes, by conversation, the instances that keep their copy of what was deleted.
func (c *deleteCommand) printOthers(others map[string][]string) {
	if len(others) == 0 {
		return
	}
	ids := slices.Sorted(maps.Keys(others))
	instances := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(others))...))))
	names := shellWord(instances[0])
	for _, name := range instances[1:] {
		names += ", " + shellWord(name)
	}
	fmt.Fprintf(c.out, "Copies of %s remain under other instances: %s. To delete those too:\n", human.Count(len(ids), "conversation"), terminal.SafeLine(names))
	for _, id := range ids[:min(len(ids), maxOthersShown)] {
		fmt.Fprintf(c.out, "  parley delete %s %s\n", &selectorFlags{senderFlags{service: c.selector.service}, id}, c.store.typed())
	}
	if more := len(ids) - maxOthersShown; more > 0 {
		fmt.Fprintf(c.out, "  and %s more, which this command names if you then run it again\n", human.Number(more))
	}
}
