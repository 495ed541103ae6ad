package view

import (
	"cmp"
	"slices"

	"parley/shared/format/sessionflow"
)

// Records is a set of records of a session. The zero value is empty.
type Records struct{ sorted []position }

type position struct{ seq, row int64 }

func positionOf(ref sessionflow.Ref) position { return position{ref.Seq, ref.Row} }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.seq, q.seq), cmp.Compare(p.row, q.row))
}

func newRecords(positions []position) Records {
	slices.SortFunc(positions, position.compare)
	return Records{slices.Compact(positions)}
}

// Len is the number of records.
func (s Records) Len() int { return len(s.sorted) }

// AnyIn reports whether one of them is in the file with this seq.
func (s Records) AnyIn(seq int64) bool {
	_, found := slices.BinarySearchFunc(s.sorted, seq, func(p position, seq int64) int { return cmp.Compare(p.seq, seq) })
	return found
}

func (s Records) has(p position) bool {
	_, found := slices.BinarySearchFunc(s.sorted, p, position.compare)
	return found
}

// OutlineRecords returns the records whose text the outline of a chain may show. A
// structure that keeps their text gives its outline without reading a file again.
func (b *Builder) OutlineRecords(c *Chain) Records {
	working := c.linkingSize()
	defer b.Count(-working)
	if !b.Count(working) {
		return Records{}
	}
	d := &Document{chain: c}
	d.linkNodes()
	d.findTrees()
	var shown []position
	for _, t := range d.talks {
		shown = placed{t.root, 0}.appendShown(shown)
	}
	for _, n := range d.loose {
		shown = placed{n, 0}.appendShown(shown)
	}
	return newRecords(shown)
}

// appendShown appends every record whose text the writer may ask for to write the node.
func (n placed) appendShown(shown []position) []position {
	switch {
	case n.isContent():
		shown = append(shown, positionOf(n.Ref))
		for ref := range n.resultRefs().All() {
			shown = append(shown, positionOf(ref))
		}
	case n.Kind == kindCall:
		shown = append(shown, positionOf(n.Ref), positionOf(n.usageRef()))
	case n.talk != nil && n.depth == 0:
		for _, source := range append(n.talk.labelSources(), n.talk.reply) {
			if source != nil {
				shown = append(shown, positionOf(source.Ref))
			}
		}
	}
	return shown
}
