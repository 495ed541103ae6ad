package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/controls"
)

const (
	// previewLines is how much of a result or of injected text is shown without --full.
	previewLines = 4
	// previewColumns is the width of a preview when the output is not a terminal.
	previewColumns = 160
	// clippedFrom is the least length of a text that the document has clipped.
	clippedFrom = 1997
)

// text prints all of a text, and says so if the document clipped it from size bytes.
func (t *transcript) text(s terminal.Style, indent, text string, size int64) {
	for _, line := range textLines(text) {
		lines := []string{line}
		if t.Width > 0 {
			lines = terminal.Wrap(line, max(t.room()-terminal.Width(indent), terminal.MinTextWidth))
		}
		for _, line := range lines {
			t.line(t.Paint(s, strings.TrimRight(indent+line, " ")))
		}
	}
	if clipped(text, size) {
		t.line(t.Paint(terminal.Dim, indent+"… clipped from "+human.Size(size)))
	}
}

// preview prints the beginning of a text, or with --full all of it.
func (t *transcript) preview(s terminal.Style, text string, size int64) {
	const indent = "    "
	if t.full {
		t.text(s, indent, text, size)
		return
	}
	lines := textLines(text)
	shown := min(len(lines), previewLines)
	if len(lines) == shown+1 {
		shown++ // the note would take as much room
	}
	for _, line := range lines[:shown] {
		t.line(t.Paint(s, strings.TrimRight(indent+terminal.Shorten(line, max(t.room()-len(indent), terminal.MinTextWidth)), " ")))
	}
	if clipped(text, size) {
		t.line(t.Paint(terminal.Dim, indent+"… "+human.Size(size)+" in all"))
	} else if shown < len(lines) {
		t.line(t.Paint(terminal.Dim, indent+"… "+human.Count(len(lines)-shown, "more line")))
	}
}

// note says something about a step, such as what it lacks.
func (t *transcript) note(indent, note string) {
	if note != "" {
		t.text(terminal.Yellow, indent, "["+terminal.SafeLine(note)+"]", 0)
	}
}

func clipped(text string, size int64) bool {
	return len(text) >= clippedFrom && size > int64(len(text))
}

func textLines(text string) []string {
	text = strings.TrimRight(terminal.SafeText(controls.Readable(text)), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
}

// room is the columns left beside the margin.
func (t *transcript) room() int { return cmp.Or(t.Width, previewColumns) - terminal.Width(t.margin) }

// line prints text that is already safe.
func (t *transcript) line(text string) {
	fmt.Fprintln(t.out, strings.TrimRight(t.margin+text, " "))
}
