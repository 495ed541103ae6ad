package api

import "iter"

// Document is the part of an asz.view document that the client reads.
type Document struct {
	Conversation string
	Summary      Summary
	// Files are those that could be read. A round's Seq is 0.
	Files        []struct{ Seq int64 }
	Streams      []Stream
	Talks, Loose []*Node
	Changes      []ChangeRecord `json:"workspace_changes"`
	// Expired is no part of the format. [Client.View] asks for it if the document is not verified.
	Expired *Expired `json:"-"`
}

// Summary is a document's counts and the outcome of its verification.
type Summary struct {
	Title, State                     string
	Problems                         []string
	Talks, Steps, Rounds, Unresolved int64
	From, To                         int64
}

// Stream is one agent of a conversation.
type Stream struct {
	Name, Role, Label string
	OpenedBy          []struct{ Step string } `json:"opened_by"`
}

// Node is a talk, a run or a step. Its Text and Result may be clipped, and
// Bytes and ResultBytes are their true sizes.
type Node struct {
	ID, Kind, Stream string
	At, From, Steps  int64
	// Ref is its record. A tool's Refs are that and then its results.
	Ref  Ref
	Refs []Ref

	Text, State string
	Bytes       int64
	Flags       []string
	Usage       Tokens
	Dropped     []Dropped

	Name, Result string
	Failed       bool
	ResultState  string `json:"result_state"`
	ResultBytes  int64  `json:"result_bytes"`
	ResultMillis int64  `json:"request_to_result_ms"`

	Bodies   []Body `json:"provider_bodies"`
	Children []*Node
	// Parts is no part of the format. See [Client.ReadParts].
	Parts []Part `json:"-"`
}

// All yields the node and its descendants, each before its children.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Dropped is content that a sender left out of a record on purpose.
type Dropped struct {
	What, Why string
	Bytes     int64
}

// Part is a part of a record, without its data.
type Part struct {
	Kind               string `json:"k"`
	Text, Media, State string
	Bytes              int64
}

// Tokens is a model call's usage.
type Tokens struct {
	In, Out    int64
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Body says where a call's request or response is.
type Body struct {
	Role string
	Ref  Ref
}

// Ref is the position of a record, and of a part in it.
type Ref struct{ Seq, Row, Block int64 }

// Record is the position of the record alone.
func (r Ref) Record() Ref { return Ref{Seq: r.Seq, Row: r.Row} }

// ChangeRecord is what one step did to the workspace.
type ChangeRecord struct {
	Step, Coverage string
	CapturedBy     string `json:"captured_by"`
	// Changed counts the files, also those that are not listed.
	Changed int64         `json:"changed_files"`
	Files   []ChangedFile `json:"changes"`
}

// ChangedFile is one file of a [ChangeRecord].
type ChangedFile struct {
	Path, Operation, Diff string
	Additions, Deletions  *int64
	Hunks                 []struct {
		OldStart int64 `json:"old_start"`
		OldLines int64 `json:"old_lines"`
		NewStart int64 `json:"new_start"`
		NewLines int64 `json:"new_lines"`
		Lines    []string
	}
}
