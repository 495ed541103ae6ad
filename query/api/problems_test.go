package api

import (
	"slices"
	"strings"
	"testing"
)

func TestAFaultIsOnePlainProblem(t *testing.T) {
	for document, want := range map[string]string{
		"round 2 does not read: sessionflow: it is cut|round 2: sessionflow: it is cut|round 2 is missing before round 3":                             "round 2 cannot be read: it is cut",
		"round 3 does not read: x|round 3: x|rounds 2-5 are missing before round 6":                                                                   "round 3 cannot be read: x|round 2 is missing|rounds 4-5 are missing",
		"file seq 2 of session a b cannot be decoded: it is empty|rounds 1-2: landed files seq 1-2 are missing|round 4: landed file seq 7 is missing": "data file 2 cannot be read: it is empty|data file 1 is missing|data file 7 is missing",
		`round 2 does not fold: sessionflow: round 2 names previous "a", but the view's head is "b"|round 2 names previous a, the round before is b`:  "round 2 does not follow the round before it, so its steps are left out",
		`round 2 does not fold: sessionflow: round 2 carries session "a", the chain "b"`:                                                              `round 2 is left out: it carries session "a", the chain "b"`,
		"round 1: the input digest does not match the landed files|something new":                                                                     "the data files of round 1 are not those that it was made from|something new",
		"round 9: landed files seq 2-9223372036854775807 are missing":                                                                                 "data files 2-9223372036854775807 are missing",
	} {
		if got := PlainProblems(strings.Split(document, "|")); !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("%s\n got %q\nwant %s", document, got, want)
		}
	}
}
