package secrets

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// A gram is gramBytes folded bytes.
type gram uint32

// fold makes capitals small. It merges a few other bytes too, which only costs a try of a pattern.
func fold(b byte) byte { return b | 0x20 }

func gramAt(text []byte) gram { return gram(binary.LittleEndian.Uint32(text) | 0x20202020) }

const slotBits = 15

func (g gram) slot() uint32 { return uint32(g) * 0x9e3779b1 >> (32 - slotBits) }

// The scanner also looks at these: escapes that may hide a keyword, and the words that mark
// a part of a record as encoded.
var (
	unicodeEscape              = gramAt([]byte(`\u00`))
	escapedSlash, twiceEscaped = gramAt([]byte(`:\/\`)), gramAt([]byte(`:\\/`))
	base64Part, mediaPart      = gramAt([]byte(`e64"`)), gramAt([]byte(`dia"`))
)

// The filter sees a window of text as four pairs of bytes, and has the keywords in 16 buckets.
const (
	windowBytes = 8
	buckets     = 16
)

// keywords finds the rules to try at a place in a text. Every byte that is read passes its
// filter, which is the shift-or algorithm, two bytes a step.
type keywords struct {
	// misfits has, for each pair of bytes, a bit for each place in the window and each bucket.
	// It is set if no keyword of that bucket has the pair there.
	misfits [1 << 16]uint64
	byGram  map[gram][]keyword
	// slots spares most of the filter's false hits a look in byGram.
	slots [1 << slotBits]bool
	// letters has the bytes of the keywords.
	letters [256]bool
}

type keyword struct {
	word string
	rule *rule
}

func newKeywords(list []*rule) *keywords {
	k := &keywords{byGram: map[gram][]keyword{}}
	var anyPair uint64
	add := func(word string, ofMany bool) {
		k.slots[gramAt([]byte(word)).slot()] = true
		for begin := range 2 {
			anyPair |= k.fit(word, begin, bucketOf(word, begin, ofMany))
		}
	}
	for _, g := range [...]gram{unicodeEscape, escapedSlash, twiceEscaped, base64Part, mediaPart} {
		add(string(binary.LittleEndian.AppendUint32(nil, uint32(g))), false)
	}
	for _, r := range list {
		for _, word := range r.words {
			add(word, len(r.words) > manyWords)
			g := gramAt([]byte(word))
			k.byGram[g] = append(k.byGram[g], keyword{word, r})
			for i := range word {
				k.letters[word[i]] = true
			}
		}
	}
	for pair, fits := range &k.misfits {
		k.misfits[pair] = ^(fits | anyPair)
	}
	return k
}

// fit sets the bits of a word that begins at a byte of the window, and returns those of the
// places that it does not reach.
func (k *keywords) fit(word string, begin, bucket int) (anyPair uint64) {
	spellings := func(at int) []byte {
		if at -= begin; at < 0 || at >= len(word) {
			return anyByte
		}
		return []byte{word[at], word[at] &^ 0x20}
	}
	for place := range windowBytes / 2 {
		bit := uint64(1) << (place*buckets + bucket)
		if 2*place-begin >= len(word) {
			anyPair |= bit
			continue
		}
		for _, first := range spellings(2 * place) {
			for _, second := range spellings(2*place + 1) {
				k.misfits[int(first)|int(second)<<8] |= bit
			}
		}
	}
	return anyPair
}

var anyByte = func() (all []byte) {
	for b := range 256 {
		all = append(all, byte(b))
	}
	return all
}()

// manyWords is more than a rule has unless one of their letters is any of a class.
const manyWords = 16

// bucketOf keeps apart the words that would let much through for the rest of a bucket: short
// ones, which leave places open, and those of a class.
func bucketOf(word string, begin int, ofMany bool) int {
	spread := int(word[0]) + int(word[1])
	switch length := len(word) + begin; {
	case ofMany:
		return 2*begin + spread%2
	case length >= 7:
		return 4 + spread%5
	case length == 6:
		return 9 + spread%2
	case length == 4:
		return 11
	case begin == 0:
		return 12
	}
	return 13 + spread%3
}

// places yields each place where a keyword may begin, in order.
func (k *keywords) places(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		try := func(at int) bool { return !k.slots[gramAt(text[at:]).slot()] || yield(at) }
		state, end := ^uint64(0), 0
		for {
			var found bool
			if state, end, found = k.advance(text, state, end); !found {
				break
			}
			if !try(end-windowBytes) || !try(end-windowBytes+1) {
				return
			}
		}
		// No whole window begins here.
		for at := max(0, end-windowBytes+2); at+gramBytes <= len(text); at++ {
			if !try(at) {
				return
			}
		}
	}
}

// advance reads on to the end of a window that some bucket fits.
func (k *keywords) advance(text []byte, state uint64, at int) (_ uint64, end int, found bool) {
	const noneFits = 1<<64 - 1<<(64-buckets)
	for misfits := &k.misfits; at+8 <= len(text); at += 8 {
		w := text[at : at+8 : at+8]
		if state = state<<buckets | misfits[binary.LittleEndian.Uint16(w)]; state < noneFits {
			return state, at + 2, true
		}
		if state = state<<buckets | misfits[binary.LittleEndian.Uint16(w[2:])]; state < noneFits {
			return state, at + 4, true
		}
		if state = state<<buckets | misfits[binary.LittleEndian.Uint16(w[4:])]; state < noneFits {
			return state, at + 6, true
		}
		if state = state<<buckets | misfits[binary.LittleEndian.Uint16(w[6:])]; state < noneFits {
			return state, at + 8, true
		}
	}
	return state, at, false
}

// mayBegin reports whether text begins with the word, or with a part of it and then an escape
// that may stand for the next letter.
func mayBegin(text []byte, word string) bool {
	for i := range min(len(word), len(text)) {
		switch text[i] {
		case '%', escape:
			return true
		case '\\':
			rest := bytes.TrimLeft(text[i:], `\`)
			return len(rest) > 0 && (rest[0] == 'u' || rest[0] == '/')
		}
		if fold(text[i]) != word[i] {
			return false
		}
	}
	return len(text) >= len(word)
}
