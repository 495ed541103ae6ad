// Package view builds the asz.view 1.0 document of a conversation from its
// rounds and data files, and writes it as JSON or YAML. It does no I/O, and
// damage in the files is content of the document, never an error.
//
// The work is split so that a caller can overlap it with reading: [ReadRound]
// and [ReadData] take one file each, in any order and in parallel; [Fold] says
// which data files are needed; [Build] joins the two. Everything they return
// is immutable, so it can be kept and used again when a conversation grows.
package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Revision changes whenever the same files would give other bytes.
const Revision = "1"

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
func ReadRound(src Source) *Round {
	r := &Round{stored: describe(src), size: fileOverhead}
	r.flow, r.err = sessionflow.Read(src.Body)
	if r.err = cmp.Or(src.Err, r.err); r.err != nil {
		r.size += textSize(r.err.Error())
		return r
	}
	r.size += sliceSize(r.flow.Nodes) + sliceSize(r.flow.Relations) + sliceSize(r.flow.Unresolved) +
		textSize(r.flow.Header.Title)
	var parent string
	for i := range r.flow.Nodes {
		n := &r.flow.Nodes[i]
		r.size += textSize(n.ID) + sliceSize(n.Attrs) + sliceSize(n.Refs) + sliceSize(n.Bodies)
		if n.Parent != parent { // Neighbours share one copy.
			parent = n.Parent
			r.size += textSize(parent)
		}
	}
	for i := range r.flow.Relations {
		rel := &r.flow.Relations[i]
		r.size += textSize(rel.ID, rel.From, rel.To, rel.Via) + sliceSize(rel.Evidence)
	}
	for _, u := range r.flow.Unresolved {
		r.size += textSize(u.ID, u.Ref, u.Reason)
	}
	return r
}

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
// It fails only when ctx ends.
func Fold(ctx context.Context, rounds []*Round) (*Chain, error) {
	c := &Chain{rounds: slices.Clone(rounds)}
	var fold sessionflow.Fold
	frames := 0
	for _, r := range rounds {
		if r.err == nil {
			frames += len(r.flow.Nodes)
		}
	}
	fold.Grow(frames)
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

// fileOverhead stands for a file's struct, header, name and digests.
const fileOverhead = 768

// textSize and sliceSize estimate heap bytes, with the allocator's rounding.
func textSize(texts ...string) (size int64) {
	for _, s := range texts {
		size += int64(len(s)+len(s)/16+7) &^ 7
	}
	return size
}

func sliceSize[S ~[]T, T any](s S) int64 {
	var element T
	return int64(cap(s)) * int64(unsafe.Sizeof(element))
}
