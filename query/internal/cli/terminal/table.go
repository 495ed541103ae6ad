package terminal

import (
	"bufio"
	"fmt"
	"strings"
)

const (
	// ColumnGap separates two columns.
	ColumnGap = "  "
	// maxPadding keeps one long cell from widening every row.
	maxPadding = 64
	// MinTextWidth is the least that a narrow terminal leaves for free text, such as a last column.
	MinTextWidth = 24
)

// Column describes one column of a Table.
type Column struct {
	Title  string
	Number bool // aligned to the right
	// Spare is the order, from 1, in which a narrow terminal leaves columns out.
	Spare int
}

// Table aligns rows of any text. On a terminal, the last column is shortened to
// fit, so put free text there.
type Table struct {
	Columns []Column
	rows    [][]string
}

// Add takes a cell for each column.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = SafeLine(cell)
	}
	t.rows = append(t.rows, row)
}

// Print writes the header and the rows.
func (t *Table) Print(c *Console) error {
	header := make([]string, len(t.Columns))
	widths := make([]int, len(t.Columns))
	for i, col := range t.Columns {
		header[i] = col.Title
		widths[i] = Width(col.Title)
		for _, row := range t.rows {
			widths[i] = max(widths[i], min(Width(row[i]), maxPadding))
		}
	}
	if c.Width > 0 {
		t.fit(widths, c.Width)
	}
	out := bufio.NewWriter(c)
	fmt.Fprintln(out, c.Paint(Bold, t.line(header, widths, c.Width)))
	for _, row := range t.rows {
		fmt.Fprintln(out, t.line(row, widths, c.Width))
	}
	return out.Flush()
}

// fit zeroes the widths of spare columns until the rest fit in limit.
func (t *Table) fit(widths []int, limit int) {
	last := len(widths) - 1
	needed := min(widths[last], MinTextWidth)
	for _, w := range widths[:last] {
		needed += w + len(ColumnGap)
	}
	for rank := 1; rank <= last; rank++ {
		for i, col := range t.Columns {
			if col.Spare == rank && needed > limit {
				needed -= widths[i] + len(ColumnGap)
				widths[i] = 0
			}
		}
	}
}

func (t *Table) line(cells []string, widths []int, limit int) string {
	var line string
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(0, widths[i]-Width(cell)))
		switch {
		case widths[i] == 0:
		case t.Columns[i].Number:
			line += padding + cell + ColumnGap
		case i == len(cells)-1 && limit > 0:
			line += Shorten(cell, max(limit-Width(line), MinTextWidth))
		default:
			line += cell + padding + ColumnGap
		}
	}
	return strings.TrimRight(line, " ")
}
