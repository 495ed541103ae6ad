package elastic

import (
	"slices"
	"testing"
	"unicode"
)

func TestEveryRuneIsAmongTheCasesOfItsLowerCase(t *testing.T) {
	for r := range unicode.MaxRune + 1 {
		if lower := unicode.ToLower(r); lower != r && !slices.Contains(casesOf(lower), r) {
			t.Errorf("%q is not among the cases of %q", r, lower)
		}
	}
}
