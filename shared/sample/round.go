package sample

import (
	"parley/shared/format/sessionflow"
	"parley/shared/format/writer"
)

// totals are the counts of the fold so far.
type totals struct {
	talks, steps, streams, segments   int64
	changes, linesAdded, linesRemoved int64
	llmCalls, subagents, bashRuns     int64
}

// refAttr is a ref as it is spelled inside attrs, where keys are sorted.
func refAttr(r writer.Ref) object { return object{"seq": r.Seq, "row": r.Row} }

// chain writes the rounds, and keeps the counts that their headers state.
type chain struct {
	writer.Chain
	totals totals
	// waiting has the tool-use ids with no result yet. One is true once a round has
	// listed it as unresolved.
	waiting map[string]bool
}

// add records a new node.
func (c *chain) add(id string, n writer.Node) *writer.Node {
	n.ID = id
	switch n.Kind {
	case "session", "epoch", "run":
	case "segment":
		c.totals.segments++
	case "stream":
		c.totals.streams++
	case "talk":
		c.totals.talks++
	default:
		c.totals.steps++
	}
	c.Put(&n)
	return &n
}

func (c *chain) relate(typ, from, to, via string, evidence writer.Ref) {
	c.Put(&writer.Relation{
		ID:   "rel/" + typ + "/" + sessionflow.Embed(from) + "/" + sessionflow.Embed(to),
		Type: typ, From: from, To: to, Quality: "exact_unique", Via: via, Evidence: []writer.Ref{evidence},
	})
}

func (c *chain) await(tool string) {
	if c.waiting == nil {
		c.waiting = map[string]bool{}
	}
	c.waiting[tool] = false
}

func (c *chain) resolve(tool string) {
	if c.waiting[tool] {
		c.putUnresolved(tool, "resolved")
	}
	delete(c.waiting, tool)
}

func (c *chain) putUnresolved(tool, state string) {
	c.Put(&writer.Unresolved{
		ID:   sessionflow.ID("unres", "tool_result", tool),
		Kind: "tool_result", Ref: tool, Reason: "the call has no result yet", State: state,
	})
}

// Commit closes the open data files and writes a round over them. With nothing
// new, the round's window is empty.
func (w *Writer) Commit() Round {
	c := &w.chain
	n := c.totals
	w.putSession()
	for tool, reported := range c.waiting {
		if !reported {
			c.waiting[tool] = true
			c.putUnresolved(tool, "open")
		}
	}

	window := w.files.times
	data := w.closeWindow()
	bodies := make([][]byte, len(data))
	for i, f := range data {
		bodies[i] = f.Body
	}
	header := sessionflow.Header{
		Conversation: w.opts.ID, Session: w.opts.Session, Parser: "v1", Policy: "v1+idle=" + idle.String(),
		FromTime: stamp(window.from), ThroughTime: stamp(window.to),
		SessionFromTime: stamp(w.session.from), SessionThroughTime: stamp(w.session.to),
		Title: w.opts.Title, Unresolved: int64(len(c.waiting)),
		Talks: n.talks, Steps: n.steps, Streams: n.streams, Segments: n.segments,
		Changes: &n.changes, LinesAdded: &n.linesAdded, LinesRemoved: &n.linesRemoved,
		LLMCalls: &n.llmCalls, Subagents: &n.subagents, BashRuns: &n.bashRuns,
	}
	name, body := c.Commit(header, bodies)
	round := Round{Data: data, File: File{Name: name, Body: body}}
	w.rounds = append(w.rounds, round)
	return round
}

func (w *Writer) sessionID() string { return sessionflow.ID("session", w.opts.Session) }

func (w *Writer) putSession() {
	attrs := object{}
	if !w.session.from.IsZero() {
		attrs["from_time"], attrs["through_time"] = stamp(w.session.from), stamp(w.session.to)
	}
	if w.opts.Title != "" {
		attrs["title"] = w.opts.Title
	}
	if w.opts.Bodies == JoinedBodies && w.capture.landed > 0 {
		attrs["provider_bodies_landed"] = w.capture.landed
	}
	w.chain.add(w.sessionID(), writer.Node{Kind: "session", Attrs: attrs})
}
