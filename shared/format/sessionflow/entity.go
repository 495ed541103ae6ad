package sessionflow

import (
	"bytes"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

func (r *reader) readNode() error {
	f := &r.frame
	ref, refFits := ParseRef(f.ref)
	refs, refsFit := parseRefs(f.refs)
	if !refFits || !refsFit || !f.entityFits(f.kind, f.parent, f.stream) {
		return r.mistyped()
	}
	n := Node{Kind: r.words.Text(f.kind), Parent: r.words.Text(f.parent), Stream: r.words.Text(f.stream), Ref: ref, Refs: refs}
	err := r.readAttrs(&n)
	if err != nil {
		return err
	}
	n.Entity, err = r.readEntity("node")
	if err != nil {
		return err
	}
	if f.ref.Kind() != strictjson.Null {
		err = r.checkRefs(ref)
	}
	if err == nil {
		err = r.checkRefs(refs...)
	}
	for i := 0; err == nil && i < len(n.Bodies); i++ {
		err = r.checkRefs(n.Bodies[i].Ref)
	}
	r.round.Nodes = append(r.round.Nodes, n)
	return err
}

func (r *reader) readRelation() error {
	f := &r.frame
	evidence, ok := parseRefs(f.evidence)
	if !ok || !f.entityFits(f.typ, f.from, f.to, f.quality, f.via) {
		return r.mistyped()
	}
	e, err := r.readEntity("relation")
	if err != nil {
		return err
	}
	rel := Relation{
		Entity: e, Type: r.words.Text(f.typ), From: f.from.Text(), To: f.to.Text(),
		Quality: r.words.Text(f.quality), Via: r.words.Text(f.via), Evidence: evidence,
	}
	if !e.Tombstone && (rel.From == "" || rel.To == "" || rel.Type == "") {
		return r.atLine("relation %s is missing an endpoint or a type", e.ID)
	}
	r.round.Relations = append(r.round.Relations, rel)
	return r.checkRefs(evidence...)
}

func (r *reader) readUnresolved() error {
	f := &r.frame
	if !f.entityFits(f.kind, f.ref, f.reason, f.state) {
		return r.mistyped()
	}
	e, err := r.readEntity("unresolved")
	if err != nil {
		return err
	}
	u := Unresolved{Entity: e, Kind: r.words.Text(f.kind), Ref: f.ref.Text(), Reason: r.words.Text(f.reason), State: r.words.Text(f.state)}
	if !e.Tombstone && u.State != "open" && u.State != "resolved" && u.State != "terminal" {
		return r.atLine("unresolved entry %s has state %s", e.ID, textOrNull(f.state))
	}
	r.round.Unresolved = append(r.round.Unresolved, u)
	return nil
}

// entityFits checks the types of the shared fields and of the given strings.
func (f *frame) entityFits(texts ...strictjson.Value) bool {
	return f.id.Fits(strictjson.String) && strictjson.AllFitInt(f.revision) &&
		f.tombstone.Fits(strictjson.Bool) && strictjson.AllFit(strictjson.String, texts...)
}

func (r *reader) readEntity(frameType string) (Entity, error) {
	e := Entity{ID: r.frame.id.Text(), Tombstone: r.frame.tombstone.True()}
	earlier := r.ids[e.ID]
	revision := r.frame.revision.Int()
	switch {
	case e.ID == "":
		return e, r.atLine("%s frame has no id", frameType)
	case earlier != "":
		return e, r.atLine("id %s appears twice in one round (as %s and %s)", e.ID, earlier, frameType)
	case !r.started:
		return e, reason("the first frame is not a header")
	case revision != r.round.Header.Round:
		return e, r.atLine("revision %d in round %d", revision, r.round.Header.Round)
	}
	r.ids[e.ID] = frameType
	return e, nil
}

func (r *reader) checkRefs(refs ...Ref) error {
	for _, ref := range refs {
		switch through := r.round.Header.ThroughSeq; {
		case ref.IsZero():
			return r.atLine("a reference to seq 0 row 0 is not a position")
		case ref.Seq < 0 || ref.Row < 0:
			return r.atLine("a reference to a negative seq or row")
		case ref.Seq > through:
			return r.atLine("reference to landed sequence %d, past the round's declared %d", ref.Seq, through)
		}
	}
	return nil
}

func parseRefs(list strictjson.Value) (refs []Ref, wellTyped bool) {
	refs = make([]Ref, 0, min(bytes.Count(list, []byte{'{'}), 16))
	for v := range list.Elements() {
		ref, ok := ParseRef(v)
		if !ok || v.Kind() == strictjson.Null {
			return nil, false
		}
		refs = append(refs, ref)
	}
	return refs, list.Fits(strictjson.List)
}

// readAttrs sets the node's Attrs and Bodies.
func (r *reader) readAttrs(n *Node) (err error) {
	const bodiesKey = "provider_bodies"
	if r.frame.attrs == nil {
		return nil
	}
	attrs, _ := r.parser.Parse(r.frame.attrs)
	if bodies := attrs.Get(bodiesKey); bodies != nil {
		n.Bodies, err = r.readBodies(bodies)
		if err != nil {
			return err
		}
		attrs.Delete(bodiesKey)
		if len(attrs.Items) == 0 {
			return nil
		}
	}
	r.scratch = attrs.Append(r.scratch[:0], utf8.RuneError)
	n.Attrs = bytes.Clone(r.scratch)
	return nil
}

func (r *reader) readBodies(list *strictjson.Node) ([]BodyRef, error) {
	const malformed = "provider_bodies is not a list of provider bodies"
	if list.Kind() == strictjson.Null {
		return nil, nil
	}
	if list.Kind() != strictjson.List {
		return nil, r.atLine(malformed)
	}
	bodies := make([]BodyRef, len(list.Items))
	for i := range list.Items {
		entry := &list.Items[i]
		role := entry.Get("role").Raw()
		ref, refFits := ParseRef(entry.Get("ref").Raw())
		switch {
		case entry.Kind() != strictjson.Object || !role.Fits(strictjson.String) || !refFits:
			return nil, r.atLine(malformed)
		case !role.Is(RoleRequest) && !role.Is(RoleResponse):
			return nil, r.atLine(`a provider body has the role "%s"`, role.Text())
		case ref.Seq < 1 || ref.Row < 1:
			return nil, r.atLine("a provider body is at seq %d row %d, which is no position", ref.Seq, ref.Row)
		}
		bodies[i] = BodyRef{Role: r.words.Text(role), Ref: ref}
	}
	return bodies, nil
}
