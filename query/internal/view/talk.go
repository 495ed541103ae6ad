package view

import "slices"

// talk is an entry of talks.
type talk struct {
	root *node
	tally
	segment string
	child   bool
	// number is its place in talks, from 1. Readers know it by that.
	number int
}

// findTrees lists the talks, and the loose trees: the runs and steps that are under no talk.
func (d *Document) findTrees() {
	f := newForest(d.nodes)
	d.listTalks(f.tallies(len(d.nodes)))

	for _, cycle := range f.cycles {
		setCycleRoots(cycle)
	}
	for _, n := range slices.Backward(f.upward) {
		if n.parent != nil {
			n.treeRoot = n.parent.treeRoot
		}
		if n.Kind == kindTalk || n.treeRoot == nil && n.isWork() {
			n.treeRoot = n
		}
	}
	isRoot := make(map[*node]bool)
	for i := range d.nodes {
		if n := &d.nodes[i]; n.isWork() && n.treeRoot.talk == nil && !isRoot[n.treeRoot] {
			isRoot[n.treeRoot] = true
			d.loose = append(d.loose, n.treeRoot)
		}
	}
	slices.SortFunc(d.loose, recordOrder)
}

// isWork reports whether the node is a run or a step, which some tree must show.
func (n *node) isWork() bool { return n.Kind == kindRun || n.isStep() }

// setCycleRoots sets the treeRoot of each node in a cycle of parents to the nearest talk
// above it. Without a talk it takes the run or step that is farthest above the node, which
// is the nearest below it. It goes round twice, because the search may wrap past the
// end of the slice.
func setCycleRoots(cycle []*node) {
	var treeRoot *node
	laps := slices.Concat(cycle, cycle)
	for _, n := range laps {
		if n.Kind == kindTalk {
			treeRoot = n
		}
		n.treeRoot = treeRoot
	}
	if treeRoot != nil {
		return
	}
	for _, n := range slices.Backward(laps) {
		n.treeRoot = treeRoot
		if n.isWork() {
			treeRoot = n
		}
	}
}

func (d *Document) listTalks(below tallies) {
	isChild := make(map[string]bool)
	for _, n := range d.nodesOf(kindStream) {
		if n.attr("role").Is("child") {
			isChild[n.Stream] = true
		}
	}
	for _, n := range d.nodesOf(kindTalk) {
		t := &talk{root: n, tally: below.of(n), child: isChild[n.Stream]}
		n.talk = t
		d.talks = append(d.talks, t)
	}
	slices.SortStableFunc(d.talks, func(a, b *talk) int { return a.begins.Compare(b.begins) })
	for i, t := range d.talks {
		t.number = i + 1
	}
	for _, r := range d.chain.relations {
		if r.Type != "in_segment" {
			continue
		}
		if n := d.byID(r.From); n != nil && n.talk != nil {
			n.talk.segment = r.To
		}
	}
}

// labelSources returns the nodes that may give the talk its label, some of them nil.
func (t *talk) labelSources() []*node {
	if t.input != nil {
		return []*node{t.input}
	}
	return t.injections[:]
}
