package view

import (
	"slices"

	"parley/shared/format/sessionflow"
)

const kindThinking = "thinking"

// NamedSteps lists a step after what led to it: the person's instruction, the task of each
// subagent on the way, and the reasoning. A model call gives all its steps, and a talk or a
// run the whole talk. It may return ErrNoNode.
func (d *Document) NamedSteps(id string) ([]Step, error) {
	n := d.nodeNamed(id)
	switch {
	case n == nil:
		return nil, ErrNoNode
	case !n.isStep():
		return d.TalkSteps(n.ID)
	}
	return d.stepLister().withContext(n), nil
}

// StepsOn is NamedSteps for all the steps that stand on a record.
func (d *Document) StepsOn(seq, row int64) ([]Step, error) {
	best := d.nodeOn(seq, row)
	if best == nil {
		return nil, ErrNoNode
	}
	if !best.isStep() {
		if root := best.treeRoot; root.opensWithTask() && positionOf(root.Ref) == (position{seq, row}) {
			return d.stepLister().withContext(root), nil
		}
		return nil, ErrNoNode
	}
	named := []*node{best}
	for i := range d.nodes {
		if n := &d.nodes[i]; n != best && n.isContent() && n.Kind != kindOutput && n.rankOn(seq, row) > 0 {
			named = append(named, n)
		}
	}
	slices.SortFunc(named, recordOrder)
	return d.stepLister().withContext(named...), nil
}

func (l *stepLister) withContext(named ...*node) []Step {
	if call := named[0]; call.Kind == kindCall && len(call.children) > 0 {
		named = call.children
	}
	first := named[0]
	l.addAskers(first.treeRoot)
	if first.Kind != kindInput && !first.opensWithTask() {
		l.addContext(l.instructionOf(first))
		l.addContext(reasoningOf(first)...)
	}
	for _, n := range named {
		step, _ := l.stepOf(n)
		l.listed = append(l.listed, step)
	}
	return l.listed
}

func (l *stepLister) addContext(nodes ...*node) {
	for _, n := range nodes {
		if n != nil {
			step, _ := l.stepOf(n)
			step.Context = true
			l.listed = append(l.listed, step)
		}
	}
}

// addAskers lists the instructions of the agents above a subagent's tree, the person's first.
func (l *stepLister) addAskers(root *node) {
	var askers []*node
	for passed := map[*node]bool{}; root != nil && !passed[root]; {
		passed[root] = true
		starter := l.starterOf(root)
		if starter == nil || starter.treeRoot == nil {
			break
		}
		askers, root = append(askers, l.instructionOf(starter)), starter.treeRoot
	}
	slices.Reverse(askers)
	l.addContext(askers...)
}

// before returns the nodes of n's tree that precede it, the nearest first.
func before(n *node) []*node {
	var nodes []*node
	for m := range walkOnce(n.treeRoot, map[*node]bool{}) {
		if m == n {
			break
		}
		nodes = append(nodes, m)
	}
	slices.Reverse(nodes)
	return nodes
}

// instructionOf returns the last input that n's agent had been given, or nil. It may lie in
// an earlier talk, since a notification or a context reset also opens one.
func (l *stepLister) instructionOf(n *node) *node {
	isInput := func(m *node) bool { return m.Kind == kindInput || m.opensWithTask() }
	earlier := before(n)
	if i := slices.IndexFunc(earlier, isInput); i >= 0 {
		return earlier[i]
	}
	for _, t := range slices.Backward(l.talksOf[n.treeRoot.Stream]) {
		if t.root == n.treeRoot || !precedes(t.root.Ref, n.Ref) {
			continue
		}
		var last *node
		for m := range walkOnce(t.root, map[*node]bool{}) {
			if isInput(m) && precedes(m.Ref, n.Ref) {
				last = m
			}
		}
		if last != nil {
			return last
		}
	}
	return nil
}

func precedes(a, b sessionflow.Ref) bool { return !a.IsZero() && a.Compare(b) < 0 }

// reasoningOf returns what the agent thought and said before n in the same model call. If it
// thought nothing there, it adds its last thought since the instruction.
func reasoningOf(n *node) (found []*node) {
	call, thought, near := n.call(), n.Kind == kindThinking, true
	for _, m := range before(n) {
		// A runtime that records no calls has its steps in one run, where a tool ends a turn.
		near = near && m.call() == call && (call != nil || !m.isTool())
		if m.Kind == kindInput || thought && !near {
			break
		}
		if m.Kind == kindThinking || near && m.Kind == kindAssistant {
			found, thought = append(found, m), thought || m.Kind == kindThinking
		}
	}
	slices.Reverse(found)
	return found
}
