package sessionflow

// A Fold is a conversation's structure as of its head round. The zero value is
// the empty fold. It points into the rounds it was given and never changes them.
type Fold struct {
	// The identity, taken from the first round folded.
	Conversation, Session, Parser, Policy string

	// Head is the round folded last, or nil, and HeadNumber its number.
	Head       *Round
	HeadNumber int64

	nodes      table[Node]
	relations  table[Relation]
	unresolved table[Unresolved]
}

// Apply folds in the round that is stored under number, even if rounds before it are
// missing. An error means that the round is refused and the fold is unchanged; its
// text is part of the protocol.
func (f *Fold) Apply(number int64, r *Round) error {
	h := &r.Header
	switch {
	case f.Head == nil:
		f.Conversation, f.Session, f.Parser, f.Policy = h.Conversation, h.Session, h.Parser, h.Policy
	case number == f.HeadNumber+1 && h.Previous != f.Head.Digest:
		return reason(`round %d names previous "%s", but the view's head is "%s"`, number, h.Previous, f.Head.Digest)
	case h.Conversation != f.Conversation:
		return reason(`round %d belongs to conversation "%s", the chain to "%s"`, number, h.Conversation, f.Conversation)
	case h.Session != f.Session:
		return reason(`round %d carries session "%s", the chain "%s"`, number, h.Session, f.Session)
	case h.Parser != f.Parser:
		return reason(`round %d was produced by parser "%s", the chain by "%s"; a chain is one interpretation`,
			number, h.Parser, f.Parser)
	case h.Policy != f.Policy:
		return reason(`round %d was produced under policy "%s", the chain under "%s"`, number, h.Policy, f.Policy)
	}
	for i := range r.Nodes {
		f.nodes.apply(r.Nodes[i].Entity, &r.Nodes[i])
	}
	for i := range r.Relations {
		f.relations.apply(r.Relations[i].Entity, &r.Relations[i])
	}
	for i := range r.Unresolved {
		f.unresolved.apply(r.Unresolved[i].Entity, &r.Unresolved[i])
	}
	f.Head, f.HeadNumber = r, number
	return nil
}

// Grow makes room for this many nodes. It does nothing once the fold has had a node.
func (f *Fold) Grow(nodes int) {
	if f.nodes.places == nil {
		f.nodes = table[Node]{places: make(map[string]int, nodes), rows: make([]*Node, 0, nodes)}
	}
}

// Nodes returns the nodes in fold order, and the place of each id among them.
// A replaced node keeps its place; one deleted and added again goes to the end.
// The results belong to the fold and change with the next Apply, as do those of
// Relations and Unresolved.
func (f *Fold) Nodes() (nodes []*Node, places map[string]int) { return f.nodes.live(), f.nodes.places }

// Relations returns the relations in fold order.
func (f *Fold) Relations() []*Relation { return f.relations.live() }

// Unresolved returns the unresolved entries in fold order.
func (f *Fold) Unresolved() []*Unresolved { return f.unresolved.live() }

// table keeps entities by id in insertion order.
type table[T any] struct {
	places map[string]int
	rows   []*T // nil where one was deleted
}

func (t *table[T]) apply(e Entity, row *T) {
	place, known := t.places[e.ID]
	switch {
	case known && e.Tombstone:
		t.rows[place] = nil
		delete(t.places, e.ID)
	case known:
		t.rows[place] = row
	case !e.Tombstone:
		if t.places == nil {
			t.places = make(map[string]int)
		}
		t.places[e.ID] = len(t.rows)
		t.rows = append(t.rows, row)
	}
}

// live closes the holes that deletions left.
func (t *table[T]) live() []*T {
	if len(t.rows) == len(t.places) {
		return t.rows
	}
	moved := make([]int, len(t.rows))
	rows := t.rows[:0]
	for place, row := range t.rows {
		if row != nil {
			moved[place] = len(rows)
			rows = append(rows, row)
		}
	}
	for id, place := range t.places {
		t.places[id] = moved[place]
	}
	t.rows = rows
	return rows
}
