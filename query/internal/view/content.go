package view

import (
	"cmp"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// content is what a node shows of the records it points to.
type content struct {
	text, state, name string
	bytes             int64
	usage             *sessiondata.Tokens
	flags             []string
	dropped           droppedList
	failed            tristate
	result            part

	waited     int64 // from request to result, in ms
	waitJoin   string
	duration   int64
	measuredBy string
}

// textAt returns the text of the record that ref points to, or nil if there is no such record.
func (w *writer) textAt(ref sessionflow.Ref) *recordText {
	switch r := w.doc.recordAt(ref); {
	case r == nil:
		return nil
	case r.text != nil:
		return r.text
	}
	return w.reread[ref.Seq].recordAt(ref.Row).text
}

func (w *writer) contentOf(n *node) (c content) {
	switch {
	case n.isContent():
		if t := w.textAt(n.Ref); t != nil {
			c.readRecord(n, t)
		}
		w.readResult(n, &c)
		w.doc.readWait(n, &c)
	case n.Kind == kindCall:
		if t := w.textAt(n.Ref); t != nil {
			c.flags = t.promptFlags()
			if t.hidden {
				c.state, c.bytes = stateOmitted, t.rare.bytes
			}
		}
		if t := w.textAt(n.usageRef()); t != nil {
			c.usage = t.usage
		}
	}
	return c
}

func (c *content) readRecord(n *node, t *recordText) {
	switch p, ok := t.ownPart(n.Ref); {
	case ok:
		c.text, c.state, c.name, c.bytes, c.failed = p.text, p.state, p.name, p.bytes, p.failed
		if p.yields {
			c.text = cmp.Or(t.readable, p.text)
		}
	case t.hidden:
		c.state, c.bytes = stateOmitted, t.rare.bytes
	default:
		c.text = t.readable
	}
	c.flags = t.flags
	if t.rare == nil {
		return
	}
	c.dropped = t.rare.dropped
	if n.Kind == kindDuration && t.rare.duration != 0 {
		c.text = ""
		c.duration = t.rare.duration
		c.measuredBy = n.attr("measured_by").Text()
	}
}

func (w *writer) readResult(n *node, c *content) {
	for ref := range n.resultRefs().All() {
		p, ok := w.textAt(ref).resultPart(ref)
		if !ok {
			continue
		}
		c.result = p
		c.failed = cmp.Or(c.failed, p.failed)
		if p.text != "" {
			return
		}
	}
}

func (d *Document) readWait(n *node, c *content) {
	const exact = "exact_unique"
	first, rest := n.Refs.Cut()
	if rest.Empty() || !n.attr("result_join").Is(exact) {
		return
	}
	second, _ := rest.Cut()
	request, result := d.recordAt(first).time(), d.recordAt(second).time()
	if result.Valid() && request.Compare(result) <= 0 {
		c.waited = result.MillisSince(request)
		c.waitJoin = exact
	}
}

// usageRef points to the one fragment that says what a model call used, or is zero.
func (n *node) usageRef() sessionflow.Ref {
	if ref, wellTyped := sessionflow.ParseRef(n.attr("usage_at")); wellTyped {
		return ref
	}
	return sessionflow.Ref{}
}

// labelOf returns the text of a talk's input. For a talk without an input, it returns
// the first text that the runtime injected and that a person would recognise.
func (w *writer) labelOf(t *talk) string {
	for _, n := range t.labelSources() {
		if n == nil || n.record == nil {
			continue
		}
		text := w.textAt(n.Ref)
		isPrompt := n.Kind == kindInjection && text.promptFlags() != nil
		if !isPrompt && text.readable != "" && !strings.HasPrefix(text.readable, `{"type":"deferred_tools_delta"`) {
			return text.readable
		}
	}
	return ""
}

func (w *writer) replyOf(t *talk) string {
	if t.reply == nil || t.reply.record == nil {
		return ""
	}
	return w.textAt(t.reply.Ref).readable
}
