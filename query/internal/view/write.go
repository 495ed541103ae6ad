package view

import (
	"context"
	"io"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Write streams the whole document, whose files must all come from ReadData. It stops
// when ctx ends or a write fails.
func (d *Document) Write(ctx context.Context, out io.Writer, f Format) error {
	return d.write(ctx, out, f, func(w *writer) {
		w.str("format", "asz.view")
		w.str("version", "1.0")
		w.identity()
		w.str("parser", d.chain.parser)
		w.str("policy", d.chain.policy)
		w.object("summary", w.summary)
		objects(w, "rounds", d.rounds, w.round)
		w.files()
		objects(w, "streams", d.streams, w.stream)
		objects(w, "segments", d.segments, w.segment)
		w.talks()
		list(w, "loose", d.loose, w.wholeTree)
		objects(w, "relations", d.relations, w.relation)
		objects(w, "unresolved", d.unresolved, w.unresolved)
		objects(w, "workspace_changes", d.changes, w.entry)
		objects(w, "tool_executions", d.executions, w.entry)
	})
}

func (w *writer) identity() {
	c := w.doc.chain
	w.str("conversation", c.conversation)
	list(w, "sessions", []string{c.session}, w.text)
	var (
		number int64
		digest string
	)
	if c.head != nil {
		number, digest = c.head.number, c.head.flow.Digest
	}
	w.object("head", func() {
		w.num("round", number)
		w.str("digest", digest)
	})
}

func (w *writer) summary() {
	d := w.doc
	w.str("title", d.title)
	w.str("state", d.state)
	list(w, "problems", d.problems, w.text)
	w.count("talks", len(d.talks))
	w.count("steps", d.steps)
	w.count("streams", len(d.streams))
	w.count("segments", len(d.segments))
	w.count("rounds", len(d.rounds))
	w.count("unresolved", d.open)
	w.count("changes", len(d.changes))
	w.num("provider_bodies", d.landed)
	w.count("captured_prompts", d.prompts)
	w.num("from", millis(d.sessionAttr("from_time").Text()))
	w.num("to", millis(d.sessionAttr("through_time").Text()))
	w.counts("kinds", d.kinds)
	w.counts("relation_types", d.relationTypes)
	w.counts("quality", d.quality)
	w.counts("withheld", d.withheld)
}

func millis(time string) int64 { return sessiondata.ParseTime(time).Millis() }

func (w *writer) round(r listedRound) {
	h := &r.flow.Header
	w.num("round", r.number)
	w.str("digest", r.flow.Digest)
	w.strOrNull("previous", h.Previous)
	w.num("from_seq", h.FromSeq)
	w.num("through_seq", h.ThroughSeq)
	w.str("input_digest", h.InputDigest)
	w.roundTimes(h)
	w.bool("verified", r.verified)
}

func (w *writer) roundTimes(h *sessionflow.Header) {
	w.numOrNull("from_time", millis(h.FromTime), h.FromTime != "")
	w.numOrNull("through_time", millis(h.ThroughTime), h.ThroughTime != "")
}

func (w *writer) files() {
	w.key("files")
	w.open('[')
	for i := 0; i < len(w.doc.files) && w.more(); i++ {
		w.dataFile(w.doc.files[i])
	}
	for i := 0; i < len(w.doc.rounds) && w.more(); i++ {
		w.roundFile(w.doc.rounds[i].Round)
	}
	w.close(']')
}

func (w *writer) dataFile(f *Data) {
	w.open('{')
	w.str("file", f.name)
	w.str("format", "sd")
	w.str("kind", f.header.Kind)
	w.num("seq", f.header.Seq)
	w.null("round")
	w.strOrNull("stream", f.header.Stream)
	w.strOrNull("run", f.header.Batch)
	w.stored(&f.stored)
	w.numOrNull("from_time", f.span.from, f.span.from != 0)
	w.numOrNull("through_time", f.span.to, f.span.to != 0)
	w.close('}')
}

func (w *writer) roundFile(r *Round) {
	w.open('{')
	w.str("file", r.flow.Name())
	w.str("format", "sf")
	w.str("kind", "round")
	w.null("seq")
	w.num("round", r.number)
	w.null("stream")
	w.null("run")
	w.stored(&r.stored)
	w.roundTimes(&r.flow.Header)
	w.close('}')
}

func (w *writer) stored(s *stored) {
	w.count("lines", s.lines)
	w.count("bytes", s.bytes)
	w.str("digest", s.digest)
}

func (w *writer) stream(s stream) {
	var parent string
	if len(s.origins) > 0 {
		parent = s.origins[len(s.origins)-1].step.Stream
	}
	w.str("id", s.ID)
	w.str("name", s.Stream)
	w.str("role", s.role)
	w.str("label", s.label)
	w.str("parent", parent)
	w.num("records", s.records)
	w.count("steps", s.work.steps)
	w.str("talk", s.work.firstTalk)
	w.str("named_by", s.namedBy)
	objects(w, "opened_by", s.origins, func(o origin) {
		w.str("step", o.step.ID)
		w.str("stream", o.step.Stream)
		w.str("talk", o.talk())
		w.str("quality", o.relation.Quality)
	})
}

func (w *writer) segment(s segment) {
	w.str("id", s.id)
	w.count("talks", s.talks)
	w.num("from", s.span.from)
	w.num("to", s.span.to)
}

func (w *writer) relation(r *relation) {
	w.str("id", r.ID)
	w.str("type", r.Type)
	w.str("from", r.From)
	w.str("to", r.To)
	w.str("quality", r.Quality)
	w.strIfAny("via", r.Via)
	w.refsIfAny("evidence", r.Evidence)
}

func (w *writer) unresolved(u *sessionflow.Unresolved) {
	w.str("id", u.ID)
	w.str("kind", u.Kind)
	w.str("ref", u.Ref)
	w.str("reason", u.Reason)
	w.str("state", u.State)
}

func (w *writer) entry(e *entry) {
	var step string
	if e.step != nil {
		step = e.step.ID
	}
	w.str("step", step)
	w.key("ref")
	w.ref(e.ref)
	if e.JSON != nil {
		w.members(e.JSON)
	} else {
		w.members(w.reread[e.ref.Seq].observationAt(e.ref).JSON)
	}
}
