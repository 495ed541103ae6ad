package transcript

import (
	"fmt"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

func (t *transcript) changeRecords(records []api.ChangeRecord) {
	for _, record := range records {
		t.changedFiles(record.Files)
		t.note("    ", record.Caveat())
	}
}

func (t *transcript) changedFiles(files []api.ChangedFile) {
	for _, f := range files {
		line := "    " + t.Paint(terminal.Yellow, terminal.SafeLine(f.Operation)) + " " + terminal.SafeLine(f.Path)
		if f.Additions != nil && f.Deletions != nil {
			line += "  " + t.Paint(terminal.Green, "+"+human.Number(*f.Additions)) + " " + t.Paint(terminal.Red, "-"+human.Number(*f.Deletions))
		}
		if note := f.DiffNote(); note != "" {
			line += t.Paint(terminal.Dim, "  ("+note+")")
		}
		t.line(line)
		if !t.full {
			continue
		}
		for _, h := range f.Hunks {
			t.line("      " + t.Paint(terminal.Cyan, fmt.Sprintf("@@ -%d,%d +%d,%d @@", h.OldStart, h.OldLines, h.NewStart, h.NewLines)))
			for _, l := range h.Lines {
				tone := terminal.Plain
				if strings.HasPrefix(l, "+") {
					tone = terminal.Green
				} else if strings.HasPrefix(l, "-") {
					tone = terminal.Red
				}
				t.text(tone, "      ", terminal.SafeText(l), 0) // a file's color codes are its content
			}
		}
	}
}
