package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"parley/e2e/internal/harness"
)

const (
	mb  = 1e6
	mib = 1 << 20
)

// table has a row for each measure, and a column for each store.
type table struct {
	title string
	rows  []*row
}

type row struct {
	measure, target string
	cells           map[harness.Kind]string
}

func newTable(title string) *table { return &table{title: title} }

// note records a figure that has no target.
func (t *table) note(kind harness.Kind, measure, format string, args ...any) {
	t.row(measure).cells[kind] = fmt.Sprintf(format, args...)
}

// check records a figure, and whether it meets its target.
func (t *table) check(kind harness.Kind, measure, target string, met bool, format string, args ...any) {
	result := "met"
	if !met {
		result = "MISSED"
	}
	t.note(kind, measure, format+", "+result, args...)
	t.row(measure).target = target
}

// atMost checks that a time is at most limit times its yardstick.
func (t *table) atMost(kind harness.Kind, measure string, took time.Duration, limit float64, yardstick string, base time.Duration) {
	t.check(kind, measure, fmt.Sprintf("≤ %g × %s", limit, yardstick), float64(took) <= limit*float64(base), "%s", ratio(took, base))
}

// growth checks how time and memory grow from a tenth of a workload to all of it.
func (t *table) growth(kind harness.Kind, name string, whole, tenth time.Duration, wholeMemory, tenthMemory int64) {
	measure := "From a tenth of `" + name + "` to the whole"
	t.atMost(kind, measure+", time", whole, 12, "the tenth", tenth)
	t.check(kind, measure+", memory", "≤ 10 × the tenth", wholeMemory <= 10*tenthMemory,
		"%d / %d MiB = %.2f", wholeMemory/mib, tenthMemory/mib, float64(wholeMemory)/float64(tenthMemory))
}

func ratio(took, base time.Duration) string {
	return fmt.Sprintf("%s / %s ms = %.2f", millis(took), millis(base), float64(took)/float64(base))
}

func millis(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprint(d.Milliseconds())
}

func (t *table) row(measure string) *row {
	if i := slices.IndexFunc(t.rows, func(r *row) bool { return r.measure == measure }); i >= 0 {
		return t.rows[i]
	}
	r := &row{measure: measure, cells: map[harness.Kind]string{}}
	t.rows = append(t.rows, r)
	return r
}

// print writes Markdown that also lines up on a terminal.
func (t *table) print(w io.Writer, kinds []harness.Kind) {
	if len(t.rows) == 0 {
		return
	}
	heading := &row{"Measure", "Target", map[harness.Kind]string{harness.Elastic: "Elasticsearch adapter", harness.SQLite: "SQLite"}}
	var lines [][]string
	for _, r := range append([]*row{heading}, t.rows...) {
		line := []string{r.measure}
		if t.rows[0].target != "" {
			line = append(line, r.target)
		}
		for _, kind := range kinds {
			line = append(line, r.cells[kind])
		}
		lines = append(lines, line)
	}
	widths, rule := make([]int, len(lines[0])), make([]string, len(lines[0]))
	for i := range widths {
		for _, line := range lines {
			widths[i] = max(widths[i], utf8.RuneCountInString(line[i]))
		}
		rule[i] = strings.Repeat("-", widths[i])
	}
	fmt.Fprintf(w, "\n%s\n\n", t.title)
	for _, line := range slices.Insert(lines, 1, rule) {
		for i, cell := range line {
			fmt.Fprintf(w, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
}
