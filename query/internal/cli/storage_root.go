package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/storageroot"
	"parley/query/internal/cli/terminal"
)

// maxNamed is how many of the things left out for one reason are named.
const maxNamed = 5

// openRoot lists a storage root, and says what it leaves out. The root has no entries only
// if its sessions are all metadata.
func (a *app) openRoot(dir string) (*storageroot.Root, error) {
	root, err := storageroot.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the storage root: %w", err)
	}
	for _, why := range slices.Sorted(maps.Keys(root.LeftOut)) {
		names := root.LeftOut[why]
		list := strings.Join(names[:min(len(names), maxNamed)], ", ")
		if more := len(names) - maxNamed; more > 0 {
			list += fmt.Sprintf(" and %s more", human.Number(more))
		}
		fmt.Fprintf(a.log, "Left out %s: %s.\n", terminal.SafeLine(list), why)
	}
	if len(root.Entries) == 0 && len(root.LeftOut[storageroot.MetadataOnly]) == 0 {
		return nil, withHint(fmt.Errorf("%s holds no .sd or .sf file of a session", dir),
			"DIR is the Sessionizer's storage root: the directory with _conversations and a directory for each session.")
	}
	return root, nil
}
