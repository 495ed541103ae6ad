package sample

import (
	"slices"
	"strings"

	"parley/shared/format/writer"
)

// Change is one file that a tool changed. With no Before the file is created,
// and with no After it is deleted.
type Change struct {
	Path, Before, After string
}

// reportChanges records what u changed, and returns any part that belongs
// beside its result.
func (s *Stream) reportChanges(u *use) []writer.Part {
	totals := &s.w.chain.totals
	totals.changes++
	files := make([]object, len(u.Changes))
	for i, c := range u.Changes {
		h := diff(c.Before, c.After)
		totals.linesAdded += int64(h.added)
		totals.linesRemoved += int64(h.removed)
		files[i] = object{
			"path": c.Path, "operation": c.operation(), "before": side(c.Before), "after": side(c.After),
			"diff": "available", "additions": h.added, "deletions": h.removed, "hunks": []hunk{h},
		}
	}
	fields := object{
		"schema": "changes/1", "id": u.ID, "root": object{"path": workspace},
		"changed_files": len(files), "changes": files,
	}
	if u.Name == "Edit" || u.Name == "Write" {
		fields["captured_by"] = "claude-code"
		fields["basis"] = "runtime_reported"
		return []writer.Part{writer.DataPart("data", s.observation(u, fields))}
	}
	fields["captured_by"] = "asz-plugin"
	fields["basis"] = "tool_window"
	fields["coverage"] = "complete"
	fields["outcome"] = object{"state": u.outcome()}
	s.w.appendTimed("changes", s.name, writer.Record{ID: u.ID, Tool: u.ID, Parts: []writer.Part{writer.DataPart("data", s.observation(u, fields))}})
	return nil
}

func (c Change) operation() string {
	switch {
	case c.Before == "":
		return "create"
	case c.After == "":
		return "delete"
	}
	return "modify"
}

func side(text string) object {
	if text == "" {
		return object{"present": false, "bytes": nil}
	}
	fields := object{"present": true, "bytes": len(text), "sha256": digest(text)}
	if !strings.HasSuffix(text, "\n") {
		fields["no_newline_at_end"] = true
	}
	return fields
}

type hunk struct {
	OldStart int      `json:"old_start"`
	OldLines int      `json:"old_lines"`
	NewStart int      `json:"new_start"`
	NewLines int      `json:"new_lines"`
	Lines    []string `json:"lines"`

	added, removed int
}

// diff returns the one hunk that spans every difference, with three lines of
// context at each end.
func diff(before, after string) hunk {
	const context = 3
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var head, tail int
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	start, rest := max(head-context, 0), max(tail-context, 0)
	h := hunk{
		OldStart: min(start+1, len(a)), OldLines: len(a) - rest - start,
		NewStart: min(start+1, len(b)), NewLines: len(b) - rest - start,
		removed: len(a) - tail - head, added: len(b) - tail - head,
	}
	mark := func(prefix string, lines []string) {
		for _, line := range lines {
			h.Lines = append(h.Lines, prefix+strings.TrimSuffix(line, "\n"))
		}
	}
	mark(" ", a[start:head])
	mark("-", a[head:len(a)-tail])
	mark("+", b[head:len(b)-tail])
	mark(" ", a[len(a)-tail:len(a)-rest])
	return h
}
