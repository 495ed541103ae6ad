// Package sessionflow reads, names and folds Session Flow (sf/1) files: the
// digest-chained rounds in which the Apache SkyWalking AI Sessionizer records
// a conversation's structure. It does no I/O.
package sessionflow

import (
	"cmp"

	"parley/shared/format/strictjson"
)

// Schema is the schema that a round's header names.
const Schema = "sf/1"

// A Round is a readable round. It does not alias the file it was read from.
type Round struct {
	Header Header
	// Digest is the commit digest, which differs from the file's.
	Digest string

	Nodes      []Node
	Relations  []Relation
	Unresolved []Unresolved
	// NodeBytes is about the size of all that Nodes points to.
	NodeBytes int64
}

// Header is a round's first frame. It marshals in writing order, without the
// leading "t":"header".
type Header struct {
	Schema       string `json:"schema"`
	Conversation string `json:"conversation"`
	Session      string `json:"session"`
	Round        int64  `json:"round"`
	Previous     string `json:"previous,omitempty"`
	FromSeq      int64  `json:"from_seq"`
	ThroughSeq   int64  `json:"through_seq"`
	InputDigest  string `json:"input_digest"`
	Parser       string `json:"parser"`
	Policy       string `json:"policy"`

	FromTime           string `json:"from_time,omitempty"`
	ThroughTime        string `json:"through_time,omitempty"`
	SessionFromTime    string `json:"session_from_time,omitempty"`
	SessionThroughTime string `json:"session_through_time,omitempty"`

	Title      string `json:"title,omitempty"`
	Talks      int64  `json:"talks"`
	Steps      int64  `json:"steps"`
	Streams    int64  `json:"streams"`
	Segments   int64  `json:"segments"`
	Unresolved int64  `json:"unresolved"`

	// Older rounds lack these counts: nil is unknown, not 0.
	Changes      *int64 `json:"changes,omitempty"`
	LinesAdded   *int64 `json:"lines_added,omitempty"`
	LinesRemoved *int64 `json:"lines_removed,omitempty"`
	LLMCalls     *int64 `json:"llm_calls,omitempty"`
	Subagents    *int64 `json:"subagents,omitempty"`
	BashRuns     *int64 `json:"bash_runs,omitempty"`
}

// Entity is what the three kinds of entity frame share.
type Entity struct {
	ID string
	// Tombstone makes the frame delete the entity.
	Tombstone bool
}

// A Node is a step of the conversation or a part of its structure.
type Node struct {
	Entity
	*Traits
	Parent string
	// Ref is the zero Ref when the node has none.
	Ref  Ref
	Refs Refs
}

// Traits are the fields of a node that its neighbours often repeat, and so may share.
type Traits struct {
	Kind, Stream string
	// Attrs is compact JSON without repeated keys, or nil. The provider_bodies
	// attr is taken out of it, and Attrs is nil if nothing else was there.
	Attrs strictjson.Value
	// Bodies is the provider_bodies attr. It is nil only if that is absent or null.
	Bodies []BodyRef
}

// A Relation is a typed edge between two nodes.
type Relation struct {
	Entity
	Type, From, To, Quality, Via string
	Evidence                     Refs
}

// Unresolved is a reference that the Sessionizer could not follow.
type Unresolved struct {
	Entity
	Kind, Ref, Reason, State string
}

// The roles of a provider body.
const (
	RoleRequest  = "request"
	RoleResponse = "response"
)

// BodyRef says where a model call's request or response is.
type BodyRef struct {
	Role string
	Ref  Ref
}

// A Ref points to a record of a data file, or to one part of it.
type Ref struct {
	Seq, Row, Block int64
	HasBlock        bool
}

// IsZero reports whether r is the zero Ref. Read refuses a round that has a reference to it.
func (r Ref) IsZero() bool { return r.Seq == 0 && r.Row == 0 }

// Compare orders positions: by seq, row and block, with no block first.
func (r Ref) Compare(o Ref) int {
	switch {
	case r.Seq != o.Seq:
		return cmp.Compare(r.Seq, o.Seq)
	case r.Row != o.Row:
		return cmp.Compare(r.Row, o.Row)
	case r.HasBlock == o.HasBlock:
		return cmp.Compare(r.Block, o.Block)
	case r.HasBlock:
		return 1
	}
	return -1
}

// ParseRef reads a ref, and reports whether v is absent, null or well typed.
func ParseRef(v strictjson.Value) (Ref, bool) {
	var seq, row, block strictjson.Value
	for key, field := range v.Members() {
		switch string(key) {
		case "seq":
			seq = field
		case "row":
			row = field
		case "block":
			block = field
		}
	}
	r := Ref{Seq: seq.Int(), Row: row.Int()}
	r.Block, r.HasBlock = block.AsInt()
	return r, v.Fits(strictjson.Object) && strictjson.AllFitInt(seq, row, block)
}
