package view

import (
	"context"
	"errors"
	"io"
	"slices"

	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// defaultTalkLimit is how many nodes a page of a tree holds, unless asked otherwise.
const defaultTalkLimit = 2000

// ErrNoNode means that no talk or loose tree holds the node asked for.
var ErrNoNode = errors.New("no talk holds such a node")

// WriteOutline streams, as JSON, what is needed to choose a talk: the trees
// without their children. Offset and limit page the talks; limit 0 is all.
func (d *Document) WriteOutline(ctx context.Context, out io.Writer, offset, limit int, expiries []store.Expiry) error {
	offset = max(offset, 0)
	problems, expired := d.Problems(expiries)
	stepless := slices.DeleteFunc(slices.Clone(d.changes), func(e *entry) bool { return e.step != nil })
	return d.write(ctx, out, JSON, func(w *writer) {
		root := func(n *node) { w.node([]placed{{n, 0}}) }
		w.identity()
		w.object("summary", w.summary)
		if expired.Any() {
			w.object("expired", func() {
				w.num("round", expired.Round)
				w.num("seq", expired.Seq)
				w.num("at", expired.At.UnixMilli())
				list(w, "problems", problems, w.text)
			})
		}
		objects(w, "streams", d.streams, w.stream)
		objects(w, "segments", d.segments, w.segment)
		list(w, "talks", pageOf(d.talks, offset, limit), func(t *talk) { root(t.root) })
		list(w, "loose", d.loose, root)
		objects(w, "workspace_changes", stepless, w.entry)
		w.object("page", func() {
			w.count("offset", offset)
			w.count("total", len(d.talks))
		})
	})
}

func pageOf[T any](items []T, offset, limit int) []T {
	items = items[min(offset, len(items)):]
	if limit > 0 {
		return items[:min(limit, len(items))]
	}
	return items
}

// TalkQuery asks for the tree that holds a node.
type TalkQuery struct {
	// ID names the node. If it is empty, Seq and Row name a record that the node points to.
	ID       string
	Seq, Row int64
	// Offset and Limit page the tree's nodes in depth-first order. Without an
	// Offset the page is the one that holds the node.
	Offset *int
	Limit  int
}

// WriteTalk streams, as JSON, one page of a talk or loose tree, with the
// changes and executions of the steps shown. A page holds its nodes and their
// ancestors. It returns ErrNoNode before it writes anything.
func (d *Document) WriteTalk(ctx context.Context, out io.Writer, q TalkQuery) error {
	n := d.byID(q.ID)
	if q.ID == "" {
		n = d.nodeOn(q.Seq, q.Row)
	}
	if n == nil || n.treeRoot == nil {
		return ErrNoNode
	}
	tree := flatten(nil, n.treeRoot, 0)
	limit := q.Limit
	if limit <= 0 {
		limit = defaultTalkLimit
	}
	offset := placeOf(n, tree) / limit * limit
	if q.Offset != nil {
		offset = max(*q.Offset, 0)
	}
	page := pageOf(tree, offset, limit)
	shown := append(ancestorsAt(tree, offset), page...)
	return d.write(ctx, out, JSON, func(w *writer) {
		w.str("node", n.ID)
		w.count("index", slices.Index(d.talks, n.treeRoot.talk))
		w.key("talk")
		w.node(shown)
		objects(w, "workspace_changes", entriesOf(shown, d.changes), w.entry)
		objects(w, "tool_executions", entriesOf(shown, d.executions), w.entry)
		w.object("page", func() {
			next := offset + len(page)
			w.count("offset", offset)
			w.count("limit", limit)
			w.count("total", len(tree))
			w.numOrNull("next", int64(next), next < len(tree))
		})
	})
}

// placeOf returns where the tree lists n or, if n lies too deep, its nearest ancestor.
func placeOf(n *node, tree []placed) int {
	places := make(map[*node]int, len(tree))
	for i, p := range slices.Backward(tree) {
		places[p.node] = i
	}
	for ; ; n = n.parent {
		if i, ok := places[n]; ok {
			return i
		}
	}
}

// ancestorsAt returns the ancestors of the node at offset, root first. Past the
// end of the tree that is the root alone.
func ancestorsAt(tree []placed, offset int) []placed {
	if offset >= len(tree) {
		return []placed{tree[0]}
	}
	ancestors := make([]placed, tree[offset].depth)
	for _, p := range tree[:offset] {
		if p.depth < len(ancestors) {
			ancestors[p.depth] = p
		}
	}
	return ancestors
}

func entriesOf(shown []placed, all []*entry) []*entry {
	isShown := make(map[*node]bool, len(shown))
	for _, p := range shown {
		isShown[p.node] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return !isShown[e.step] })
}

// nodeOn returns the most specific node in any tree that points to a record.
func (d *Document) nodeOn(seq, row int64) (best *node) {
	bestRank := 0
	for i := range d.nodes {
		n := &d.nodes[i]
		if rank := n.rankOn(seq, row); rank > bestRank || rank > 0 && rank == bestRank && recordOrder(n, best) < 0 {
			best, bestRank = n, rank
		}
	}
	return best
}

// rankOn says how specific the node is to a record, or 0 if it does not point to it.
// A step that shows the record ranks highest, then a model call, a run and a talk.
func (n *node) rankOn(seq, row int64) int {
	on := func(ref sessionflow.Ref) bool { return ref.Seq == seq && ref.Row == row }
	rank := 0
	switch {
	case n.treeRoot == nil:
		return 0
	case n.hasRef() && on(n.Ref):
		rank = 2
	case slices.ContainsFunc(n.Refs, on),
		slices.ContainsFunc(n.bodies, func(b sessionflow.BodyRef) bool { return on(b.Ref) }),
		slices.ContainsFunc(n.changes, func(e *entry) bool { return on(e.ref) }),
		slices.ContainsFunc(n.executions, func(e *entry) bool { return on(e.ref) }):
		rank = 1
	default:
		return 0
	}
	switch {
	case n.isContent():
		return rank + 6
	case n.Kind == kindCall:
		return rank + 4
	case n.isWork():
		return rank + 2
	}
	return rank
}
