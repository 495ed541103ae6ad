package view

import (
	"cmp"
	"slices"
	"strings"

	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// The node kinds that the view interprets.
const (
	kindSession   = "session"
	kindSegment   = "segment"
	kindStream    = "stream"
	kindEpoch     = "epoch"
	kindTalk      = "talk"
	kindRun       = "run"
	kindInput     = "message.external"
	kindInjection = "context.injection"
	kindCall      = "llm.call"
	kindAssistant = "message.assistant"
	kindTool      = "tool"
	kindAgentCall = "agent.call"
	kindOutput    = "agent.output"
	kindHistory   = "history.change"
	kindDuration  = "turn.duration"
)

// node is a node of the fold, linked to its record and its neighbours.
type node struct {
	*sessionflow.Node
	index    int     // in fold order
	record   *record // at Ref, or nil
	parent   *node
	children []*node // in record order
	// treeRoot is the root of the tree that shows the node: the nearest talk at or
	// above it, else the root of its loose tree, else nil.
	treeRoot *node
	talk     *talk // set on a talk
	// Most nodes share noJoins. Only join may be used to change them.
	*joins
}

// joins is what was joined to a node.
type joins struct {
	edges               []edge
	changes, executions []*entry
	bodies              []sessionflow.BodyRef
}

var noJoins joins

func (n *node) join() *joins {
	if n.joins == &noJoins {
		n.joins = new(joins)
	}
	return n.joins
}

func (d *Document) linkNodes() {
	d.nodes = make([]node, len(d.chain.nodes))
	for i, frame := range d.chain.nodes {
		d.nodes[i] = node{Node: frame, index: i, record: d.recordAt(frame.Ref), joins: &noJoins}
	}
	for i := range d.nodes {
		n := &d.nodes[i]
		n.parent = d.byID(n.Parent)
		if n.parent != nil {
			n.parent.children = append(n.parent.children, n)
		}
	}
	for i := range d.nodes {
		slices.SortFunc(d.nodes[i].children, recordOrder)
	}
	d.session = d.byID(sessionflow.ID(kindSession, d.chain.session))
}

// byID returns a node, or nil. It serves only while the document is built.
func (d *Document) byID(id string) *node {
	if place, ok := d.chain.places[id]; ok {
		return &d.nodes[place]
	}
	return nil
}

// nodesOf returns the nodes of one kind in record order.
func (d *Document) nodesOf(kind string) (nodes []*node) {
	for i := range d.nodes {
		if d.nodes[i].Kind == kind {
			nodes = append(nodes, &d.nodes[i])
		}
	}
	slices.SortFunc(nodes, recordOrder)
	return nodes
}

func (n *node) attr(key string) strictjson.Value { return n.Attrs.Get(key) }

func (n *node) hasRef() bool { return !n.Ref.IsZero() }

func (n *node) isStep() bool {
	switch n.Kind {
	case kindSession, kindSegment, kindStream, kindEpoch, kindTalk, kindRun:
		return false
	}
	return true
}

func (n *node) isTool() bool { return n.Kind == kindTool || n.Kind == kindAgentCall }

// isContent reports whether the node shows what its record holds.
func (n *node) isContent() bool {
	return n.hasRef() && n.isStep() && n.Kind != kindCall && n.Kind != kindHistory
}

// resultRefs returns the refs after the node's own.
func (n *node) resultRefs() sessionflow.Refs {
	_, rest := n.Refs.Cut()
	return rest
}

// recordOrder sorts nodes by position, with a history change right before its call.
func recordOrder(a, b *node) int {
	if !a.hasRef() || !b.hasRef() {
		return cmp.Or(trueFirst(a.hasRef(), b.hasRef()), strings.Compare(a.ID, b.ID))
	}
	if c := a.Ref.Compare(b.Ref); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(a.tieKey(), b.tieKey()),
		trueFirst(a.Kind == kindHistory, b.Kind == kindHistory), strings.Compare(a.ID, b.ID))
}

func (n *node) tieKey() string {
	if n.Kind == kindHistory {
		return "call/" + strings.TrimPrefix(n.ID, "history/")
	}
	return n.ID
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
