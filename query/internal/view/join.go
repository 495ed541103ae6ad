package view

import (
	"cmp"
	"slices"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// entry is an entry of workspace_changes or tool_executions.
type entry struct {
	*observation
	step *node // may be nil
}

// entrySet collects observations, keeping the first of each identity.
type entrySet struct {
	owners  map[string]*node // by tool-use id
	seen    map[[2]string]bool
	entries []*entry
}

func (s *entrySet) add(found []observation) {
	for i := range found {
		o := &found[i]
		if id := [2]string{o.CapturedBy, o.ID}; !s.seen[id] {
			s.seen[id] = true
			s.entries = append(s.entries, &entry{o, s.owners[o.Tool]})
		}
	}
}

func (s *entrySet) sorted() []*entry {
	const runtime = "claude-code"
	slices.SortFunc(s.entries, func(a, b *entry) int {
		return cmp.Or(a.Time.Compare(b.Time), trueFirst(a.CapturedBy == runtime, b.CapturedBy == runtime), a.ref.Compare(b.ref))
	})
	return s.entries
}

// joinObservations joins change and execution records to steps by tool-use id.
func (d *Document) joinObservations() {
	owners := make(map[string]*node, d.kinds[kindTool]+d.kinds[kindAgentCall])
	for i := range d.nodes {
		if n := &d.nodes[i]; n.record != nil && n.isTool() {
			if id := d.bySeq[n.Ref.Seq].toolUseAt(n.Ref); id != "" {
				owners[id] = n
			}
		}
	}
	d.changes = d.findChanges(&entrySet{owners: owners, seen: map[[2]string]bool{}})
	for _, e := range d.changes {
		if e.step != nil {
			j := e.step.join()
			j.changes = append(j.changes, e)
		}
	}
	executions := entrySet{owners: owners, seen: map[[2]string]bool{}}
	for _, f := range d.files {
		executions.add(f.executions)
	}
	d.executions = executions.sorted()
	for _, e := range d.executions {
		if e.step != nil {
			j := e.step.join()
			j.executions = append(j.executions, e)
		}
	}
}

// findChanges collects the change records that the runtime wrote beside tool results,
// and then those in the plugin's changes files.
func (d *Document) findChanges(set *entrySet) []*entry {
	visited := make(map[position]bool)
	for i := range d.nodes {
		if n := &d.nodes[i]; n.Kind == kindTool {
			for ref := range n.resultRefs().All() {
				if found := d.bySeq[ref.Seq].changesIn(ref.Row); len(found) > 0 && !visited[positionOf(ref)] {
					visited[positionOf(ref)] = true
					set.add(found)
				}
			}
		}
	}
	for _, f := range d.files {
		if f.header.Kind == sessiondata.KindChanges {
			set.add(f.changes)
		}
	}
	return set.sorted()
}

// joinBodies gives each model call its provider bodies. If the rounds record any join,
// it uses only theirs. Otherwise it joins the bodies itself, by their identifiers.
func (d *Document) joinBodies() {
	var calls []*node
	landed := d.sessionAttr("provider_bodies_landed")
	roundsJoin := landed.Kind() != strictjson.Null
	for i := range d.nodes {
		if n := &d.nodes[i]; n.Kind == kindCall {
			calls = append(calls, n)
			if n.Bodies != nil {
				n.join().bodies = n.Bodies
				roundsJoin = true
			}
		}
	}
	d.landed = landed.Int()
	if !roundsJoin && slices.ContainsFunc(d.files, d.isFoldedBodyFile) {
		d.landed = int64(d.joinAsReader(calls))
	}
	for _, n := range calls {
		for _, body := range n.bodies {
			if body.Role == sessionflow.RoleRequest {
				d.prompts++
			}
		}
	}
}

func (d *Document) isFoldedBodyFile(f *Data) bool {
	return f.header.Kind == sessiondata.KindProviderBody && f.number <= d.chain.head.flow.Header.ThroughSeq
}

func (d *Document) joinAsReader(nodes []*node) (bodies int) {
	var landed []*providerbody.Landed
	streams := make(map[string]providerbody.Continuity)
	for _, f := range d.files {
		landed = append(landed, f.landed...)
		if f.header.Kind == sessiondata.KindTranscript {
			streams[f.header.Stream] = streams[f.header.Stream].Then(f.continuity)
		}
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		return !n.hasRef() || n.record != nil && n.record.synthetic
	})
	calls := make([]*providerbody.Call, len(nodes))
	for i, n := range nodes {
		calls[i] = &providerbody.Call{Node: n.ID, Stream: n.Stream, Ref: n.Ref, Gap: streams[n.Stream].Gap}
		if n.record != nil {
			calls[i].Message = d.bySeq[n.Ref.Seq].ids[n.record.call]
		}
		if run := n.parent; run != nil && run.Kind == kindRun && run.record != nil {
			calls[i].Prompt = d.bySeq[run.Ref.Seq].ids[run.record.run]
		}
	}
	bodies = providerbody.Join(landed, calls)
	for i, c := range calls {
		for _, body := range []*providerbody.Landed{c.Request, c.Response} {
			if body != nil {
				j := nodes[i].join()
				j.bodies = append(j.bodies, sessionflow.BodyRef{Role: body.Role, Ref: body.Ref})
			}
		}
	}
	return bodies
}
