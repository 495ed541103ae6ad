package project

import (
	"slices"
	"strings"

	"parley/shared/store"
)

// RanIn reports whether a session's clues name a directory, which is absolute or else its last
// segments. A slug keeps no separators, so all clues are compared as slugs.
func RanIn(clues []store.Clue, directory string) bool {
	spell := func(text string) string { return "-" + strings.ToLower(strings.TrimLeft(dashed(text), "-")) }
	want := spell(directory)
	return slices.ContainsFunc(clues, func(c store.Clue) bool {
		return spell(c.Text) == want || !strings.HasPrefix(directory, "/") && strings.HasSuffix(spell(c.Text), want)
	})
}
