package view

import (
	"slices"
	"strconv"
	"strings"

	"parley/shared/format/strictjson"
)

// stream is an entry of streams.
type stream struct {
	*node
	role, label, namedBy string
	records              int64
	work                 streamWork
	origins              []origin
}

// streamWork sums up the talks of a stream.
type streamWork struct {
	firstTalk string
	steps     int
}

// origin is a step that started a stream.
type origin struct {
	relation *relation
	step     *node
}

// segment is an entry of segments.
type segment struct {
	id    string
	talks int
	span  span
}

func (d *Document) listStreams() {
	work := make(map[string]streamWork)
	for _, t := range slices.Backward(d.talks) {
		work[t.root.Stream] = streamWork{t.root.ID, work[t.root.Stream].steps + t.steps}
	}
	names := make(map[string]string)
	for _, f := range d.files {
		for _, j := range f.journal {
			if names[j.stream] == "" {
				names[j.stream] = j.name
			}
		}
	}
	for _, n := range d.nodesOf(kindStream) {
		s := stream{
			node: n, role: n.attr("role").Text(), label: n.attr("label").Text(),
			records: truncate(n.attr("records")), work: work[n.Stream], origins: d.originsOf(n),
		}
		if s.label == "" && names[n.Stream] != "" {
			s.label, s.namedBy = names[n.Stream], "journal"
		}
		d.streams = append(d.streams, s)
	}
	slices.SortStableFunc(d.streams, func(a, b stream) int { return trueFirst(a.role == "main", b.role == "main") })
}

func (d *Document) originsOf(n *node) (origins []origin) {
	for _, e := range n.edges {
		if step := d.byID(e.From); e.in && e.Type == "starts" && step != nil && step.Stream != "" {
			origins = append(origins, origin{e.relation, step})
		}
	}
	sortEvents(origins, func(o origin) point { return d.pointAt(o.step.Ref) },
		func(a, b origin) int { return strings.Compare(a.relation.ID, b.relation.ID) })
	return origins
}

// talk returns the id of the talk that holds the origin's step, or "" if it finds none
// within mostExamined nodes going up.
func (o origin) talk() string {
	const mostExamined = 24
	for n, i := o.step, 0; n != nil && i < mostExamined; n, i = n.parent, i+1 {
		if n.Kind == kindTalk {
			return n.ID
		}
	}
	return ""
}

// truncate returns a JSON number cut toward zero, or 0 beyond 64 bits. It
// shifts digits, because a float would round them.
func truncate(v strictjson.Value) int64 {
	if v.Kind() != strictjson.Number {
		return 0
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
	shift, _ := strconv.ParseInt(exponent, 10, 32) // 0 if there is none, saturated if it is huge
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	keep := int64(len(digits)-len(fraction)) + shift
	if keep <= 0 || keep > 19 {
		return 0
	}
	sign := mantissa[:len(mantissa)-len(unsigned)]
	return strictjson.Value(sign + (digits + strings.Repeat("0", 19))[:keep]).Int()
}

func (d *Document) listSegments() {
	byID := make(map[string]segment)
	for _, t := range d.talks {
		s := byID[t.segment]
		s.talks++
		s.span.merge(t.span)
		byID[t.segment] = s
	}
	for _, n := range d.nodesOf(kindSegment) {
		s := byID[n.ID]
		s.id = n.ID
		d.segments = append(d.segments, s)
	}
}
