package view

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// Step says where the whole content of a step is, and where the step stands.
type Step struct {
	// ID and Kind are empty for a record on which no step stands.
	ID, Kind       string
	Talk, Subagent string
	At             int64
	Attrs          strictjson.Value
	Ref            sessionflow.Ref
	// TalkNumber counts from 1, and is 0 outside any talk.
	TalkNumber int
	// Results, Changes and Executions point to the other records that it shows.
	Results, Changes, Executions []sessionflow.Ref
	// Call is its model call, and Prompt whether that has a request.
	Call   string
	Prompt bool
	// Spoken is true if a message or a thought is a step of its own on the same record.
	Spoken bool
	// Context is true if it only leads to the step that was asked for.
	Context bool
}

// Head is what identifies the state of a conversation.
type Head struct {
	Session, Title, State, Digest string
	Round                         int64
}

// Head returns the document's.
func (d *Document) Head() Head {
	h := Head{Session: d.chain.session, Title: d.title, State: d.state}
	if d.chain.head != nil {
		h.Round, h.Digest = d.chain.head.number, d.chain.head.flow.Digest
	}
	return h
}

// stepLister lists steps in reading order, each once.
type stepLister struct {
	*Document
	// agents has the streams by name, and talksOf their talks.
	agents  map[string]*stream
	talksOf map[string][]*talk
	// started has the talks of the subagents that a step started.
	started map[*node][]*talk
	// said has the records of the agents' messages and thoughts.
	said   map[position]bool
	seen   map[*node]bool
	listed []Step
}

func (d *Document) stepLister() *stepLister {
	l := &stepLister{
		Document: d, agents: map[string]*stream{}, talksOf: map[string][]*talk{},
		started: map[*node][]*talk{}, said: map[position]bool{}, seen: map[*node]bool{},
	}
	for i := range d.nodes {
		if n := &d.nodes[i]; n.Kind == kindAssistant || n.Kind == kindThinking {
			l.said[positionOf(n.Ref)] = true
		}
	}
	for i := range d.streams {
		l.agents[d.streams[i].Stream] = &d.streams[i]
	}
	for _, t := range d.talks {
		l.talksOf[t.root.Stream] = append(l.talksOf[t.root.Stream], t)
		if starter := l.starterOf(t.root); starter != nil {
			l.started[starter] = append(l.started[starter], t)
		}
	}
	return l
}

// starterOf returns the step that set a subagent to work on a tree, or nil. Of several, it
// is the last before the tree began.
func (l *stepLister) starterOf(root *node) (starter *node) {
	s := l.agents[root.Stream]
	if s == nil {
		return nil
	}
	for _, o := range s.origins {
		if at := o.step.record.time(); starter == nil || at.Valid() && at.Compare(root.record.time()) <= 0 {
			starter = o.step
		}
	}
	return starter
}

// AllSteps lists the talks, each with its subagents, and the loose steps among them by time.
// A subagent's loose steps and the change records of no step come last.
func (d *Document) AllSteps() []Step {
	l := d.stepLister()
	loose := slices.DeleteFunc(slices.Clone(d.loose), func(n *node) bool { return l.starterOf(n) != nil })
	for _, t := range d.talks {
		if l.starterOf(t.root) != nil {
			continue
		}
		for ; len(loose) > 0 && loose[0].record.time().Compare(t.begins) < 0; loose = loose[1:] {
			l.addTree(loose[0])
		}
		l.addTree(t.root)
	}
	for _, n := range slices.Concat(loose, d.loose) {
		l.addTree(n)
	}
	for _, t := range d.talks {
		l.addTree(t.root)
	}
	for _, e := range d.changes {
		if e.step == nil {
			l.listed = append(l.listed, Step{At: e.Time.Millis(), Ref: e.ref})
		}
	}
	return l.listed
}

// TalkSteps lists the talk or loose tree that holds a node, with its subagents. In place of
// an id it takes a talk's number. It may return ErrNoNode.
func (d *Document) TalkSteps(id string) ([]Step, error) {
	l := d.stepLister()
	n := d.nodeNamed(id)
	if number, err := strconv.Atoi(id); n == nil && err == nil && number >= 1 && number <= len(d.talks) {
		n = d.talks[number-1].root
	}
	if n == nil {
		return nil, ErrNoNode
	}
	l.addAskers(n.treeRoot)
	l.addTree(n.treeRoot)
	return l.listed, nil
}

// nodeNamed returns the node of some tree that has the id, or nil.
func (d *Document) nodeNamed(id string) *node {
	for _, id := range []string{id, sessionflow.ID("tool", id), sessionflow.ID("call", id)} {
		for i := range d.nodes {
			if n := &d.nodes[i]; n.ID == id && n.treeRoot != nil {
				return n
			}
		}
	}
	return nil
}

// addTree lists the steps at and under a node, and after each the subagents that it started.
func (l *stepLister) addTree(root *node) {
	for n := range walkOnce(root, l.seen) {
		if step, shown := l.stepOf(n); shown {
			l.listed = append(l.listed, step)
		}
		for _, t := range l.started[n] {
			l.addTree(t.root)
		}
	}
}

// walkOnce yields the nodes at and under root that are not yet seen, each before its children.
func walkOnce(root *node, seen map[*node]bool) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for stack := []*node{root}; len(stack) > 0; {
			n := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; seen[n] {
				continue
			}
			if seen[n] = true; !yield(n) {
				return
			}
			for _, child := range slices.Backward(n.children) {
				stack = append(stack, child)
			}
		}
	}
}

// stepOf also reports whether a listing shows the node. It leaves out what only holds or repeats other steps.
func (l *stepLister) stepOf(n *node) (step Step, shown bool) {
	step = Step{ID: n.ID, Kind: n.Kind, At: n.record.time().Millis(), Attrs: n.Attrs, Ref: n.Ref, Spoken: l.said[positionOf(n.Ref)]}
	if n.treeRoot != nil {
		step.Talk = n.treeRoot.ID
		if t := n.treeRoot.talk; t != nil {
			step.TalkNumber = t.number
		}
	}
	if s := l.agents[n.Stream]; s != nil && (s.role == "child" || len(s.origins) > 0) {
		step.Subagent = cmp.Or(s.label, s.Stream)
	}
	if call := n.call(); call != nil {
		step.Call = call.ID
		step.Prompt = slices.ContainsFunc(call.bodies, func(b sessionflow.BodyRef) bool { return b.Role == sessionflow.RoleRequest })
	}
	if n.isContent() {
		step.Results = slices.Collect(n.resultRefs().All())
	}
	for _, e := range n.changes {
		step.Changes = append(step.Changes, e.ref)
	}
	for _, e := range n.executions {
		step.Executions = append(step.Executions, e.ref)
	}
	switch {
	case n.opensWithTask():
		step.ID, step.Kind = "", kindInput
		return step, true
	case n.Kind == kindOutput:
		return step, !step.Spoken
	}
	return step, n.isStep() && n.Kind != kindCall && n.Kind != kindDuration
}

// opensWithTask reports whether n is a subagent's talk whose instruction is its own record, and no step.
func (n *node) opensWithTask() bool {
	return n.talk != nil && n.talk.child && n.talk.input == nil && n.hasRef()
}

// call returns the model call that is the node or holds it, or nil.
func (n *node) call() *node {
	for range maxDepth {
		if n == nil || n.Kind == kindCall {
			return n
		}
		n = n.parent
	}
	return nil
}
