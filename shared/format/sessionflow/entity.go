package sessionflow

import (
	"bytes"
	"hash/crc32"
	"unicode/utf8"
	"unsafe"

	"parley/shared/format/strictjson"
)

func (r *reader) readNode() error {
	f := &r.frame
	ref, refFits := ParseRef(f.ref)
	refs, refsFit := r.packRefs(f.refs)
	if !refFits || !refsFit || !f.entityFits(f.kind, f.parent, f.stream) {
		return r.mistyped()
	}
	traits, err := r.readTraits()
	if err != nil {
		return err
	}
	n := Node{Traits: traits, Parent: r.readParent(), Ref: ref, Refs: refs}
	n.Entity, err = r.readEntity("node")
	if err != nil {
		return err
	}
	if f.ref.Kind() != strictjson.Null {
		err = r.checkRef(ref)
	}
	if err == nil {
		err = r.checkRefs(refs)
	}
	for i := 0; err == nil && i < len(n.Bodies); i++ {
		err = r.checkRef(n.Bodies[i].Ref)
	}
	r.round.Nodes = append(r.round.Nodes, n)
	r.retain(len(n.ID), refs.Size())
	return err
}

// retain adds objects of these sizes to NodeBytes, with the allocator's rounding.
func (r *reader) retain(sizes ...int) {
	for _, size := range sizes {
		r.round.NodeBytes += int64(size+size/16+7) &^ 7
	}
}

// recentSlots is how many traits and parents a reader remembers, each under a hash of its spelling.
const recentSlots = 128

type recentTraits struct {
	kind, stream, attrs strictjson.Value
	traits              *Traits
}

type recentParent struct {
	spelled strictjson.Value
	parent  string
}

func slotOf(spelled ...strictjson.Value) (slot uint32) {
	for _, v := range spelled {
		slot = crc32.Update(slot, crc32.IEEETable, v)
	}
	return slot % recentSlots
}

func (r *reader) readTraits() (*Traits, error) {
	f := &r.frame
	recent := &r.traits[slotOf(f.kind, f.stream, f.attrs)]
	if recent.traits == nil || !bytes.Equal(recent.kind, f.kind) || !bytes.Equal(recent.stream, f.stream) || !bytes.Equal(recent.attrs, f.attrs) {
		words := r.words.Bytes
		t := &Traits{Kind: r.words.Text(f.kind), Stream: r.words.Text(f.stream)}
		if err := r.readAttrs(t); err != nil {
			return nil, err
		}
		r.retain(int(unsafe.Sizeof(*t)), int(r.words.Bytes-words), len(t.Attrs), len(t.Bodies)*int(unsafe.Sizeof(BodyRef{})))
		*recent = recentTraits{f.kind, f.stream, f.attrs, t}
	}
	return recent.traits, nil
}

func (r *reader) readParent() string {
	recent := &r.parents[slotOf(r.frame.parent)]
	if !bytes.Equal(recent.spelled, r.frame.parent) {
		*recent = recentParent{r.frame.parent, r.frame.parent.Text()}
		r.retain(len(recent.parent))
	}
	return recent.parent
}

func (r *reader) packRefs(list strictjson.Value) (refs Refs, wellTyped bool) {
	r.scratch = r.scratch[:0]
	for v := range list.Elements() {
		ref, ok := ParseRef(v)
		if !ok || v.Kind() == strictjson.Null {
			return Refs{}, false
		}
		r.scratch = appendRef(r.scratch, ref)
	}
	return Refs{string(r.scratch)}, list.Fits(strictjson.List)
}

func (r *reader) readRelation() error {
	f := &r.frame
	evidence, ok := r.packRefs(f.evidence)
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
	return r.checkRefs(evidence)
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

func (r *reader) checkRefs(refs Refs) error {
	for ref := range refs.All() {
		if err := r.checkRef(ref); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) checkRef(ref Ref) error {
	switch through := r.round.Header.ThroughSeq; {
	case ref.IsZero():
		return r.atLine("a reference to seq 0 row 0 is not a position")
	case ref.Seq < 0 || ref.Row < 0:
		return r.atLine("a reference to a negative seq or row")
	case ref.Seq > through:
		return r.atLine("reference to landed sequence %d, past the round's declared %d", ref.Seq, through)
	}
	return nil
}

// readAttrs sets the node's Attrs and Bodies.
func (r *reader) readAttrs(n *Traits) (err error) {
	const bodiesKey = "provider_bodies"
	if r.frame.attrs == nil {
		return nil
	}
	attrs, ok := r.parser.Parse(r.frame.attrs)
	if !ok {
		return r.atLine("a node's attrs hold more than %d JSON values", MaxAttrValues)
	}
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
