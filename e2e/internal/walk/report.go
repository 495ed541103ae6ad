package walk

import (
	"fmt"
	"slices"
	"strings"
)

// A Report gathers what is wrong with a walk, and says each thing once, with the routes where it is so.
type Report map[string][]string

// Add notes a fault, at a route or at none.
func (r Report) Add(where, format string, args ...any) {
	where = strings.NewReplacer("/conversations/{conversation}", "/…", "/{seq}/{row}", "").Replace(where)
	if fault := fmt.Sprintf(format, args...); !slices.Contains(r[fault], where) {
		r[fault] = append(r[fault], where)
	}
}

func (r Report) String() string {
	var lines []string
	for fault, where := range r {
		slices.Sort(where)
		lines = append(lines, strings.TrimSuffix(fault+": "+strings.Join(where, ", "), ": "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
