package writer

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// Entity is a *[Node], a *[Relation] or an *[Unresolved].
type Entity interface {
	key() (frameType, id string)
}

// Node is a step of the conversation or a part of its structure.
type Node struct {
	ID     string         `json:"-"`
	Kind   string         `json:"kind"`
	Parent string         `json:"parent,omitempty"`
	Stream string         `json:"stream,omitempty"`
	Ref    BlockRef       `json:"ref,omitzero"`
	Refs   []BlockRef     `json:"refs,omitempty"`
	Attrs  map[string]any `json:"attrs,omitempty"`
}

// Relation is a typed edge between two nodes.
type Relation struct {
	ID       string `json:"-"`
	Type     string `json:"type"`
	From     string `json:"from"`
	To       string `json:"to"`
	Quality  string `json:"quality"`
	Via      string `json:"via"`
	Evidence []Ref  `json:"evidence"`
}

// Unresolved is a reference that could not be followed.
type Unresolved struct {
	ID     string `json:"-"`
	Kind   string `json:"kind"`
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
	State  string `json:"state"`
}

func (n *Node) key() (frameType, id string)       { return "node", n.ID }
func (r *Relation) key() (frameType, id string)   { return "relation", r.ID }
func (u *Unresolved) key() (frameType, id string) { return "unresolved", u.ID }

// Chain writes one conversation's rounds, each linked to the one before. The zero
// value has written none.
type Chain struct {
	// last and digest are the header and the commit digest of the last round.
	last    sessionflow.Header
	digest  string
	changed map[string]Entity
}

// Put adds the entity to the next round. Commit encodes it, so changes made until then are written too.
func (c *Chain) Put(e Entity) {
	if c.changed == nil {
		c.changed = map[string]Entity{}
	}
	frameType, id := e.key()
	c.changed[frameType+" "+id] = e
}

// Commit writes the next round, and returns its path under a storage root and its
// bytes. The window is the data files with the seqs that follow the last round's.
// Commit sets the header's Schema, Round, Previous, FromSeq, ThroughSeq and InputDigest.
func (c *Chain) Commit(header sessionflow.Header, window [][]byte) (name string, body []byte) {
	digests := make([]string, len(window))
	for i, file := range window {
		digests[i] = sessiondata.Digest(file)
	}
	header.Schema = sessionflow.Schema
	header.Round = c.last.Round + 1
	header.Previous = c.digest
	header.FromSeq = c.last.ThroughSeq + 1
	header.ThroughSeq = c.last.ThroughSeq + int64(len(window))
	header.InputDigest = sessionflow.InputDigest(c.last.InputDigest, digests)

	var out bytes.Buffer
	fmt.Fprintf(&out, `{"t":"header",%s`+"\n", MustJSON(header)[1:])
	counts := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(c.changed)) { // nodes, relations, unresolved; each by id
		e := c.changed[key]
		frameType, id := e.key()
		counts[frameType]++
		fmt.Fprintf(&out, `{"t":"%s","id":%s,"revision":%d,%s`+"\n", frameType, MustJSON(id), header.Round, MustJSON(e)[1:])
	}
	digest := sessionflow.CommitDigest(out.Bytes())
	fmt.Fprintf(&out, `{"t":"commit","digest":"%s","counts":{"nodes":%d,"relations":%d,"unresolved":%d}}`+"\n",
		digest, counts["node"], counts["relation"], counts["unresolved"])
	*c = Chain{last: header, digest: digest}
	return sessionflow.Path(header.Conversation, header.Round, digest), slices.Clone(out.Bytes())
}
