package view

import (
	"parley/shared/format/sessionflow"
)

// maxDepth is the depth of the deepest nodes that a tree shows. A root has 0.
const maxDepth = 12

// placed is a node in the depth-first listing of a tree.
type placed struct {
	*node
	depth int
}

func flatten(tree []placed, n *node, depth int) []placed {
	tree = append(tree, placed{n, depth})
	if depth < maxDepth {
		for _, child := range n.children {
			tree = flatten(tree, child, depth+1)
		}
	}
	return tree
}

func (w *writer) wholeTree(root *node) {
	w.tree = flatten(w.tree[:0], root, 0)
	w.node(w.tree)
}

// node writes the first node of a listing, with the descendants that follow
// it there, and returns the rest.
func (w *writer) node(tree []placed) []placed {
	n, rest := tree[0], tree[1:]
	c := w.contentOf(n.node)
	w.open('{')
	w.frame(n.node)
	w.shown(&c)
	if n.depth == 0 && n.talk != nil {
		w.talk(n.talk)
	}
	w.outcome(&c)
	w.joined(n.node)
	if len(rest) > 0 && rest[0].depth > n.depth {
		w.key("children")
		w.open('[')
		for len(rest) > 0 && rest[0].depth > n.depth && w.more() {
			rest = w.node(rest)
		}
		w.close(']')
	}
	if len(n.edges) > 0 {
		objects(w, "edges", n.edges, w.edge)
	}
	w.close('}')
	return rest
}

func (w *writer) frame(n *node) {
	w.str("id", n.ID)
	w.str("kind", n.Kind)
	w.strIfAny("parent", n.Parent)
	w.strIfAny("stream", n.Stream)
	w.num("at", n.record.time().Millis())
	if n.hasRef() {
		w.key("ref")
		w.ref(n.Ref)
	}
	w.refsIfAny("refs", n.Refs)
	if n.Attrs != nil {
		w.key("attrs")
		w.value(n.Attrs)
	}
}

func (w *writer) shown(c *content) {
	w.strIfAny("text", c.text)
	w.strIfAny("state", c.state)
	w.numIfAny("bytes", c.bytes)
	if usage := c.usage; usage != nil {
		w.object("usage", func() {
			w.numIfAny("in", usage.In)
			w.numIfAny("out", usage.Out)
			w.numIfAny("cache_read", usage.CacheRead)
			w.numIfAny("cache_write", usage.CacheWrite)
		})
	}
	if len(c.flags) > 0 {
		list(w, "flags", c.flags, w.text)
	}
	if len(c.dropped) > 0 {
		w.dropped(c.dropped)
	}
}

func (w *writer) talk(t *talk) {
	w.strIfAny("label", w.labelOf(t))
	w.strIfAny("reply", w.replyOf(t))
	w.numIfAny("runs", int64(t.runs))
	w.numIfAny("steps", int64(t.steps))
	w.numIfAny("tools", int64(t.tools))
	w.numIfAny("from", t.span.from)
	w.numIfAny("to", t.span.to)
	if t.child {
		w.bool("child", true)
	}
	w.strIfAny("segment", t.segment)
}

func (w *writer) outcome(c *content) {
	w.strIfAny("name", c.name)
	if c.failed != unset {
		w.bool("failed", c.failed == yes)
	}
	w.strIfAny("result", c.result.text)
	w.strIfAny("result_state", c.result.state)
	w.numIfAny("result_bytes", c.result.bytes)
	w.numIfAny("request_to_result_ms", c.waited)
	w.strIfAny("request_to_result_join", c.waitJoin)
	w.numIfAny("duration_ms", c.duration)
	w.strIfAny("duration_measured_by", c.measuredBy)
}

func (w *writer) joined(n *node) {
	id := func(e *entry) { w.text(e.ID) }
	if len(n.changes) > 0 {
		list(w, "changes", n.changes, id)
	}
	if len(n.executions) > 0 {
		list(w, "executions", n.executions, id)
	}
	if len(n.bodies) > 0 {
		objects(w, "provider_bodies", n.bodies, func(b sessionflow.BodyRef) {
			w.str("role", b.Role)
			w.key("ref")
			w.ref(b.Ref)
		})
	}
}

func (w *writer) edge(e edge) {
	other, dir := e.To, "out"
	if e.in {
		other, dir = e.From, "in"
	}
	w.str("type", e.Type)
	w.str("other", other)
	w.str("dir", dir)
	w.str("quality", e.Quality)
	w.strIfAny("via", e.Via)
}
