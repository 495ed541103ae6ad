package view

import (
	"cmp"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// content is what a node shows of the records it points to.
type content struct {
	text, state, name string
	bytes             int64
	flags             []string
	dropped           []dropped
	failed            tristate
	result            part

	waited     int64 // from request to result, in ms
	waitJoin   string
	duration   int64
	measuredBy string
}

func (d *Document) contentOf(n *node) (c content) {
	switch r := n.record; {
	case n.isContent():
		if r != nil {
			c.readRecord(n)
		}
		d.readResult(n, &c)
		d.readWait(n, &c)
	case n.Kind == kindCall && r != nil:
		if r.prompt {
			c.flags = slices.DeleteFunc(slices.Clone(r.flags), func(flag string) bool { return !isPromptFlag(flag) })
		}
		if r.hidden {
			c.state, c.bytes = stateOmitted, r.rare.bytes
		}
	}
	return c
}

func (c *content) readRecord(n *node) {
	r := n.record
	switch p := r.ownPart(n.Ref); {
	case p != nil:
		c.text, c.state, c.name, c.bytes, c.failed = p.text, p.state, p.name, p.bytes, p.failed
		if p.isData {
			c.text = cmp.Or(r.readable, p.text)
		}
	case r.hidden:
		c.state, c.bytes = stateOmitted, r.rare.bytes
	default:
		c.text = r.readable
	}
	c.flags = r.flags
	if r.rare == nil {
		return
	}
	c.dropped = r.rare.dropped
	if n.Kind == kindDuration && r.rare.duration != 0 {
		c.text = ""
		c.duration = r.rare.duration
		c.measuredBy = n.attr("measured_by").Text()
	}
}

func (d *Document) readResult(n *node, c *content) {
	for _, ref := range n.resultRefs() {
		p := d.recordAt(ref).resultPart(ref)
		if p == nil {
			continue
		}
		c.result = *p
		c.failed = cmp.Or(c.failed, p.failed)
		if p.text != "" {
			return
		}
	}
}

func (d *Document) readWait(n *node, c *content) {
	const exact = "exact_unique"
	if len(n.Refs) < 2 || !n.attr("result_join").Is(exact) {
		return
	}
	request, result := d.recordAt(n.Refs[0]).time(), d.recordAt(n.Refs[1]).time()
	if result.Valid() && request.Compare(result) <= 0 {
		c.waited = result.MillisSince(request)
		c.waitJoin = exact
	}
}

// usageOf returns what a model call used, from the one fragment its round names.
func (d *Document) usageOf(n *node) *sessiondata.Tokens {
	if n.Kind != kindCall {
		return nil
	}
	ref, wellTyped := sessionflow.ParseRef(n.attr("usage_at"))
	if r := d.recordAt(ref); r != nil && wellTyped {
		return r.usage
	}
	return nil
}

// resultPart returns the named part, or else the first of kind result.
func (r *record) resultPart(ref sessionflow.Ref) *part {
	if p := r.namedPart(ref); p != nil || r == nil {
		return p
	}
	return r.result
}
