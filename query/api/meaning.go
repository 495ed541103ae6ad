package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// This file says what a document's values mean, for whatever writes them for a person.

// Speaker is whose words or act a step is.
type Speaker string

// The speakers. In a subagent's talk, the User is the agent that started it.
const (
	User    Speaker = "User"
	Agent   Speaker = "Agent"
	Runtime Speaker = "Runtime"
)

// SpeakerOf goes by a step's kind alone, since some runtimes have no model calls to put steps under.
func SpeakerOf(kind string) Speaker {
	switch kind {
	case "message.external":
		return User
	case "llm.call", "message.assistant", "thinking", "tool", "agent.call", "agent.output":
		return Agent
	}
	return Runtime
}

var runtimeKinds = map[string]string{
	"context.injection":    "added context",
	"control.command":      "command",
	"control.notice":       "notice",
	"epoch.boundary":       "context reset",
	"epoch.summary":        "summary of what came before",
	"error.api":            "error from the provider",
	"history.change":       "the history sent to the model changed",
	"message.synthetic":    "notice from the runtime",
	"runtime.notification": "notification",
}

// KindName says what a step of the [Runtime] is.
func KindName(kind string) string { return cmp.Or(runtimeKinds[kind], kind, "step") }

// IsReset reports whether a step is a context reset, or the summary that follows one.
func (n *Node) IsReset() bool { return n.Kind == "epoch.boundary" || n.Kind == "epoch.summary" }

// HidesParts reports whether a step is an input whose record may hold more than the document
// shows, such as an image. Of several parts it shows only the text, and of a lone image its base64.
func (n *Node) HidesParts() bool {
	return n.Kind == "message.external" && n.Ref.Seq != 0 && n.State != "omitted" && (n.State == "" || n.Text == "" || n.Text[0] == '"')
}

var partStates = map[string]string{
	"available":   "",
	"omitted":     "withheld",
	"redacted":    "redacted",
	"too_large":   "dropped by the sender as too large",
	"truncated":   "cut short by the sender",
	"unavailable": "not recorded",
}

// StateNote says why a part in this state is not whole. It is "" for one that is.
func StateNote(state string) string {
	if note, known := partStates[state]; known {
		return note
	}
	return state
}

// PrecededCalls returns the tool calls that follow, in their record, a part that no step shows.
func (d *Document) PrecededCalls() map[*Node]bool {
	calls, shown, spoken := map[*Node]bool{}, map[Ref]bool{}, map[Ref]bool{}
	for _, root := range slices.Concat(d.Talks, d.Loose) {
		for n := range root.All() {
			switch n.Kind {
			case "tool", "agent.call":
				calls[n], shown[n.Ref] = true, true
			case "message.assistant", "thinking":
				spoken[n.Ref.Record()] = true
			}
		}
	}
	maps.DeleteFunc(calls, func(n *Node, _ bool) bool {
		return n.Ref.Block < 1 || spoken[n.Ref.Record()] || shown[Ref{n.Ref.Seq, n.Ref.Row, n.Ref.Block - 1}]
	})
	return calls
}

// Lacks returns a function that says why the document has nothing of the record at a ref.
// That gives "" if the record's file was read.
func (d *Document) Lacks() func(Ref) string {
	read := map[int64]bool{0: true} // 0 is no ref
	for _, f := range d.Files {
		read[f.Seq] = true
	}
	return func(at Ref) string {
		switch {
		case read[at.Seq]:
			return ""
		case d.Expired != nil && at.Seq <= d.Expired.Seq:
			return fmt.Sprintf("retention removed data file %d", at.Seq)
		}
		return fmt.Sprintf("data file %d is missing or unreadable", at.Seq)
	}
}

// Unlisted is how many changed files a record counts and does not name, because its sender cut it.
func (c *ChangeRecord) Unlisted() int64 { return max(0, c.Changed-int64(len(c.Files))) }

// Caveat says what a change record leaves out, or is "".
func (c *ChangeRecord) Caveat() string {
	var caveats []string
	if n := c.Unlisted(); n > 0 {
		caveats = append(caveats, "the sender cut this change record: it does not name "+english.Plural(int(n), "changed file", ""))
	}
	if c.Coverage == "partial" {
		caveats = append(caveats, "only part of the workspace was watched")
	}
	return strings.Join(caveats, "; ")
}

var diffStates = map[string]string{"binary": "binary", "too_large": "too large for a diff", "unavailable": "no diff recorded"}

// DiffNote says why a file has no diff, or is "".
func (f *ChangedFile) DiffNote() string { return diffStates[f.Diff] }

// DistinctChanges is the document's change records by step, with each file once. Where the
// runtime and the sender's plugin both saw a call, the runtime's entry is kept.
func (d *Document) DistinctChanges() map[string][]ChangeRecord {
	type file struct{ step, path string }
	byRuntime := map[file]bool{}
	for _, c := range d.Changes {
		for _, f := range c.Files {
			if c.Step != "" && c.CapturedBy == "claude-code" {
				byRuntime[file{c.Step, f.Path}] = true
			}
		}
	}
	steps := map[string][]ChangeRecord{}
	for _, c := range d.Changes {
		if c.CapturedBy != "claude-code" {
			unlisted := c.Unlisted()
			c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(f ChangedFile) bool { return byRuntime[file{c.Step, f.Path}] })
			c.Changed = unlisted + int64(len(c.Files))
		}
		steps[c.Step] = append(steps[c.Step], c)
	}
	return steps
}
