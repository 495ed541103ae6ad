package view

import "strings"

// Place is a step, and the talk or loose tree that shows it.
type Place struct{ Talk, Step string }

// Places knows where a document shows each model call and each turn's end, which holds
// a turn's credits. It does not keep the document in memory.
type Places struct {
	session  string
	byRecord map[position]Place
	byCall   map[string]Place
}

// Places gives each such step one place, so a subagent's calls are only in its own talk.
func (d *Document) Places() *Places {
	p := &Places{d.chain.session, map[position]Place{}, map[string]Place{}}
	for i := range d.nodes {
		n := &d.nodes[i]
		if n.treeRoot == nil || n.Kind != kindCall && n.Kind != kindDuration {
			continue
		}
		place := Place{n.treeRoot.ID, n.ID}
		p.byRecord[positionOf(n.Ref)] = place
		for ref := range n.Refs.All() {
			p.byRecord[positionOf(ref)] = place
		}
		if call, ok := strings.CutPrefix(n.ID, "call/"); ok {
			p.byCall[call] = place
		}
	}
	return p
}

// Of returns the place of a call whose usage is in a record, or the zero Place. The id finds
// a call whose step does not point to that record: a repeat, or one that no round covers yet.
func (p *Places) Of(session, call string, seq, row int64) Place {
	if session != p.session {
		return Place{}
	}
	if place, ok := p.byRecord[position{seq, row}]; ok {
		return place
	}
	return p.byCall[call]
}
