package view

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"

	"parley/shared/format/sessionflow"
)

// Format is a serialisation of the document.
type Format int

// The formats.
const (
	JSON Format = iota
	YAML
)

// chunkBytes is how much output gathers before it is written.
const chunkBytes = 128 << 10

// writer is one walk of a document. After an error it sends nothing more, and its loops end.
type writer struct {
	emitter
	*buffer
	doc *Document
	// reread has, by seq, files with the text that the document's own lack.
	reread map[int64]*Data
	send   func([]byte) error
	err    error
	tree   []placed // reused from one tree to the next
}

// write emits one object, whose members come from body, a chunk at a time.
func (d *Document) write(ctx context.Context, out io.Writer, f Format, body func(*writer)) error {
	w := &writer{doc: d, buffer: &buffer{out: make([]byte, 0, chunkBytes+chunkBytes/4)}}
	w.drain = w.more
	w.send = func(chunk []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := out.Write(chunk)
		return err
	}
	w.emitter = &jsonEmitter{buffer: w.buffer}
	if f == YAML {
		w.emitter = &yamlEmitter{buffer: w.buffer}
	}
	w.open('{')
	body(w)
	w.close('}')
	if f == YAML {
		w.out = append(w.out, '\n')
	}
	w.flush()
	return w.err
}

func (w *writer) flush() {
	if w.err == nil {
		w.err = w.send(w.out)
	}
	w.out = w.out[:0]
}

// more sends the buffer if it holds a full chunk, and reports whether to go on.
func (w *writer) more() bool {
	if len(w.out) >= chunkBytes {
		w.flush()
	}
	return w.err == nil
}

// list writes a member that is a list, calling element for each item.
func list[T any](w *writer, key string, items []T, element func(T)) {
	w.key(key)
	w.open('[')
	for i := 0; i < len(items) && w.more(); i++ {
		element(items[i])
	}
	w.close(']')
}

// objects writes a member that is a list of objects.
func objects[T any](w *writer, key string, items []T, members func(T)) {
	list(w, key, items, func(item T) {
		w.open('{')
		members(item)
		w.close('}')
	})
}

func (w *writer) object(key string, members func()) {
	w.key(key)
	w.open('{')
	members()
	w.close('}')
}

func (w *writer) str(key, s string) {
	w.key(key)
	w.text(s)
}

func (w *writer) num(key string, n int64) {
	w.key(key)
	w.int(n)
}

func (w *writer) count(key string, n int) { w.num(key, int64(n)) }

func (w *writer) bool(key string, b bool) {
	w.key(key)
	w.literal(strconv.FormatBool(b))
}

func (w *writer) null(key string) {
	w.key(key)
	w.literal("null")
}

func (w *writer) strIfAny(key, s string) {
	if s != "" {
		w.str(key, s)
	}
}

func (w *writer) numIfAny(key string, n int64) {
	if n != 0 {
		w.num(key, n)
	}
}

func (w *writer) strOrNull(key, s string) {
	if s == "" {
		w.null(key)
		return
	}
	w.str(key, s)
}

func (w *writer) numOrNull(key string, n int64, present bool) {
	if !present {
		w.null(key)
		return
	}
	w.num(key, n)
}

func (w *writer) counts(key string, counts map[string]int) {
	w.object(key, func() {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			w.textKey(name)
			w.int(int64(counts[name]))
		}
	})
}

func (w *writer) ref(ref sessionflow.Ref) {
	w.open('{')
	w.num("seq", ref.Seq)
	w.num("row", ref.Row)
	if ref.HasBlock {
		w.num("block", ref.Block)
	}
	w.close('}')
}

func (w *writer) refsIfAny(key string, refs sessionflow.Refs) {
	if refs.Empty() {
		return
	}
	w.key(key)
	w.open('[')
	for ref := range refs.All() {
		if !w.more() {
			break
		}
		w.ref(ref)
	}
	w.close(']')
}
