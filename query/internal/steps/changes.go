package steps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"parley/query/api"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

var operations = map[string]string{"create": "Created", "modify": "Modified", "delete": "Deleted", "type_change": "Changed the type of"}

func changeIn(p part) (change api.ChangeRecord, ok bool) {
	ok = p.kind == "data" && p.data.Get("schema").Is(sessiondata.SchemaChanges) && json.Unmarshal(p.data, &change) == nil
	return change, ok
}

// observed returns the part at a ref, or says why there is none.
func (f *filler) observed(ref sessionflow.Ref, kind, title string) (part, bool) {
	if r := f.readable(ref, kind, title); r != nil {
		if block := r.named(ref, "data"); block >= 0 {
			return r.part(block), true
		}
	}
	return part{}, false
}

func (f *filler) addExecutions() {
	for _, ref := range f.from.Executions {
		if p, ok := f.observed(ref, api.SectionData, "MCP server"); ok {
			f.addNote(api.SectionData, "MCP server "+name(p.data.Get("server").Get("name").Text()), name(p.data.Get("outcome").Text()))
		}
	}
}

func (f *filler) addChanges() {
	for _, ref := range f.from.Changes {
		if p, ok := f.observed(ref, api.SectionDiff, "Changes"); ok {
			f.addPart(p)
		}
	}
	const step = "this"
	for i := range f.changes {
		f.changes[i].Step = step
	}
	for _, change := range (&api.Document{Changes: f.changes}).DistinctChanges()[step] {
		for _, file := range change.Files {
			f.addDiff(&file)
		}
		f.addNote(api.SectionDiff, "Changes", change.Caveat())
	}
}

func (f *filler) addDiff(file *api.ChangedFile) {
	title := cmp.Or(operations[file.Operation], name(file.Operation), "Changed") + " " + file.Path
	if file.Additions != nil && file.Deletions != nil {
		title += fmt.Sprintf(" (+%d -%d)", *file.Additions, *file.Deletions)
	}
	var diff strings.Builder
	for _, h := range file.Hunks {
		fmt.Fprintf(&diff, "@@ -%d,%d +%d,%d @@\n", h.OldStart, h.OldLines, h.NewStart, h.NewLines)
		for _, line := range h.Lines {
			diff.WriteString(line + "\n")
		}
	}
	note := file.DiffNote()
	if diff.Len() == 0 {
		note = cmp.Or(note, "no line of it is recorded")
	}
	f.addText(api.SectionDiff, title, diff.String(), note)
}
