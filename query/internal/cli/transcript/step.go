package transcript

import (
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

func (t *transcript) node(n *api.Node) {
	switch n.Kind {
	case "talk", "run", "turn.duration", "agent.launch_ack", "agent.output":
	case "llm.call":
		if len(n.Children) == 0 || slices.ContainsFunc(n.Children, func(step *api.Node) bool { return step.Kind != "message.synthetic" }) {
			t.heading(n, n.ID)
		}
	default:
		t.step(n)
	}
	for _, talk := range t.started[n.ID] {
		t.subagent(talk)
	}
	for _, child := range n.Children {
		t.node(child)
	}
}

func (t *transcript) step(n *api.Node) {
	if who := api.SpeakerOf(n.Kind); who == api.User || who == api.Agent && (t.speaker != who || t.onAnotherDay(n.At)) {
		t.heading(n, "")
	}
	switch n.Kind {
	case "message.external":
		t.input(n)
	case "message.assistant":
		t.text(terminal.Plain, "  ", n.Text, n.Bytes)
		t.note("  ", t.lacking(n))
	case "thinking":
		t.text(terminal.Dim, "  ~ ", n.Text, n.Bytes)
		t.note("  ~ ", t.lacking(n))
	case "tool", "agent.call":
		t.beforeCall(n)
		t.tool(n)
	default:
		t.aside(n)
	}
	t.dropped(n)
}

func (t *transcript) heading(n *api.Node, note string) {
	t.speaker = api.SpeakerOf(n.Kind)
	name, tone := string(t.speaker), terminal.Green
	if t.speaker == api.User {
		tone = terminal.Cyan
		if t.subagents[n.Stream] {
			name = "Task"
		}
	}
	t.line("")
	t.line(t.Paint(tone, name) + "  " + t.Paint(terminal.Dim, strings.TrimSpace(t.clock(n.At)+"  "+terminal.SafeLine(note))))
}

// clock is a time that is about to be printed. It has its date unless the last one was on the same day.
func (t *transcript) clock(at int64) string {
	switch {
	case at == 0:
		return ""
	case t.onAnotherDay(at):
		t.day = human.LocalTime(at, time.DateOnly)
		return human.LocalTime(at, time.DateTime)
	}
	return human.LocalTime(at, time.TimeOnly)
}

func (t *transcript) onAnotherDay(at int64) bool {
	return at != 0 && human.LocalTime(at, time.DateOnly) != t.day
}

// lacking says why a step's text is absent or not whole, or is "".
func (t *transcript) lacking(n *api.Node) string {
	switch note := cmp.Or(t.lacks(n.Ref), api.StateNote(n.State)); {
	case note != "" || n.Text != "":
		return note
	case n.State == "" && n.At == 0 && n.Parts == nil:
		return "its record is missing or unreadable"
	}
	return "empty"
}

// input prints a person's words, and names what came with them.
func (t *transcript) input(n *api.Node) {
	var size int64
	var others []string
	for _, p := range n.Parts {
		state := api.StateNote(p.State)
		if p.Kind == "text" {
			size += p.Bytes
		}
		if p.Kind != "text" || state != "" {
			others = append(others, fmt.Sprintf("%s, %s, %s", cmp.Or(p.Media, p.Kind, "a part"), human.Size(p.Bytes), cmp.Or(state, "not shown")))
		}
	}
	if len(n.Parts) != 1 || n.Parts[0].Kind != "media" {
		t.text(terminal.Plain, "  ", n.Text, cmp.Or(n.Bytes, size))
	}
	for _, other := range others {
		t.note("  ", other)
	}
	if others == nil {
		t.note("  ", t.lacking(n))
	}
	if n.Parts == nil && n.State == "" && n.Text != "" {
		t.note("  ", "its record has further parts, which were not read")
	}
}

// dropped names what a step's record left out, once for a record.
func (t *transcript) dropped(n *api.Node) {
	if n.Ref.Record() == t.lastRecord {
		return
	}
	t.lastRecord = n.Ref.Record()
	for _, d := range n.Dropped {
		// Every reasoning has a signature, which no person could read.
		if t.full || d.What != "reasoning signature" {
			t.note("  ", strings.TrimSuffix(fmt.Sprintf("the sender dropped %s, %s: %s", d.What, human.Size(d.Bytes), d.Why), ": "))
		}
	}
}

// aside shows a step that the runtime added, such as injected context.
func (t *transcript) aside(n *api.Node) {
	notes := []string{api.KindName(n.Kind)}
	for _, flag := range n.Flags {
		if flag == "system_prompt" || flag == "tool_schemas" {
			notes = append(notes, strings.ReplaceAll(flag, "_", " "))
		}
	}
	if note := cmp.Or(t.lacks(n.Ref), api.StateNote(n.State)); note != "" {
		notes = append(notes, note)
	}
	if t.onAnotherDay(n.At) {
		notes = append(notes, t.clock(n.At))
	}
	t.text(terminal.Dim, "  ", "["+terminal.SafeLine(strings.Join(notes, ", "))+"]", 0)
	if t.full || n.Kind != "context.injection" && n.Kind != "epoch.boundary" {
		t.preview(terminal.Dim, n.Text, n.Bytes)
	}
}

// beforeCall prints what the agent said in a call's own record, where no step shows it.
func (t *transcript) beforeCall(n *api.Node) {
	if !t.preceded[n] || t.lacks(n.Ref) != "" {
		return
	}
	var said []string
	more := n.Ref.Block > int64(len(n.Parts))
	for _, p := range n.Parts[:min(n.Ref.Block, int64(len(n.Parts)))] {
		switch {
		case p.Kind == "call":
			said, more = nil, false
		case p.Kind == "text" && api.StateNote(p.State) == "":
			said = append(said, p.Text)
		default:
			more = true
		}
	}
	t.text(terminal.Plain, "  ", strings.Join(said, "\n"), 0)
	if more {
		t.note("  ", "the call's record holds more: 'parley show' prints it, as step "+n.ID)
	}
}

func (t *transcript) tool(n *api.Node) {
	var outcome []string
	if n.Failed {
		outcome = append(outcome, "failed")
	} else if len(n.Refs) < 2 {
		outcome = append(outcome, "no result")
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
	if note := t.lacking(n); note != "" && note != "empty" {
		t.note("    ", "call: "+note)
	}
	if len(t.started[n.ID]) == 0 || n.Failed { // a subagent's talk is printed in place of its result
		t.preview(terminal.Dim, n.Result, n.ResultBytes)
	}
	note := api.StateNote(n.ResultState)
	for i := 1; i < len(n.Refs) && n.Result == ""; i++ {
		note = cmp.Or(note, t.lacks(n.Refs[i]))
	}
	if note == "" && len(n.Refs) > 1 && n.Result == "" && n.ResultState == "" {
		note = "its record is missing or unreadable"
	}
	if note != "" {
		t.note("    ", "result: "+note)
	}
	t.changeRecords(t.changes[n.ID])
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
