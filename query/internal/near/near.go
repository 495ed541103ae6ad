// Package near finds the name that was probably meant.
package near

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// longest bounds the work of one comparison. Longer names are compared by their beginnings.
const longest = 100

// Name returns the one of names that is nearest to given, or "" if none is near or given
// is itself one of them. Case, accents, spaces and punctuation count least, then a typo or
// two, then a missing beginning or end. Of equally near names it returns the first in order.
func Name(given string, names []string) string {
	best, least := "", longest*2
	want := letters(given)
	for _, name := range names {
		if name == given {
			return ""
		}
		if d, ok := distance(want, letters(name)); ok && (d < least || d == least && name < best) {
			best, least = name, d
		}
	}
	return best
}

// Hint returns `; did you mean "NAME"?` to end a message with, or "" if Name finds none.
func Hint(given string, names []string) string {
	if name := Name(given, names); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

func distance(a, b string) (d int, near bool) {
	shorter := min(utf8.RuneCountInString(a), utf8.RuneCountInString(b))
	d = levenshtein.ComputeDistance(a, b)
	switch {
	case shorter == 0:
		return 0, false
	case d <= min(shorter/3, 2) || d == 2 && shorter >= 4 && len(a) == len(b) && sameLetters(a, b):
		return d, true
	}
	return 2 + d, shorter >= 3 && (strings.Contains(a, b) || strings.Contains(b, a))
}

// sameLetters tells two letters that changed places from two other letters.
func sameLetters(a, b string) bool { return strings.Trim(a, b) == "" && strings.Trim(b, a) == "" }

func letters(name string) string {
	kept := make([]rune, 0, min(len(name), longest))
	for _, r := range norm.NFKD.String(name[:min(len(name), 4*longest)]) {
		if len(kept) < longest && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			kept = append(kept, unicode.ToLower(r))
		}
	}
	return string(kept)
}
