package view

import (
	"slices"

	"parley/shared/format/sessiondata"
)

// A tally sums up consecutive nodes in depth-first order. Two tallies can be joined, so
// one pass gives the tally of every talk, however deeply talks nest.
type tally struct {
	begins             sessiondata.Time
	span               span
	runs, steps, tools int

	input      *node // the first
	injections [3]*node
	reply      *node // the last
}

func tallyOf(n *node) tally {
	t := tally{begins: n.record.time()}
	t.span.add(t.begins.Millis())
	switch {
	case n.Kind == kindRun:
		t.runs = 1
	case n.isTool():
		t.steps, t.tools = 1, 1
	case n.isStep():
		t.steps = 1
	}
	if n.hasRef() {
		switch n.Kind {
		case kindInput:
			t.input = n
		case kindInjection:
			t.injections[0] = n
		case kindAssistant, kindOutput:
			t.reply = n
		}
	}
	return t
}

// then returns the tally of t's nodes followed by those of next.
func (t tally) then(next tally) tally {
	t.add(&next)
	return t
}

func (t *tally) add(next *tally) {
	if next.begins.Compare(t.begins) < 0 {
		t.begins = next.begins
	}
	t.span.merge(next.span)
	t.runs += next.runs
	t.steps += next.steps
	t.tools += next.tools
	if t.input == nil {
		t.input = next.input
	}
	if free := slices.Index(t.injections[:], nil); free >= 0 && next.injections[0] != nil {
		copy(t.injections[free:], next.injections[:])
	}
	if next.reply != nil {
		t.reply = next.reply
	}
}

// forest is the nodes as their parents link them: trees, some of which hang
// from a cycle.
type forest struct {
	// upward lists the nodes on no cycle, each after its children.
	upward []*node
	// cycles lists each cycle's nodes, each the parent of the next.
	cycles [][]*node
}

func newForest(nodes []node) forest {
	f := forest{upward: make([]*node, 0, len(nodes))}
	waiting := make([]int, len(nodes)) // children not yet in upward
	for i := range nodes {
		waiting[i] = len(nodes[i].children)
		if waiting[i] == 0 {
			f.upward = append(f.upward, &nodes[i])
		}
	}
	for i := 0; i < len(f.upward); i++ {
		if p := f.upward[i].parent; p != nil {
			waiting[p.index]--
			if waiting[p.index] == 0 {
				f.upward = append(f.upward, p)
			}
		}
	}
	for i := range nodes {
		var cycle []*node
		for n := &nodes[i]; waiting[n.index] > 0; n = n.parent {
			waiting[n.index] = 0
			cycle = append(cycle, n)
		}
		if cycle != nil {
			slices.Reverse(cycle)
			f.cycles = append(f.cycles, cycle)
		}
	}
	return f
}

// tallies is the tally of each node's descendants, by fold order; nil for a leaf.
type tallies []*tally

func (f forest) tallies(nodes int) tallies {
	below := make(tallies, nodes)
	for _, n := range f.upward {
		if len(n.children) > 0 {
			below[n.index] = new(below.of(n.children...))
		}
	}
	for _, cycle := range f.cycles {
		below.fillCycle(cycle)
	}
	return below
}

// of returns the tally of some siblings and their descendants.
func (below tallies) of(siblings ...*node) (t tally) {
	for _, n := range siblings {
		own := tallyOf(n)
		t.add(&own)
		if below[n.index] != nil {
			t.add(below[n.index])
		}
	}
	return t
}

// fillCycle sets the tallies of a cycle's nodes. A depth-first walk from any of them
// first goes down once around the cycle. At each node it passes the children that come
// before the cycle's next node (ahead). It then comes back up, and passes the children
// that come after it (behind). Each half covers a suffix and a prefix of the slice.
func (below tallies) fillCycle(cycle []*node) {
	k := len(cycle)
	ahead, behind := make([]tally, k), make([]tally, k)
	down, up := make([]tally, k+1), make([]tally, k+1) // of cycle[i:]
	for i, n := range slices.Backward(cycle) {
		next := slices.Index(n.children, cycle[(i+1)%k])
		ahead[i] = below.of(n.children[:next]...)
		behind[i] = below.of(n.children[next+1:]...)
		down[i] = tallyOf(n).then(ahead[i]).then(down[i+1])
		up[i] = up[i+1].then(behind[i])
	}
	var prefixDown, prefixUp tally
	for i, n := range cycle {
		below[n.index] = new(ahead[i].then(down[i+1]).then(prefixDown).then(prefixUp).then(up[i]))
		prefixDown = prefixDown.then(tallyOf(n)).then(ahead[i])
		prefixUp = behind[i].then(prefixUp)
	}
}
