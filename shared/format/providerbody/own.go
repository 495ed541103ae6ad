package providerbody

import (
	"bytes"
	"slices"
	"sort"

	"parley/shared/format/sessiondata"
)

// Own returns the bytes of a body that its record holds itself, with a line break for each
// run of other bytes. It is open if own bytes meet others within a word, so that only a
// rebuild shows that word. A usual request is not: it copies whole messages, and its pieces
// are whole values.
func Own(r *sessiondata.Record) (own []byte, open bool) {
	_, rec, ok := readManifest(r)
	if !ok {
		return nil, false
	}
	var parts []part
	for i, p := range r.Parts() {
		if i < r.PartCount-1 && i < maxOwnParts {
			parts = append(parts, newPart(p, nil))
		}
	}
	named := map[int64]bool{}
	// cut is true at the end of a copy, which may be anywhere in its base.
	cut := false
	for seg := range rec.each {
		start := len(own)
		switch i := seg.part.Int(); {
		case seg.lit != nil:
			own = seg.lit.AppendText(own)
		case seg.part != nil && 0 <= i && i < int64(len(parts)) && !named[i]:
			named[i] = true
			content, _ := parts[i].content() // One that does not decode adds nothing.
			own = append(own, content...)
		default:
			isPiece := seg.piece != nil || seg.part != nil && named[i] && !parts[i].unknown
			open = open || cut || !isPiece && start > 0
			cut = !isPiece
			own = append(own, '\n')
			continue
		}
		if len(own) > start {
			open = open || cut && !betweenValues(own[start:])
			cut = false
		}
	}
	return own, open
}

// maxOwnParts is far above the pieces of a real request. Later ones count as other bytes.
const maxOwnParts = 100_000

// betweenValues reports whether JSON that goes on with these bytes is at the end of a value or of a list.
func betweenValues(text []byte) bool {
	return slices.ContainsFunc([]string{"}", "]", `,{`, `, {`, `,"`, `, "`, `"}`}, func(s string) bool { return bytes.HasPrefix(text, []byte(s)) })
}

// pieceMargin is enough for a name that stands before a value. A piece is a whole JSON value,
// so no word runs across its edge.
const pieceMargin = 256

// Novel returns the bytes that a body holds itself, amid those that it takes from other
// bodies as far as margin from each edge. A line break stands for the rest. So any text up
// to that length is in Novel, or else is all in a base or in a holder. It fails if the recipe does.
func (b *Body) Novel(margin int64) ([]byte, error) {
	if err := b.prepare(); err != nil {
		return nil, err
	}
	var novel []byte
	seen := map[*part]bool{}
	for i := range b.sources {
		src := &b.sources[i]
		keep := src.length
		switch {
		case src.base != nil:
			keep = margin
		case src.part != nil && (src.part.holder != b || seen[src.part]):
			keep = pieceMargin
			if src.part.unknown {
				keep = margin
			}
		}
		seen[src.part] = true
		from, to := int64(src.offset), src.end()
		if 2*keep < src.length {
			novel = append(b.appendRange(novel, from, from+keep), '\n')
			from = to - keep
		}
		novel = b.appendRange(novel, from, to)
	}
	return novel, nil
}

// appendRange appends some of the bytes of a prepared body, unchecked.
func (b *Body) appendRange(dst []byte, from, to int64) []byte {
	first := sort.Search(len(b.sources), func(i int) bool { return b.sources[i].end() > from })
	for i := first; i < len(b.sources) && int64(b.sources[i].offset) < to; i++ {
		src := &b.sources[i]
		start, end := max(from-int64(src.offset), 0), min(to-int64(src.offset), src.length)
		switch {
		case src.base != nil:
			dst = src.base.appendRange(dst, start, end)
		case src.part != nil:
			dst = append(dst, src.part.decoded[start:end]...)
		default:
			dst = append(dst, b.literals[src.literal:][start:end]...)
		}
	}
	return dst
}

func (src *source) end() int64 { return int64(src.offset) + src.length }
