package sample

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"parley/shared/format/sessionflow"
)

type roundHeader struct {
	T string `json:"t"`
	sessionflow.Header
}

// totals are the counts of the fold so far.
type totals struct {
	talks, steps, streams, segments   int64
	changes, linesAdded, linesRemoved int64
	llmCalls, subagents, bashRuns     int64
}

// entity is how every frame between the header and the commit begins.
type entity struct {
	T        string `json:"t"`
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
}

func (e *entity) base() *entity { return e }

type frame interface{ base() *entity }

type blockRef struct {
	Ref
	Block *int `json:"block,omitempty"`
}

func (r Ref) whole() blockRef { return blockRef{Ref: r} }
func (r Ref) first() blockRef { return blockRef{Ref: r, Block: new(int)} }

// attr is the ref as it is spelled inside attrs, where keys are sorted.
func (r Ref) attr() object { return object{"seq": r.Seq, "row": r.Row} }

type node struct {
	entity
	Kind   string     `json:"kind"`
	Parent string     `json:"parent,omitempty"`
	Stream string     `json:"stream,omitempty"`
	Ref    blockRef   `json:"ref,omitzero"`
	Refs   []blockRef `json:"refs,omitempty"`
	Attrs  object     `json:"attrs,omitempty"`
}

type relation struct {
	entity
	Type     string `json:"type"`
	From     string `json:"from"`
	To       string `json:"to"`
	Quality  string `json:"quality"`
	Via      string `json:"via"`
	Evidence []Ref  `json:"evidence"`
}

type unresolved struct {
	entity
	Kind   string `json:"kind"`
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
	State  string `json:"state"`
}

// chain is the head of the rounds written, and what changed since.
type chain struct {
	digest, inputDigest string
	throughSeq          int64
	totals              totals
	changed             map[string]frame
	waiting             map[string]bool // tool-use ids with no result yet; true once a round said so
}

// put makes the next round carry the frame as it is by then.
func (c *chain) put(f frame) {
	if c.changed == nil {
		c.changed = map[string]frame{}
	}
	c.changed[f.base().T+" "+f.base().ID] = f
}

// add records a new node.
func (c *chain) add(id string, n node) *node {
	n.entity = entity{T: "node", ID: id}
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
	c.put(&n)
	return &n
}

func (c *chain) relate(typ, from, to, via string, evidence Ref) {
	c.put(&relation{
		entity: entity{T: "relation", ID: "rel/" + typ + "/" + sessionflow.Embed(from) + "/" + sessionflow.Embed(to)},
		Type:   typ, From: from, To: to, Quality: "exact_unique", Via: via, Evidence: []Ref{evidence},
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
	c.put(&unresolved{
		entity: entity{T: "unresolved", ID: sessionflow.ID("unres", "tool_result", tool)},
		Kind:   "tool_result", Ref: tool, Reason: "the call has no result yet", State: state,
	})
}

// Commit closes the open data files and writes a round over them. With nothing
// new, the round's window is empty.
func (w *Writer) Commit() Round {
	c, n := &w.chain, w.chain.totals
	w.putSession()
	for tool, reported := range c.waiting {
		if !reported {
			c.waiting[tool] = true
			c.putUnresolved(tool, "open")
		}
	}

	window := w.files.times
	data := w.closeWindow()
	digests := make([]string, len(data))
	for i, f := range data {
		digests[i] = digest(f.Body)
	}
	header := sessionflow.Header{
		Schema: sessionflow.Schema, Conversation: w.opts.ID, Session: w.opts.Session,
		Round: int64(len(w.rounds) + 1), Previous: c.digest, FromSeq: c.throughSeq + 1, ThroughSeq: w.files.seq,
		InputDigest: sessionflow.InputDigest(c.inputDigest, digests), Parser: "v1", Policy: "v1+idle=" + idle.String(),
		FromTime: stamp(window.from), ThroughTime: stamp(window.to),
		SessionFromTime: stamp(w.session.from), SessionThroughTime: stamp(w.session.to),
		Title: w.opts.Title, Unresolved: int64(len(c.waiting)),
		Talks: n.talks, Steps: n.steps, Streams: n.streams, Segments: n.segments,
		Changes: &n.changes, LinesAdded: &n.linesAdded, LinesRemoved: &n.linesRemoved,
		LLMCalls: &n.llmCalls, Subagents: &n.subagents, BashRuns: &n.bashRuns,
	}
	body := c.write(header)
	round := Round{Data: data, File: File{Name: sessionflow.Path(w.opts.ID, header.Round, c.digest), Body: body}}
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
	w.chain.add(w.sessionID(), node{Kind: "session", Attrs: attrs})
}

// write returns the round that carries what changed, and makes it the head.
func (c *chain) write(header sessionflow.Header) []byte {
	var body bytes.Buffer
	fmt.Fprintf(&body, "%s\n", encode(roundHeader{"header", header}))
	counts := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(c.changed)) { // nodes, relations, unresolved; each by id
		f := c.changed[key]
		f.base().Revision = header.Round
		counts[f.base().T]++
		fmt.Fprintf(&body, "%s\n", encode(f))
	}
	c.changed = nil
	c.digest, c.inputDigest, c.throughSeq = sessionflow.CommitDigest(body.Bytes()), header.InputDigest, header.ThroughSeq
	fmt.Fprintf(&body, `{"t":"commit","digest":"%s","counts":{"nodes":%d,"relations":%d,"unresolved":%d}}`+"\n",
		c.digest, counts["node"], counts["relation"], counts["unresolved"])
	return slices.Clone(body.Bytes())
}
