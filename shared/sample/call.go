package sample

import (
	"cmp"
	"time"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/writer"
)

// Turn is what the model answers in one call. The reasoning, the text and each
// tool are streamed as one record each. All carry the usage, but only the last
// has the final output count and the flag finished.
type Turn struct {
	ID        string // the message id; default: drawn from the seed
	Reasoning string
	Text      string
	Tools     []Tool
	Model     string             // default: the stream's
	Usage     sessiondata.Tokens // default: estimated from the text

	NoUsage    bool // no record has a usage
	Unfinished bool // no record is flagged finished
	// Between, if set, runs before each record but the first. A [Writer.Cut] or
	// [Writer.Commit] there splits the call over files or rounds.
	Between func()
}

// Call is a model call that was written.
type Call struct {
	Step
	Usage sessiondata.Tokens
	Tools []ToolUse
	// Request and Response are zero unless bodies are captured.
	Request, Response Body
}

// Reply adds a model call that answers with text alone.
func (s *Stream) Reply(text string) Call { return s.Call(Turn{Text: text}) }

// Use adds a model call that uses one tool, and the tool's result.
func (s *Stream) Use(tool Tool) ToolUse { return s.Call(Turn{Tools: []Tool{tool}}).Tools[0] }

// Call adds a model call and then the results of the tools that it uses.
func (s *Stream) Call(turn Turn) Call {
	w := s.w
	turn.ID = cmp.Or(turn.ID, w.token("msg_"))
	turn.Model = cmp.Or(turn.Model, s.model)
	uses := make([]*use, len(turn.Tools))
	for i, tool := range turn.Tools {
		uses[i] = w.newUse(tool)
	}
	parts := turnParts(turn, uses)
	turn.Usage = cmp.Or(turn.Usage, s.context.estimate(parts))

	call := Call{Usage: turn.Usage}
	call.Request = s.captureRequest(turn.Model)
	w.pause(900*time.Millisecond, 3*time.Second)
	n := s.fragments(turn, parts, uses)
	call.Step = Step{ID: n.ID, Talk: s.talk, Ref: n.Ref.Ref}
	call.Response = s.captureResponse(turn, parts)
	if w.opts.Bodies == JoinedBodies && call.Request.Bytes != nil {
		n.Attrs["provider_bodies"] = []object{
			{"role": "request", "ref": refAttr(call.Request.Ref)},
			{"role": "response", "ref": refAttr(call.Response.Ref)},
		}
	}
	s.context.assistant(parts)
	for _, u := range uses {
		call.Tools = append(call.Tools, s.finishUse(u))
	}
	return call
}

func turnParts(turn Turn, uses []*use) []writer.Part {
	var parts []writer.Part
	if turn.Reasoning != "" {
		parts = append(parts, writer.TextPart("reasoning", turn.Reasoning))
	}
	if turn.Text != "" || len(parts)+len(uses) == 0 {
		parts = append(parts, writer.TextPart("text", turn.Text))
	}
	for _, u := range uses {
		parts = append(parts, u.call)
	}
	return parts
}

// fragments writes a record and a step for each part, and returns the call's node.
func (s *Stream) fragments(turn Turn, parts []writer.Part, uses []*use) *writer.Node {
	w := s.w
	var call *writer.Node
	for i, p := range parts {
		if i > 0 && turn.Between != nil {
			turn.Between()
		}
		w.Wait(min(time.Duration(p.Bytes)*4*time.Millisecond, time.Minute))
		rec := fragment(turn, p, i == len(parts)-1)
		ref := s.write(rec)
		if call == nil {
			call = s.add(sessionflow.ID("call", turn.ID), writer.Node{Kind: "llm.call", Parent: s.run, Ref: ref.Whole(), Attrs: object{}})
			w.chain.totals.llmCalls++
		}
		call.Refs = append(call.Refs, ref.Whole())
		if rec.Usage != nil && rec.Flags != nil {
			call.Attrs["usage"] = "observed_replayable"
			call.Attrs["usage_at"] = refAttr(ref)
			call.Attrs["usage_from"] = "last_fragment_in_line_order"
		}
		w.chain.Put(call)

		switch p.Kind {
		case "reasoning":
			s.add(rowID("think", ref)+":0", writer.Node{Kind: "thinking", Parent: call.ID, Ref: ref.Part(0)})
		case "text":
			s.add(rowID("msg", ref)+":0", writer.Node{Kind: "message.assistant", Parent: call.ID, Ref: ref.Part(0)})
			s.lastText, s.lastTextAt = p.Text, ref
		default:
			s.startUse(uses[0], call.ID, ref)
			uses = uses[1:]
		}
	}
	return call
}

func fragment(turn Turn, p writer.Part, last bool) writer.Record {
	rec := writer.Record{Call: turn.ID, From: "agent", Model: turn.Model, Parts: []writer.Part{p}}
	usage := turn.Usage
	if last && !turn.Unfinished {
		rec.Flags = []string{"finished"}
	} else {
		usage.Out = min(usage.Out, 9) // the count that a provider streams first
	}
	if !turn.NoUsage {
		rec.Usage = &usage
	}
	return rec
}
