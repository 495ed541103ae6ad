package sessionflow

import (
	"encoding/binary"
	"iter"
)

// Refs is a list of refs, packed into a few bytes each. The zero value is empty.
type Refs struct{ packed string }

// Empty reports whether there is none.
func (r Refs) Empty() bool { return r.packed == "" }

// Size is the bytes that they take.
func (r Refs) Size() int { return len(r.packed) }

// All yields the refs in order.
func (r Refs) All() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for rest := r; !rest.Empty(); {
			var ref Ref
			if ref, rest = rest.Cut(); !yield(ref) {
				return
			}
		}
	}
}

// Cut returns the first ref, or the zero Ref, and those after it.
func (r Refs) Cut() (first Ref, rest Refs) {
	if r.Empty() {
		return Ref{}, r
	}
	first.HasBlock = r.packed[0] == 1
	rest.packed = r.packed[1:]
	for _, field := range [...]*int64{&first.Seq, &first.Row, &first.Block} {
		var size int
		*field, size = binary.Varint([]byte(rest.packed[:min(len(rest.packed), binary.MaxVarintLen64)]))
		rest.packed = rest.packed[size:]
	}
	return first, rest
}

func appendRef(packed []byte, ref Ref) []byte {
	var hasBlock byte
	if ref.HasBlock {
		hasBlock = 1
	}
	packed = append(packed, hasBlock)
	for _, field := range [...]int64{ref.Seq, ref.Row, ref.Block} {
		packed = binary.AppendVarint(packed, field)
	}
	return packed
}
