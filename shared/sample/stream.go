package sample

import (
	"fmt"
	"time"

	"parley/shared/format/sessionflow"
	"parley/shared/format/writer"
)

// Stream writes the transcript of one agent: the main one or a subagent.
type Stream struct {
	w           *Writer
	name, model string
	label       string // of a subagent

	node       *writer.Node
	records    int
	lastRecord string
	epoch      string
	talk, run  string // node ids
	prompt     string // the run's own id
	started    time.Time
	lastText   string
	lastTextAt writer.Ref

	context modelContext
}

// Step names a node and the record that it refers to.
type Step struct {
	ID   string
	Talk string // the id of the talk that holds it
	Ref  writer.Ref
}

// Input starts a talk with a person's message.
func (s *Stream) Input(text string) Step {
	w := s.w
	quiet := w.now.Sub(w.session.to) >= idle
	s.prompt = w.uuid()
	s.started = w.now
	ref := s.write(writer.Record{
		Run: s.prompt, From: "external", Trigger: "external", Flags: []string{"external_input"},
		Parts: []writer.Part{writer.TextPart("text", text)},
	})
	if w.segment == "" || quiet {
		w.segment = fmt.Sprintf("segment/at_%d_%d", ref.Seq, ref.Row)
		w.chain.add(w.segment, writer.Node{Kind: "segment", Parent: w.sessionID(), Ref: ref.Whole()})
	}
	s.talk = sessionflow.ID("talk", s.name, s.prompt)
	if s != w.Stream {
		s.talk = sessionflow.ID("talk", s.name)
	}
	s.run = "run/" + sessionflow.Embed(s.talk) + "/" + s.prompt
	s.add(s.talk, writer.Node{Kind: "talk", Parent: s.epoch, Ref: ref.Whole()})
	s.add(s.run, writer.Node{Kind: "run", Parent: s.talk, Ref: ref.Whole()})
	w.chain.relate("in_segment", s.talk, w.segment, "activity window", ref)
	s.context.user(text)
	return s.step("input", "message.external", ref)
}

// Inject adds text that the runtime gave the model, with any further flags.
func (s *Stream) Inject(text string, flags ...string) Step {
	s.context.user(text)
	return s.inject(writer.TextPart("text", text), flags...)
}

// Instructions adds two injections: the system prompt, flagged system_prompt,
// and the tools' definitions, flagged tool_schemas.
func (s *Stream) Instructions() {
	s.inject(writer.DataPart("data", writer.MustJSON(object{"type": "prompt_snapshot", "systemPrompt": []string{s.w.opts.SystemPrompt}})), "system_prompt")
	s.inject(writer.DataPart("data", writer.MustJSON(object{"type": "prompt_snapshot", "tools": toolDefinitions()})), "tool_schemas")
}

func (s *Stream) inject(p writer.Part, flags ...string) Step {
	ref := s.write(writer.Record{From: "runtime", Flags: append([]string{"injected"}, flags...), Parts: []writer.Part{p}})
	return s.step("inject", "context.injection", ref)
}

// Raw adds a step of the given node kind for a record given as text, so that a script
// can hold what an encoder would not write. The record is a non-empty JSON object. Its
// ord, off, sha and bytes are added, and nothing else is checked or changed.
func (s *Stream) Raw(kind, record string) Step {
	ref := s.w.appendRecord("transcript", s.name, []byte(record), nil)
	s.count(ref)
	return s.step("raw", kind, ref)
}

// EndTalk adds the runtime's measure of how long the talk took.
func (s *Stream) EndTalk() {
	took := object{"type": "system", "subtype": "turn_duration", "durationMs": s.w.now.Sub(s.started).Milliseconds()}
	ref := s.write(writer.Record{From: "runtime", Flags: []string{"turn_duration"}, Parts: []writer.Part{writer.DataPart("data", writer.MustJSON(took))}})
	s.add(rowID("turn", ref), writer.Node{Kind: "turn.duration", Parent: s.run, Ref: ref.Whole(), Attrs: object{"measured_by": "runtime"}})
}

// Compact replaces the model's context with a summary and starts a new epoch.
// Call it between talks.
func (s *Stream) Compact(summary string) {
	before := s.epoch
	boundary := s.write(writer.Record{
		Continues: s.lastRecord, From: "runtime", Flags: []string{"context_reset"},
		Parts: []writer.Part{writer.DataPart("data", writer.MustJSON(object{"type": "system", "subtype": "compact_boundary"}))},
	})
	s.epoch = sessionflow.ID("epoch", s.name, s.lastRecord)
	s.add(s.epoch, writer.Node{Kind: "epoch", Parent: s.node.ID, Ref: boundary.Whole(), Attrs: object{"reset": "observed_replayable"}})
	s.add(rowID("boundary", boundary), writer.Node{Kind: "epoch.boundary", Parent: s.epoch, Ref: boundary.Whole()})
	s.w.chain.relate("follows", s.epoch, before, "explicit context reset", boundary)

	ref := s.write(writer.Record{From: "external", Flags: []string{"reset_summary"}, Parts: []writer.Part{writer.TextPart("text", summary)}})
	s.add(rowID("summary", ref), writer.Node{Kind: "epoch.summary", Parent: s.epoch, Ref: ref.Whole()})
	s.w.chain.relate("summarizes", rowID("summary", ref), rowID("boundary", boundary), "parent record", ref)
	s.context.reset()
	s.context.user(summary)
}

// write appends a record to the transcript at the clock's time.
func (s *Stream) write(r writer.Record) writer.Ref {
	r.ID = s.w.uuid()
	r.Parent = s.lastRecord
	s.lastRecord = r.ID
	ref := s.w.appendTimed("transcript", s.name, r)
	s.count(ref)
	return ref
}

// count revises the stream's node for one more record.
func (s *Stream) count(ref writer.Ref) {
	if s.node == nil {
		attrs := object{"role": "main"}
		if s != s.w.Stream {
			attrs = object{"role": "child", "label": s.label}
		}
		s.node = s.add(sessionflow.ID("stream", s.name), writer.Node{Kind: "stream", Parent: s.w.sessionID(), Ref: ref.Whole(), Attrs: attrs})
		s.epoch = sessionflow.ID("epoch", s.name, "0")
		s.add(s.epoch, writer.Node{Kind: "epoch", Parent: s.node.ID, Ref: ref.Whole(), Attrs: object{"reset": "none"}})
		s.run = s.epoch // steps before the first input belong to no talk
	}
	s.records++
	s.node.Attrs["records"] = s.records
	s.w.chain.Put(s.node)
}

func (s *Stream) add(id string, n writer.Node) *writer.Node {
	n.Stream = s.name
	return s.w.chain.add(id, n)
}

func (s *Stream) step(prefix, kind string, ref writer.Ref) Step {
	n := s.add(rowID(prefix, ref), writer.Node{Kind: kind, Parent: s.run, Ref: ref.Whole()})
	return Step{ID: n.ID, Talk: s.talk, Ref: ref}
}

func rowID(prefix string, ref writer.Ref) string {
	return fmt.Sprintf("%s/%d/%d", prefix, ref.Seq, ref.Row)
}
