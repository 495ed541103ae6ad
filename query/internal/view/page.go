package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"parley/query/api"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// defaultTalkLimit is how many nodes a page of a tree holds, unless asked otherwise.
const defaultTalkLimit = 2000

// ErrNoNode means that no talk or loose tree holds the node asked for.
var ErrNoNode = errors.New("no talk holds such a node")

// MaxPageBytes bounds a page, which a browser must hold. Each step repeats the flags and
// dropped entries of its record, so small files can give a page of any size.
const MaxPageBytes = 128 << 20

// ErrPageTooLarge means that a page would exceed MaxPageBytes. None of it was written.
var ErrPageTooLarge = errors.New("the page is too large")

// pageRoom discards what is written, until that is more than it has left.
type pageRoom int

func (r *pageRoom) Write(p []byte) (int, error) {
	if *r -= pageRoom(len(p)); *r < 0 {
		return 0, ErrPageTooLarge
	}
	return len(p), nil
}

// A Page is the outline, or some of one tree, ready to be written.
type Page struct {
	// Missing is the records whose text the page shows and the document lacks.
	Missing Records

	doc  *Document
	body func(*writer)
}

func (d *Document) page(nodes []placed, entries []*entry, body func(*writer)) *Page {
	var missing []position
	for _, n := range nodes {
		missing = n.appendShown(missing)
	}
	missing = slices.DeleteFunc(missing, func(p position) bool {
		r := d.bySeq[p.seq].recordAt(p.row)
		return r == nil || r.text != nil
	})
	for _, e := range entries {
		if e.JSON == nil {
			missing = append(missing, positionOf(e.ref))
		}
	}
	return &Page{newRecords(missing), d, body}
}

// Write streams the page as JSON. It needs each file that has a Missing record, as
// ReadStructure gives it with those records kept.
func (p *Page) Write(ctx context.Context, out io.Writer, files []*Data) error {
	reread := make(map[int64]*Data, len(files))
	for _, f := range files {
		reread[f.number] = f
	}
	for _, at := range p.Missing.sorted {
		f := reread[at.seq]
		if r := f.recordAt(at.row); r == nil || r.text == nil || f.digest != p.doc.bySeq[at.seq].digest {
			return fmt.Errorf("the text at seq %d row %d was not read", at.seq, at.row)
		}
	}
	body := func(w *writer) {
		w.reread = reread
		p.body(w)
	}
	if err := p.doc.write(ctx, new(pageRoom(MaxPageBytes)), JSON, body); err != nil {
		return err
	}
	return p.doc.write(ctx, out, JSON, body)
}

// Outline returns what is needed to choose a talk: the trees without their children.
// Offset and limit page the talks; limit 0 is all.
func (d *Document) Outline(offset, limit int, expiries []store.Expiry) *Page {
	offset = max(offset, 0)
	problems, expired := d.Problems(expiries)
	stepless := slices.DeleteFunc(slices.Clone(d.changes), func(e *entry) bool { return e.step != nil })
	talks := pageOf(d.talks, offset, limit)
	var roots []placed
	for _, t := range talks {
		roots = append(roots, placed{t.root, 0})
	}
	for _, n := range d.loose {
		roots = append(roots, placed{n, 0})
	}
	return d.page(roots, stepless, func(w *writer) {
		root := func(n placed) { w.node([]placed{n}) }
		w.identity()
		w.object("summary", w.summary)
		list(w, "problems", api.PlainProblems(problems), w.text)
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
		list(w, "talks", roots[:len(talks)], root)
		list(w, "loose", roots[len(talks):], root)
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
	// At, in Unix milliseconds, names a step in place of those: see stepFrom.
	At *int64
	// Offset and Limit page the tree's nodes in depth-first order. Without an
	// Offset the page is the one that holds the node.
	Offset *int
	Limit  int
}

// Talk returns one page of a talk or loose tree, with the changes and executions of the
// steps shown, or ErrNoNode. A page holds its nodes and their ancestors.
func (d *Document) Talk(q TalkQuery) (*Page, error) {
	var n *node
	if q.At != nil {
		n = d.stepFrom(*q.At)
	} else if q.ID == "" {
		n = d.nodeOn(q.Seq, q.Row)
	} else if i := slices.IndexFunc(d.nodes, func(n node) bool { return n.ID == q.ID }); i >= 0 {
		n = &d.nodes[i]
	}
	if n == nil || n.treeRoot == nil {
		return nil, ErrNoNode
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
	changes, executions := entriesOf(shown, d.changes), entriesOf(shown, d.executions)
	return d.page(shown, slices.Concat(changes, executions), func(w *writer) {
		w.str("node", n.ID)
		w.count("index", slices.Index(d.talks, n.treeRoot.talk))
		w.key("talk")
		w.node(shown)
		objects(w, "workspace_changes", changes, w.entry)
		objects(w, "tool_executions", executions, w.entry)
		w.object("page", func() {
			next := offset + len(page)
			w.count("offset", offset)
			w.count("limit", limit)
			w.count("total", len(tree))
			w.numOrNull("next", int64(next), next < len(tree))
		})
	}), nil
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

// stepFrom returns the earliest step of any tree whose time is at least ms, or else the latest.
// Streams run side by side and clocks go back, so the order of the trees does not tell.
func (d *Document) stepFrom(ms int64) *node {
	order := func(a, b *node) int { return cmp.Or(a.record.time().Compare(b.record.time()), recordOrder(a, b)) }
	var first, last *node
	for i := range d.nodes {
		n := &d.nodes[i]
		at := n.record.time().Millis()
		if at == 0 || !n.isStep() {
			continue
		}
		if at >= ms && (first == nil || order(n, first) < 0) {
			first = n
		}
		if last == nil || order(n, last) > 0 {
			last = n
		}
	}
	return cmp.Or(first, last)
}

func anyRef(refs sessionflow.Refs, is func(sessionflow.Ref) bool) bool {
	for ref := range refs.All() {
		if is(ref) {
			return true
		}
	}
	return false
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
	case anyRef(n.Refs, on),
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
