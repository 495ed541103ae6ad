package providerbody

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// DefaultBudget is the usual bound, in bytes, on what one rebuild may need.
const DefaultBudget = 100 << 20

// A body's own digest proves its bytes. Those of its bases are checked too, but only if
// that work is in proportion to the body, as it is for a chain of bodies that grow.
const (
	baseBytesFree = 64 << 10
	baseBytesMost = 16 << 20
)

const (
	// stepsPerLook and hashBytesPerLook are the work between two looks at the context.
	stepsPerLook     = 1 << 12
	hashBytesPerLook = 4 << 20
)

// Rebuild returns the body's bytes, checked against its manifest. It fails before it
// starts if the body needs more than the budget. Its work follows the size of the recipes
// and of the result, and unless ctx ends, its outcome never depends on what was rebuilt before.
func (b *Body) Rebuild(ctx context.Context, budget int64) ([]byte, error) {
	if need := b.needs(); need > budget {
		return nil, fmt.Errorf("rebuilding the body needs %d bytes; the budget, maxResponseBytes, is %d", need, budget)
	}
	if err := b.prepare(); err != nil {
		return nil, err
	}
	if b.baseBytes <= min(baseBytesFree+maxDepth*b.bytes, baseBytesMost) {
		if err := b.checkBases(ctx); err != nil {
			return nil, err
		}
	}
	return b.build(ctx)
}

// Needs returns the most memory that Rebuild takes for any body of a file.
func (s *Session) Needs(seq, budget int64) (most int64) {
	for _, r := range s.files[seq].rows {
		if r.body != nil && r.body.needs() <= budget {
			most = max(most, r.body.needs())
		}
	}
	return most
}

// needs returns the memory that a rebuild needs as the format defines it, which is for
// a reader that builds each base in full.
func (b *Body) needs() int64 {
	if b.measured {
		return b.need
	}
	b.measured = true
	b.need = b.bytes
	var before int64
	for _, src := range b.sources {
		size := src.length
		if src.base != nil {
			b.need = max(b.need, before+max(src.base.needs(), src.base.bytes+src.length))
		} else if src.part != nil {
			size = max(src.part.bytes, 0)
		}
		before += min(size, b.bytes-before)
	}
	return b.need
}

// prepare finds every fault of a body and its bases but a wrong digest. It builds nothing.
func (b *Body) prepare() error {
	if !b.prepared {
		b.prepared = true
		b.fault = b.prepareSources()
	}
	return b.fault
}

func (b *Body) prepareSources() error {
	var size int64
	seen := map[*Body]bool{}
	for i := range b.sources {
		switch src := &b.sources[i]; {
		case src.part != nil:
			content, err := src.part.content()
			if err != nil {
				return err
			}
			src.length = int64(len(content))
		case src.base != nil && !seen[src.base]:
			if err := src.base.prepare(); err != nil {
				return baseError{src.base, err}
			}
			seen[src.base] = true
			b.unchecked = append(b.unchecked, src.base)
			b.baseBytes = min(b.baseBytes+src.base.bytes+src.base.baseBytes, baseBytesMost+1)
		}
		b.sources[i].offset = int32(size)
		size += b.sources[i].length
		if size > b.bytes {
			return fmt.Errorf("the recipe gives more than the %d bytes that the manifest claims", b.bytes)
		}
	}
	if size < b.bytes {
		return fmt.Errorf("the recipe gives %d bytes, the manifest claims %d", size, b.bytes)
	}
	// Dropping the empty sources keeps a builder's work in proportion to its output.
	b.sources = slices.DeleteFunc(b.sources, func(src source) bool { return src.length == 0 })
	return nil
}

// baseError is the fault of a base. Many bodies may keep one, so it is worded only when shown.
type baseError struct {
	base *Body
	err  error
}

func (e baseError) Error() string {
	return fmt.Sprintf("base at seq %d row %d: %v", e.base.Seq, e.base.Row, e.err)
}

func (e baseError) Unwrap() error { return e.err }

// checkBases checks the digests of all that a prepared body copies from, each only once.
func (b *Body) checkBases(ctx context.Context) error {
	for ; len(b.unchecked) > 0; b.unchecked = b.unchecked[1:] {
		base := b.unchecked[0]
		err := base.checkBases(ctx)
		if err == nil && !base.hashed {
			_, err = base.build(ctx)
		}
		if err = cmp.Or(err, base.mismatch); err != nil {
			return baseError{base, err}
		}
	}
	return nil
}

// build returns the bytes of a prepared body, if they have its digest.
func (b *Body) build(ctx context.Context) ([]byte, error) {
	if b.mismatch != nil {
		return nil, b.mismatch
	}
	w := builder{out: make([]byte, 0, b.bytes), written: map[*Body][]byte{}}
	if err := w.expand(ctx, b, b.bytes); err != nil {
		return nil, err
	}
	h := sha256.New()
	for chunk := range slices.Chunk(w.out, hashBytesPerLook) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		h.Write(chunk)
	}
	b.hashed = true
	if digest := hex.EncodeToString(h.Sum(nil)); digest != b.sha256 {
		b.mismatch = fmt.Errorf("the rebuilt body has the digest %s, the manifest claims %.200q", digest, b.sha256)
		return nil, b.mismatch
	}
	return w.out, nil
}

// builder writes one body. It visits only the bytes that are copied from a base.
type builder struct {
	// out has room for the whole body, so it never moves.
	out []byte
	// written has the longest beginning of each base that is in out already.
	written map[*Body][]byte
	steps   int
}

// expand appends the first n bytes of a prepared body.
func (w *builder) expand(ctx context.Context, b *Body, n int64) error {
	for i := 0; n > 0; i++ {
		if w.steps++; w.steps%stepsPerLook == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		src := &b.sources[i]
		take := min(n, src.length)
		n -= take
		if src.part != nil {
			w.out = append(w.out, src.part.decoded[:take]...)
			continue
		}
		if src.base == nil {
			w.out = append(w.out, b.literals[src.literal:][:take]...)
			continue
		}
		if known := w.written[src.base]; take <= int64(len(known)) {
			w.out = append(w.out, known[:take]...)
			continue
		}
		start := len(w.out)
		if err := w.expand(ctx, src.base, take); err != nil {
			return err
		}
		w.written[src.base] = w.out[start:]
	}
	return nil
}
