package terminal

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Width is the number of columns that a safe line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Shorten fits a safe line into limit columns, and marks a cut with an ellipsis.
func Shorten(line string, limit int) string { return ansi.Truncate(line, limit, "…") }

// Wrap breaks a safe line into lines of at most limit columns, between words where it can.
func Wrap(line string, limit int) []string {
	// ansi.Wrap alone lets hyphens run past the limit.
	return strings.Split(ansi.Hardwrap(ansi.Wrap(line, limit, ""), limit, true), "\n")
}
