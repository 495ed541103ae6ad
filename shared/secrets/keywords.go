package secrets

import "encoding/binary"

// A gram is gramBytes folded bytes.
type gram uint32

// fold makes capitals small. It merges a few other bytes too, which only costs a try of a pattern.
func fold(b byte) byte { return b | 0x20 }

func gramAt(text []byte) gram { return gram(binary.LittleEndian.Uint32(text) | 0x20202020) }

const filterBits = 18

func (g gram) slot() uint32 { return uint32(g) * 0x9e3779b1 >> (32 - filterBits) }

// keywords finds the rules to try at a place in a text.
type keywords struct {
	// filter has a bit for each gram that deserves a look. It fits the processor's nearest cache.
	filter [1 << filterBits / 64]uint64
	byGram map[gram][]keyword
	// letters has the bytes of those grams.
	letters [256]bool
}

type keyword struct {
	word string
	rule *rule
}

// The scanner also looks at these: escapes that may hide a keyword, and the words that mark
// a part of a record as encoded.
var (
	unicodeEscape              = gramAt([]byte(`\u00`))
	escapedSlash, twiceEscaped = gramAt([]byte(`:\/\`)), gramAt([]byte(`:\\/`))
	base64Part, mediaPart      = gramAt([]byte(`e64"`)), gramAt([]byte(`dia"`))
)

func (k *keywords) add(r *rule) {
	if k.byGram == nil {
		k.byGram = map[gram][]keyword{}
		for _, g := range [...]gram{unicodeEscape, escapedSlash, twiceEscaped, base64Part, mediaPart} {
			k.set(g)
		}
	}
	for _, word := range r.words {
		g := gramAt([]byte(word))
		k.set(g)
		k.byGram[g] = append(k.byGram[g], keyword{word, r})
		for i := range gramBytes {
			k.letters[word[i]] = true
		}
	}
}

func (k *keywords) set(g gram) { k.filter[g.slot()/64] |= 1 << (g.slot() % 64) }

func (k *keywords) has(g gram) bool { return k.filter[g.slot()/64]&(1<<(g.slot()%64)) != 0 }

// next returns the first place from at on whose gram is in the filter, or -1. Every byte that
// is read passes through this loop, so it takes four grams from one load and branches once.
func (k *keywords) next(text []byte, at int) int {
	bit := func(w uint64) uint64 {
		slot := gram(w).slot()
		return k.filter[slot/64] >> (slot % 64)
	}
	for ; at+8 <= len(text); at += 4 {
		w := binary.LittleEndian.Uint64(text[at:at+8]) | 0x2020202020202020
		if (bit(w)|bit(w>>8)|bit(w>>16)|bit(w>>24))&1 != 0 {
			break
		}
	}
	for ; at+gramBytes <= len(text); at++ {
		if k.has(gramAt(text[at:])) {
			return at
		}
	}
	return -1
}

// mayBegin reports whether text begins with the word, or with a part of it and then an escape.
func mayBegin(text []byte, word string) bool {
	for i := range min(len(word), len(text)) {
		if isEscape := text[i] == '\\' || text[i] == '%' || text[i] == escape; isEscape || fold(text[i]) != word[i] {
			return isEscape
		}
	}
	return len(text) >= len(word)
}
