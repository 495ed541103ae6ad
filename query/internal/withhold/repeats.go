package withhold

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

const (
	// sieveBits is the size of a sieve's index.
	sieveBits = 18
	// probesPerByte bounds the work on one string, far above what real text takes.
	probesPerByte = 4
)

// hiddenTexts finds the texts of a session's hidden records where a request repeats them.
type hiddenTexts struct {
	names map[uint64]Names // by a mark's hash
	// lengths has, for an anchor, bit n-1 set if a mark of n bytes begins with it.
	lengths map[uint64]uint64
	// sieve has a bit for each anchor, and spares most look-ups in lengths.
	sieve    [1 << sieveBits / 64]uint64
	anyShort bool
	// unknown is set if some hidden texts could not be read.
	unknown bool
}

// anchorOf hashes the first anchorBytes of text.
func anchorOf(text []byte) uint64 {
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	return (bits.RotateLeft64(binary.LittleEndian.Uint64(text)*odd1, 31) ^ binary.LittleEndian.Uint64(text[8:])) * odd2
}

func (t *hiddenTexts) sieveBit(anchor uint64) (word *uint64, bit uint64) {
	i := anchor >> (64 - sieveBits)
	return &t.sieve[i/64], 1 << (i % 64)
}

// Learn has requests masked where they repeat the texts of these marks. It counts its
// memory as Hold does.
func (f *Filter) Learn(marks Marks) {
	for _, m := range marks {
		t := f.learned()
		names, known := t.names[m.hash]
		if !known && f.bodies.Count != nil && !f.bodies.Count(markBytes) {
			t.unknown = true
			return
		}
		t.names[m.hash] = names.or(m.names)
		if m.length < anchorBytes {
			t.anyShort = true
			continue
		}
		t.lengths[m.anchor] |= 1 << (m.length - 1)
		word, bit := t.sieveBit(m.anchor)
		*word |= bit
	}
}

// WithholdRequests stands for Learn when a file cannot be read. Any request may repeat
// what it hides, so all are withheld.
func (f *Filter) WithholdRequests() { f.learned().unknown = true }

func (f *Filter) learned() *hiddenTexts {
	if f.texts == nil {
		f.texts = &hiddenTexts{names: map[uint64]Names{}, lengths: map[uint64]uint64{}}
	}
	return f.texts
}

// maskRepeats replaces each hidden text in a string with a marker.
func (m *masker) maskRepeats(n *strictjson.Node) {
	if m.texts == nil || n.Kind() != strictjson.String {
		return
	}
	m.scratch = n.Value.AppendText(m.scratch[:0])
	text, found := m.texts.maskLong(m.scratch)
	if m.texts.anyShort && isMessageKey(n.Key) {
		var foundShort bool
		text, foundShort = m.texts.maskShort(text)
		found = found || foundShort
	}
	if found {
		m.replace(n, strictjson.NewString(text))
	}
}

// isMessageKey reports whether a string under this key, or in a list, may be a message's words.
func isMessageKey(key strictjson.Value) bool {
	return key == nil || key.Is("text") || key.Is("content") || key.Is("input") || key.Is("prompt")
}

// maskLong replaces each run of marked stretches, wherever it stands.
func (t *hiddenTexts) maskLong(text []byte) (masked []byte, found bool) {
	done, probes := 0, probesPerByte*len(text)+blockBytes
	for i := 0; i+anchorBytes <= len(text); i++ {
		anchor := anchorOf(text[i:])
		if word, bit := t.sieveBit(anchor); *word&bit == 0 {
			continue
		}
		for lengths := t.lengths[anchor]; lengths != 0; lengths &= lengths - 1 {
			end := i + bits.TrailingZeros64(lengths) + 1
			if end > len(text) {
				break
			}
			if probes--; probes < 0 {
				return []byte("[withheld]"), true
			}
			names, ok := t.names[maphash.Bytes(seed, text[i:end])]
			if !ok {
				continue
			}
			start := i
			for !utf8.RuneStart(text[start]) {
				start--
			}
			if !found || start > done {
				masked = names.appendMarker(append(masked, text[done:start]...))
			}
			for done, found = max(done, end), true; done < len(text) && !utf8.RuneStart(text[done]); {
				done++
			}
		}
	}
	if !found {
		return text, false
	}
	return append(masked, text[done:]...), true
}

// maskShort replaces a short text where it stands alone: as the whole string, on a line
// of its own, or between tags.
func (t *hiddenTexts) maskShort(text []byte) (masked []byte, found bool) {
	if names, ok := t.short(bytes.TrimSpace(text)); ok {
		return names.appendMarker(nil), true
	}
	done := 0
	for start, end := 0, 0; start < len(text); start = end + 1 {
		end = len(text)
		if n := bytes.IndexAny(text[start:], "\n<>"); n >= 0 {
			end = start + n
		}
		isTag := start > 0 && text[start-1] == '<' || end < len(text) && text[end] == '>'
		if names, ok := t.short(bytes.TrimSpace(text[start:end])); ok && !isTag {
			masked = names.appendMarker(append(masked, text[done:start]...))
			done, found = end, true
		}
	}
	if !found {
		return text, false
	}
	return append(masked, text[done:]...), true
}

func (t *hiddenTexts) short(text []byte) (names Names, ok bool) {
	if len(text) < anchorBytes {
		names, ok = t.names[maphash.Bytes(seed, text)]
	}
	return names, ok
}

func (n Names) appendMarker(dst []byte) []byte {
	return append(dst, "[withheld: "+n.List()[0]+"]"...)
}
