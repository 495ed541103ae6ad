package view

import (
	"cmp"
	"slices"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

type relation struct {
	*sessionflow.Relation
	point point
}

// edge is a relation as seen from one of its ends.
type edge struct {
	*relation
	in bool
}

func (d *Document) linkRelations() {
	d.relations = make([]*relation, len(d.chain.relations))
	for i, frame := range d.chain.relations {
		r := &relation{frame, d.earliest(frame.Evidence)}
		d.relations[i] = r
		if n := d.byID(r.From); n != nil {
			j := n.join()
			j.edges = append(j.edges, edge{r, false})
		}
		if n := d.byID(r.To); n != nil {
			j := n.join()
			j.edges = append(j.edges, edge{r, true})
		}
	}
	sortEvents(d.relations, func(r *relation) point { return r.point },
		func(a, b *relation) int { return strings.Compare(a.ID, b.ID) })
	for i := range d.nodes {
		sortEvents(d.nodes[i].edges, func(e edge) point { return e.point },
			func(a, b edge) int { return cmp.Or(strings.Compare(a.ID, b.ID), trueFirst(a.in, b.in)) })
	}
}

// A point is an event's position and time. Within a lane the position orders two
// events, and across lanes the time does. The zero point means that there is none.
type point struct {
	lane string
	ref  sessionflow.Ref
	at   sessiondata.Time
}

func (d *Document) pointAt(ref sessionflow.Ref) point {
	if ref.Seq == 0 {
		return point{}
	}
	p := point{ref: ref, at: d.recordAt(ref).time()}
	if f := d.bySeq[ref.Seq]; f != nil {
		p.lane = f.lane
	}
	return p
}

func (p *point) exists() bool { return p.ref.Seq != 0 }

// byTime puts the earlier point first, and no point last.
func (p *point) byTime(q *point) int {
	return cmp.Or(trueFirst(p.exists(), q.exists()), p.at.Compare(q.at), p.ref.Compare(q.ref))
}

func (p *point) byLane(q *point) int {
	return cmp.Or(trueFirst(p.exists(), q.exists()), strings.Compare(p.lane, q.lane), p.ref.Compare(q.ref))
}

// earliest takes the first of the refs in each lane, and returns the one with the earliest time.
func (d *Document) earliest(refs sessionflow.Refs) (first point) {
	fronts := make(map[string]point)
	for ref := range refs.All() {
		p := d.pointAt(ref)
		if front := fronts[p.lane]; p.byLane(&front) < 0 {
			fronts[p.lane] = p
		}
	}
	for _, p := range fronts {
		if p.byTime(&first) < 0 {
			first = p
		}
	}
	return first
}

// sortEvents puts items in event order, which is a merge of the lanes: each lane is a
// queue by position, and of the items at the queues' fronts the earliest goes next.
// No item can pass one that is ahead of it in its lane. So sortEvents gives each item
// the latest point at or ahead of it, and sorts by that, which yields the same order.
func sortEvents[T any](items []T, pointOf func(T) point, tie func(a, b T) int) {
	if len(items) < 2 {
		return
	}
	type event struct {
		item  T
		point point
		place int // in the queues
	}
	events := make([]*event, len(items))
	for i, item := range items {
		events[i] = &event{item: item, point: pointOf(item)}
	}
	slices.SortFunc(events, func(a, b *event) int {
		if c := a.point.byLane(&b.point); c != 0 {
			return c
		}
		return tie(a.item, b.item)
	})
	for i, e := range events[1:] {
		e.place = i + 1
		if ahead := &events[i].point; ahead.lane == e.point.lane && ahead.byTime(&e.point) > 0 {
			e.point = *ahead
		}
	}
	slices.SortFunc(events, func(a, b *event) int { return cmp.Or(a.point.byTime(&b.point), a.place-b.place) })
	for i, e := range events {
		items[i] = e.item
	}
}
