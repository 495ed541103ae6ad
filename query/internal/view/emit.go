package view

import (
	"strconv"

	"parley/shared/format/strictjson"
)

// An emitter appends one syntax to a buffer, as the walk of a document calls it.
type emitter interface {
	// open starts an object or a list, given '{' or '['; close takes '}' or ']'.
	open(bracket byte)
	close(bracket byte)
	// key starts a member whose key is the format's own and needs no quoting.
	key(name string)
	// textKey starts a member whose key comes from the files.
	textKey(name string)
	text(s string)
	int(n int64)
	// literal writes null, true or false.
	literal(word string)
	// value writes compact JSON without repeated keys.
	value(v strictjson.Value)
	// members writes the members of such an object into the open one.
	members(object strictjson.Value)
	// fork returns an emitter that goes on from the same place, into another buffer.
	fork(into *buffer) emitter
}

// buffer is the output that has not been written yet.
type buffer struct {
	out []byte
	// drain is its writer's more, for an emitter within a long value.
	drain func() bool
}

type jsonEmitter struct {
	*buffer
	comma bool // the next key or element needs one before it
}

// start separates what comes next from the value before.
func (e *jsonEmitter) start(commaAfter bool) []byte {
	out := e.out
	if e.comma {
		out = append(out, ',')
	}
	e.comma = commaAfter
	return out
}

func (e *jsonEmitter) fork(into *buffer) emitter { return &jsonEmitter{into, e.comma} }

func (e *jsonEmitter) open(bracket byte) { e.out = append(e.start(false), bracket) }

func (e *jsonEmitter) close(bracket byte) {
	e.out = append(e.out, bracket)
	e.comma = true
}

func (e *jsonEmitter) key(name string) {
	e.out = append(append(append(e.start(false), '"'), name...), '"', ':')
}

func (e *jsonEmitter) textKey(name string) {
	e.out = append(strictjson.AppendString(e.start(false), name), ':')
}

func (e *jsonEmitter) text(s string) { e.out = strictjson.AppendString(e.start(true), s) }

func (e *jsonEmitter) int(n int64) { e.out = strconv.AppendInt(e.start(true), n, 10) }

func (e *jsonEmitter) literal(word string) { e.out = append(e.start(true), word...) }

func (e *jsonEmitter) value(v strictjson.Value) { e.out = append(e.start(true), v...) }

func (e *jsonEmitter) members(object strictjson.Value) {
	if inner := object[1 : len(object)-1]; len(inner) > 0 {
		e.value(inner)
	}
}
