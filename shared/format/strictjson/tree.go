package strictjson

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// A Node is a JSON value as an ordered tree that can be edited. A repeated key
// appears once, with its last value at its first position.
type Node struct {
	// Key is the key as spelled, when the node is a member of an object.
	Key Value
	// Value is the value as spelled. For a container it only tells the kind:
	// edits to Items do not show in it.
	Value Value
	// Items are the members of an object or the elements of a list.
	Items []Node
	// Verbatim makes Append write Value as it is.
	Verbatim bool
}

// NewString returns a string node.
func NewString[T ~string | ~[]byte](text T) Node {
	return Node{Value: AppendString(make([]byte, 0, len(text)+len(text)/8+2), text)}
}

// NewInt returns a number node.
func NewInt(n int64) Node { return Node{Value: strconv.AppendInt(nil, n, 10)} }

// NewList returns a list node.
func NewList(elements ...Node) Node { return Node{Value: Value("[]"), Items: elements} }

// NewObject returns an object node with no members.
func NewObject() Node { return Node{Value: Value("{}")} }

// Kind returns the type of n. A nil node is Null.
func (n *Node) Kind() Kind { return n.Raw().Kind() }

// Raw returns n's Value, or nil for a nil node.
func (n *Node) Raw() Value {
	if n == nil {
		return nil
	}
	return n.Value
}

// Get returns the member with the given key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := range n.Items {
		if n.Items[i].Key.Is(key) {
			return &n.Items[i]
		}
	}
	return nil
}

// Replace gives n another value and keeps its key.
func (n *Node) Replace(value Node) {
	value.Key = n.Key
	*n = value
}

// Set replaces the member with the given key in place, or appends one.
func (n *Node) Set(key string, value Node) {
	if member := n.Get(key); member != nil {
		member.Replace(value)
		return
	}
	value.Key = AppendString(nil, key)
	n.Items = append(n.Items, value)
}

// Delete removes the member with the given key, and reports whether it was there.
func (n *Node) Delete(key string) bool {
	before := len(n.Items)
	n.Items = slices.DeleteFunc(n.Items, func(m Node) bool { return m.Key.Is(key) })
	return len(n.Items) < before
}

// Append encodes n without white space: numbers as spelled, strings as
// AppendString writes them, and an unpaired surrogate as the given rune.
func (n *Node) Append(dst []byte, unpaired rune) []byte {
	kind := n.Kind()
	switch {
	case n.Verbatim || kind < String:
		return append(dst, n.Value...)
	case kind == String:
		return n.Value.AppendEncoded(dst, unpaired)
	}
	dst = append(dst, n.Value[0])
	for i := range n.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if kind == Object {
			dst = append(n.Items[i].Key.AppendEncoded(dst, unpaired), ':')
		}
		dst = n.Items[i].Append(dst, unpaired)
	}
	return append(dst, n.Value[len(n.Value)-1])
}

// AppendEncoded appends string v in the spelling of AppendString, with an
// unpaired surrogate as the given rune.
func (v Value) AppendEncoded(dst []byte, unpaired rune) []byte {
	if v.encoded() {
		return append(dst, v...)
	}
	return AppendString(dst, v.decode(make([]byte, 0, len(v)), math.MaxInt, unpaired))
}

// encoded reports whether string v is ASCII that AppendString would spell the same.
func (v Value) encoded() bool {
	for rest := v[1:]; ; rest = rest[2:] {
		rest = rest[plainPrefix(rest):]
		if rest[0] != '\\' || rest[1] == 'u' || rest[1] == '/' {
			return rest[0] == '"'
		}
	}
}

// A Parser builds trees, reusing its memory from one to the next. The zero
// value is ready to use.
type Parser struct {
	// MaxValues, if positive, makes Parse refuse a text with more values.
	MaxValues int

	values int
	open   []Node // items of the containers being read
	slab   []Node // items of finished containers
}

// Parse returns the tree of text, and whether text is JSON. The tree aliases
// text and is valid until the next call.
func (p *Parser) Parse(text []byte) (Node, bool) {
	p.values, p.open, p.slab = 0, p.open[:0], p.slab[:0]
	if p.open == nil {
		p.open = make([]Node, 0, 32)
	}
	s := Scan(text)
	root := p.node(&s, nil)
	return root, s.End()
}

func (p *Parser) node(s *Scanner, key Value) Node {
	p.values++
	if p.values-1 == p.MaxValues && p.MaxValues > 0 {
		s.fail()
	}
	mark := s.Mark()
	base := len(p.open)
	switch {
	case s.Object():
		for s.Member() {
			member := p.node(s, s.spelledKey())
			p.open = append(p.open, member)
		}
		p.open = p.open[:base+len(dropRepeats(p.open[base:]))]
	case s.List():
		for s.Element() {
			element := p.node(s, nil)
			p.open = append(p.open, element)
		}
	default:
		return Node{Key: key, Value: s.Value()}
	}
	items := p.keep(p.open[base:])
	p.open = p.open[:base]
	return Node{Key: key, Value: s.Since(mark), Items: items}
}

func (p *Parser) keep(items []Node) []Node {
	const maxSlab = 4096
	if len(items) > cap(p.slab)-len(p.slab) {
		p.slab = make([]Node, 0, max(len(items), min(2*cap(p.slab)+32, maxSlab)))
	}
	start := len(p.slab)
	p.slab = append(p.slab, items...)
	return slices.Clip(p.slab[start:])
}

// dropRepeats merges members with equal keys, in place.
func dropRepeats(members []Node) []Node {
	if plainlyDistinct(members) {
		return members
	}
	first := make(map[string]int, len(members))
	kept := members[:0]
	for _, m := range members {
		key := m.Key.Text()
		if i, ok := first[key]; ok {
			kept[i].Replace(m)
			continue
		}
		first[key] = len(kept)
		kept = append(kept, m)
	}
	return kept
}

// plainlyDistinct is the fast path for the usual object, and needs no map. It reports
// whether the keys are few, unescaped and all different.
func plainlyDistinct(members []Node) bool {
	const few = 24
	if len(members) > few {
		return false
	}
	for i := range members {
		key := members[i].Key
		if plainPrefix(key[1:]) != len(key)-2 {
			return false
		}
		for j := range i {
			if bytes.Equal(key, members[j].Key) {
				return false
			}
		}
	}
	return true
}
