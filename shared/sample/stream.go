package sample

import (
	"fmt"
	"time"

	"parley/shared/format/sessionflow"
)

// Stream writes the transcript of one agent: the main one or a subagent.
type Stream struct {
	w           *Writer
	name, model string
	label       string // of a subagent

	node       *node
	records    int
	lastRecord string
	epoch      string
	talk, run  string // node ids
	prompt     string // the run's own id
	started    time.Time
	lastText   string
	lastTextAt Ref

	context modelContext
}

// Step names a node and the record it stands on.
type Step struct {
	ID   string
	Talk string // the id of the talk that holds it
	Ref  Ref
}

// Input starts a talk with a person's message.
func (s *Stream) Input(text string) Step {
	w := s.w
	quiet := w.now.Sub(w.session.to) >= idle
	s.prompt, s.started = w.uuid(), w.now
	ref := s.write(record{
		Run: s.prompt, From: "external", Trigger: "external", Flags: []string{"external_input"},
		Parts: []part{textPart("text", text)},
	})
	if w.segment == "" || quiet {
		w.segment = fmt.Sprintf("segment/at_%d_%d", ref.Seq, ref.Row)
		w.chain.add(w.segment, node{Kind: "segment", Parent: w.sessionID(), Ref: ref.whole()})
	}
	s.talk = sessionflow.ID("talk", s.name, s.prompt)
	if s != w.Stream {
		s.talk = sessionflow.ID("talk", s.name)
	}
	s.run = "run/" + sessionflow.Embed(s.talk) + "/" + s.prompt
	s.add(s.talk, node{Kind: "talk", Parent: s.epoch, Ref: ref.whole()})
	s.add(s.run, node{Kind: "run", Parent: s.talk, Ref: ref.whole()})
	w.chain.relate("in_segment", s.talk, w.segment, "activity window", ref)
	s.context.user(text)
	return s.step("input", "message.external", ref)
}

// Inject adds text that the runtime gave the model, with any further flags.
func (s *Stream) Inject(text string, flags ...string) Step {
	s.context.user(text)
	return s.inject(textPart("text", text), flags...)
}

// Instructions adds two injections: the system prompt, flagged system_prompt,
// and the tools' definitions, flagged tool_schemas.
func (s *Stream) Instructions() {
	s.inject(dataPart("data", encode(object{"type": "prompt_snapshot", "systemPrompt": []string{s.w.opts.SystemPrompt}})), "system_prompt")
	s.inject(dataPart("data", encode(object{"type": "prompt_snapshot", "tools": toolDefinitions()})), "tool_schemas")
}

func (s *Stream) inject(p part, flags ...string) Step {
	ref := s.write(record{From: "runtime", Flags: append([]string{"injected"}, flags...), Parts: []part{p}})
	return s.step("inject", "context.injection", ref)
}

// Raw adds a step of the given node kind on a record spelled by hand, for text
// that an encoder would not write. The record is a non-empty JSON object; its
// ord, off, sha and bytes are added, and nothing else is checked or changed.
func (s *Stream) Raw(kind, record string) Step {
	ref := s.w.land("transcript", s.name, []byte(record), nil)
	s.count(ref)
	return s.step("raw", kind, ref)
}

// EndTalk adds the runtime's measure of how long the talk took.
func (s *Stream) EndTalk() {
	took := object{"type": "system", "subtype": "turn_duration", "durationMs": s.w.now.Sub(s.started).Milliseconds()}
	ref := s.write(record{From: "runtime", Flags: []string{"turn_duration"}, Parts: []part{dataPart("data", encode(took))}})
	s.add(rowID("turn", ref), node{Kind: "turn.duration", Parent: s.run, Ref: ref.whole(), Attrs: object{"measured_by": "runtime"}})
}

// Compact replaces the model's context with a summary and starts a new epoch.
// Call it between talks.
func (s *Stream) Compact(summary string) {
	before := s.epoch
	boundary := s.write(record{
		Continues: s.lastRecord, From: "runtime", Flags: []string{"context_reset"},
		Parts: []part{dataPart("data", encode(object{"type": "system", "subtype": "compact_boundary"}))},
	})
	s.epoch = sessionflow.ID("epoch", s.name, s.lastRecord)
	s.add(s.epoch, node{Kind: "epoch", Parent: s.node.ID, Ref: boundary.whole(), Attrs: object{"reset": "observed_replayable"}})
	s.add(rowID("boundary", boundary), node{Kind: "epoch.boundary", Parent: s.epoch, Ref: boundary.whole()})
	s.w.chain.relate("follows", s.epoch, before, "explicit context reset", boundary)

	ref := s.write(record{From: "external", Flags: []string{"reset_summary"}, Parts: []part{textPart("text", summary)}})
	s.add(rowID("summary", ref), node{Kind: "epoch.summary", Parent: s.epoch, Ref: ref.whole()})
	s.w.chain.relate("summarizes", rowID("summary", ref), rowID("boundary", boundary), "parent record", ref)
	s.context.reset()
	s.context.user(summary)
}

// write appends a record to the transcript at the clock's time.
func (s *Stream) write(r record) Ref {
	r.ID, r.Parent = s.w.uuid(), s.lastRecord
	s.lastRecord = r.ID
	ref := s.w.timed("transcript", s.name, r)
	s.count(ref)
	return ref
}

// count revises the stream's node for one more record.
func (s *Stream) count(ref Ref) {
	if s.node == nil {
		attrs := object{"role": "main"}
		if s != s.w.Stream {
			attrs = object{"role": "child", "label": s.label}
		}
		s.node = s.add(sessionflow.ID("stream", s.name), node{Kind: "stream", Parent: s.w.sessionID(), Ref: ref.whole(), Attrs: attrs})
		s.epoch = sessionflow.ID("epoch", s.name, "0")
		s.add(s.epoch, node{Kind: "epoch", Parent: s.node.ID, Ref: ref.whole(), Attrs: object{"reset": "none"}})
		s.run = s.epoch // steps before the first input stand outside any talk
	}
	s.records++
	s.node.Attrs["records"] = s.records
	s.w.chain.put(s.node)
}

func (s *Stream) add(id string, n node) *node {
	n.Stream = s.name
	return s.w.chain.add(id, n)
}

func (s *Stream) step(prefix, kind string, ref Ref) Step {
	n := s.add(rowID(prefix, ref), node{Kind: kind, Parent: s.run, Ref: ref.whole()})
	return Step{ID: n.ID, Talk: s.talk, Ref: ref}
}

func rowID(prefix string, ref Ref) string {
	return fmt.Sprintf("%s/%d/%d", prefix, ref.Seq, ref.Row)
}
