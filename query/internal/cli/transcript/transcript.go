// Package transcript prints a conversation for a person to read.
package transcript

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

const (
	// previewLines is how much of a result or of injected text is shown without --full.
	previewLines = 4
	// previewColumns is the width of a preview when the output is not a terminal.
	previewColumns = 160
	// maxNesting is how many levels of subagents are printed in place. Deeper ones are printed at the end.
	maxNesting = 6
	// clippedFrom is the least length of a text that the document has clipped.
	clippedFrom = 1997
)

// transcript is the state of one Print.
type transcript struct {
	*terminal.Console
	out    *bufio.Writer
	full   bool
	margin string

	labels  map[string]string            // of streams, by name
	started map[string][]*api.Node       // subagents' talks, by the step that started them
	changes map[string][]api.ChangedFile // by step
	printed map[*api.Node]bool           // the talks printed so far
	nesting int
}

// Print writes a summary of the document and of the list's rows for its senders, and then its
// talks. With full, it also writes diffs and whole arguments, results and injected text.
func Print(c *terminal.Console, selector api.Selector, senders []api.Conversation, doc *api.Document, full bool) error {
	t := &transcript{Console: c, out: bufio.NewWriter(c), full: full, printed: map[*api.Node]bool{}}
	delegated := t.index(doc)
	t.summary(selector, senders, doc)

	talks := 0
	for _, talk := range doc.Talks {
		if !delegated[talk.Stream] {
			talks++
			t.section(fmt.Sprintf("Talk %d  %s", talks, human.LocalTime(talk.From, time.DateTime)), talk)
		}
	}
	if len(doc.Loose) > 0 {
		t.section("Outside any talk", doc.Loose...)
	}
	for _, talk := range doc.Talks {
		if !t.printed[talk] {
			t.section("Subagent  "+t.labels[talk.Stream], talk)
		}
	}
	if unexplained := t.changes[""]; len(unexplained) > 0 {
		t.section("Changes that no step explains")
		t.changedFiles(unexplained)
	}
	return t.out.Flush()
}

// index groups subagents and changes by step, and returns the streams that
// some step started.
func (t *transcript) index(doc *api.Document) map[string]bool {
	t.labels = map[string]string{}
	t.started = map[string][]*api.Node{}
	t.changes = map[string][]api.ChangedFile{}
	talks := map[string][]*api.Node{}
	delegated := map[string]bool{}
	for _, talk := range doc.Talks {
		talks[talk.Stream] = append(talks[talk.Stream], talk)
	}
	for _, s := range doc.Streams {
		t.labels[s.Name] = terminal.SafeLine(cmp.Or(s.Label, s.Name))
		if len(s.OpenedBy) > 0 && !delegated[s.Name] {
			step := s.OpenedBy[0].Step
			t.started[step] = append(t.started[step], talks[s.Name]...)
			delegated[s.Name] = true
		}
	}
	for _, change := range doc.Changes {
		t.changes[change.Step] = append(t.changes[change.Step], change.Files...)
	}
	return delegated
}

func (t *transcript) section(title string, roots ...*api.Node) {
	t.line("")
	t.line(t.Paint(terminal.Bold, "── "+title+" "+strings.Repeat("─", max(2, min(t.room(), 72)-4-terminal.Width(title)))))
	for _, root := range roots {
		t.printed[root] = true
		if root.Kind == "talk" && root.Steps == 0 {
			t.line(t.Paint(terminal.Dim, "  (no steps)"))
		}
		t.node(root)
	}
}

func (t *transcript) node(n *api.Node) {
	switch n.Kind {
	case "talk", "run", "turn.duration", "agent.launch_ack", "agent.output":
	case "message.external":
		speaker := "User"
		if t.nesting > 0 {
			speaker = "Task"
		}
		t.heading(terminal.Cyan, speaker, n, "")
		t.text(terminal.Plain, "  ", n.Text, n.Bytes)
	case "llm.call":
		t.heading(terminal.Green, "Agent", n, n.ID)
	case "message.assistant", "message.synthetic":
		t.text(terminal.Plain, "  ", n.Text, n.Bytes)
	case "thinking":
		t.text(terminal.Dim, "  ~ ", n.Text, n.Bytes)
	case "tool", "agent.call":
		t.tool(n)
	default:
		t.aside(n)
	}
	for _, talk := range t.started[n.ID] {
		t.subagent(talk)
	}
	for _, child := range n.Children {
		t.node(child)
	}
}

func (t *transcript) heading(s terminal.Style, speaker string, n *api.Node, note string) {
	if n.At != 0 {
		note = human.LocalTime(n.At, time.TimeOnly) + "  " + note
	}
	t.line("")
	t.line(t.Paint(s, speaker) + "  " + t.Paint(terminal.Dim, strings.TrimSpace(terminal.SafeLine(note))))
}

// aside shows a step that the runtime added, such as injected context.
func (t *transcript) aside(n *api.Node) {
	notes := slices.Concat([]string{cmp.Or(n.Kind, "step")}, n.Flags)
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "injected" }) // the kind already says it
	if n.State != "" && n.State != "available" {
		notes = append(notes, n.State)
	}
	t.line("  " + t.Paint(terminal.Dim, "["+terminal.SafeLine(strings.Join(notes, ", "))+"]"))
	if t.full || n.Kind != "context.injection" {
		t.preview(terminal.Dim, n.Text, n.Bytes)
	}
}

func (t *transcript) tool(n *api.Node) {
	var outcome []string
	switch {
	case n.Failed:
		outcome = append(outcome, "failed")
	case n.ResultState == "" && n.Result == "":
		outcome = append(outcome, "no result")
	case n.ResultState != "available" && n.ResultState != "":
		outcome = append(outcome, terminal.SafeLine(n.ResultState))
	}
	if n.ResultMillis > 0 {
		outcome = append(outcome, human.Elapsed(n.ResultMillis))
	}
	name := terminal.SafeLine(cmp.Or(n.Name, "tool"))
	status := ""
	tone := terminal.Dim
	if len(outcome) > 0 {
		status = "  (" + strings.Join(outcome, ", ") + ")"
	}
	if n.Failed {
		tone = terminal.Red
	}
	subject := terminal.Shorten(terminal.SafeLine(subjectOf(n.Text)), max(t.room()-terminal.Width(name+status)-6, terminal.MinTextWidth))
	t.line("  ▸ " + t.Paint(terminal.Bold, name) + "  " + subject + t.Paint(tone, status))
	if t.full {
		t.text(terminal.Plain, "    ", n.Text, n.Bytes)
	}
	if len(t.started[n.ID]) == 0 { // a subagent's talk is printed in place of its result
		t.preview(terminal.Dim, n.Result, n.ResultBytes)
	}
	t.changedFiles(t.changes[n.ID])
}

// subjectOf picks the argument that says what a tool worked on.
func subjectOf(arguments string) string {
	var fields map[string]any
	if json.Unmarshal([]byte(arguments), &fields) == nil {
		for _, key := range []string{"command", "file_path", "pattern", "url", "query", "description"} {
			if subject, ok := fields[key].(string); ok {
				return subject
			}
		}
	}
	return arguments
}

func (t *transcript) subagent(talk *api.Node) {
	if t.printed[talk] || t.nesting == maxNesting {
		return
	}
	t.printed[talk] = true
	outer := t.margin
	t.line("    ┌ Subagent  " + t.labels[talk.Stream])
	t.margin = outer + "    │ "
	t.nesting++
	t.node(talk)
	t.margin = outer
	t.nesting--
	t.line("    └")
}

func (t *transcript) changedFiles(files []api.ChangedFile) {
	for _, f := range files {
		line := "    " + t.Paint(terminal.Yellow, terminal.SafeLine(f.Operation)) + " " + terminal.SafeLine(f.Path)
		if f.Additions != nil && f.Deletions != nil {
			line += "  " + t.Paint(terminal.Green, "+"+human.Number(*f.Additions)) + " " + t.Paint(terminal.Red, "-"+human.Number(*f.Deletions))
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
				t.text(tone, "      ", l, 0)
			}
		}
	}
}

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

func clipped(text string, size int64) bool {
	return len(text) >= clippedFrom && size > int64(len(text))
}

func textLines(text string) []string {
	text = strings.TrimRight(terminal.SafeText(text), "\n")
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
