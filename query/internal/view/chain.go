// Package view builds the asz.view 1.0 document of a conversation from its
// rounds and data files, and writes it as JSON or YAML. It does no I/O, and
// damage in the files is content of the document, never an error.
//
// The work of a [Builder] is split so that a caller can overlap it with reading:
// ReadRound and ReadData take one file each, in any order and in parallel; Fold
// says which data files are needed; Build joins the two. Everything they return
// is immutable, so it can be kept and used again when a conversation grows.
//
// With ReadStructure in place of ReadData, a document keeps little text. It is
// then written a [Page] at a time, each from a second reading of a few files.
package view

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Revision changes whenever the same files would give other bytes.
const Revision = "2"

// Source is a stored file.
type Source struct {
	// Owner and Number are the keys it is stored under: a conversation and a
	// round number, or a session and a seq.
	Owner  string
	Number int64
	// Digest is the file digest, which the caller has checked.
	Digest string
	// Body is not retained.
	Body []byte
	// Err, if not nil, is why there is no body to read.
	Err error
}

// stored is what the document lists of any file.
type stored struct {
	number       int64
	digest       string
	lines, bytes int
	corrupt      bool
}

// Corrupt reports whether the file was read without its body, and so may read otherwise next time.
func (s *stored) Corrupt() bool { return s.corrupt }

func describe(src Source) stored {
	return stored{number: src.Number, digest: src.Digest, lines: sessiondata.Lines(src.Body), bytes: len(src.Body), corrupt: src.Err != nil}
}

// A Round is a round that was read, or the reason why it is unreadable.
type Round struct {
	stored
	flow *sessionflow.Round
	err  error
	size int64
}

// ReadRound reads one round.
func (b *Builder) ReadRound(src Source) *Round {
	r := &Round{stored: describe(src), size: fileOverhead}
	// A frame takes a struct and a slot in a map, and is decoded in a buffer.
	const perFrame, shortestFrame = 400, len(`{"t":"node","id":"a","revision":1}`)
	defer b.work(int64(perFrame*min(r.lines, r.bytes/shortestFrame) + 4*r.bytes))()
	attrs := attrsTreeSize(src.Body)
	b.Count(attrs)
	defer func() { b.Count(r.size - attrs) }()
	if r.err = cmp.Or(src.Err, b.Err()); r.err == nil {
		r.flow, r.err = b.readFlow(src.Body)
	}
	if r.err != nil {
		r.size += textSize(r.err.Error())
		return r
	}
	h := &r.flow.Header
	r.size += r.flow.NodeBytes + sliceSize(r.flow.Nodes) + sliceSize(r.flow.Relations) + sliceSize(r.flow.Unresolved) +
		textSize(h.Title, h.Conversation, h.Session, h.Parser, h.Policy)
	for i := range r.flow.Relations {
		rel := &r.flow.Relations[i]
		r.size += textSize(rel.ID, rel.From, rel.To, rel.Via, rel.Type, rel.Quality) + int64(rel.Evidence.Size())
	}
	for _, u := range r.flow.Unresolved {
		r.size += textSize(u.ID, u.Ref, u.Reason, u.Kind)
	}
	return r
}

// readFlow checks a round as it is stored, and takes its words from its masked form.
func (b *Builder) readFlow(stored []byte) (*sessionflow.Round, error) {
	flow, err := sessionflow.Read(stored)
	if err != nil {
		return nil, errors.New(b.Mask.MaskText(err.Error()))
	}
	masked := b.Mask.MaskJSON(stored)
	if bytes.Equal(masked, stored) {
		return flow, nil
	}
	shown, err := sessionflow.ReadRewritten(masked)
	if err != nil {
		return nil, fmt.Errorf("with its secrets masked: %w", err)
	}
	// A wide pattern may match a digest, which the chain needs as it is.
	shown.Digest, shown.Header.Previous, shown.Header.InputDigest = flow.Digest, flow.Header.Previous, flow.Header.InputDigest
	return shown, nil
}

// attrsTreeSize is about the most memory that parsing the attrs of a round's long lines
// takes, which may be a hundred times their size.
func attrsTreeSize(round []byte) int64 {
	const long, perValue = 4 << 10, 260
	values := 0
	for line := range bytes.Lines(round) {
		if len(line) > long {
			values = max(values, bytes.Count(line, []byte(","))+bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")))
		}
	}
	return perValue * int64(min(values, sessionflow.MaxAttrValues))
}

// Readable reports whether the round could be read.
func (r *Round) Readable() bool { return r.err == nil }

// Size estimates the heap bytes that the round retains.
func (r *Round) Size() int64 { return r.size }

// A Chain is a conversation's rounds, folded.
type Chain struct {
	rounds     []*Round
	problems   []string
	throughSeq int64

	conversation, session, parser, policy string
	head                                  *Round // nil if nothing folded

	nodes      []*sessionflow.Node
	places     map[string]int // in nodes, by id
	relations  []*sessionflow.Relation
	unresolved []*sessionflow.Unresolved
}

// Fold folds the first stored copy of each round, given in ascending number.
// It fails only when ctx ends or memory runs out.
func (b *Builder) Fold(ctx context.Context, rounds []*Round) (*Chain, error) {
	c := &Chain{rounds: slices.Clone(rounds)}
	var fold sessionflow.Fold
	nodes, frames := 0, 0
	for _, r := range rounds {
		if r.err == nil {
			nodes += len(r.flow.Nodes)
			frames += len(r.flow.Nodes) + len(r.flow.Relations) + len(r.flow.Unresolved)
		}
	}
	const perFrame = 72 // a slot in a map and one in a list
	if !b.Count(perFrame * int64(frames)) {
		return nil, b.Err()
	}
	fold.Grow(nodes)
	for _, r := range rounds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if r.err != nil {
			c.problems = append(c.problems, fmt.Sprintf("round %d does not read: %v", r.number, r.err))
			continue
		}
		c.throughSeq = max(c.throughSeq, r.flow.Header.ThroughSeq)
		if err := fold.Apply(r.number, r.flow); err != nil {
			c.problems = append(c.problems, fmt.Sprintf("round %d does not fold: %v", r.number, err))
			continue
		}
		c.head = r
	}
	c.conversation, c.session, c.parser, c.policy = fold.Conversation, fold.Session, fold.Parser, fold.Policy
	c.nodes, c.places = fold.Nodes()
	c.relations, c.unresolved = fold.Relations(), fold.Unresolved()
	return c, nil
}

// Session returns the session whose data files the document needs, or "" if
// no round folded.
func (c *Chain) Session() string { return c.session }

// ThroughSeq returns the highest seq that the document needs.
func (c *Chain) ThroughSeq() int64 { return c.throughSeq }
