// Package letters says which characters count as the same in a search.
package letters

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Accents are the marks that people leave out when they type: those of Latin, Greek and
// Cyrillic, and the vowel points of Hebrew and Arabic. Other scripts' marks make other words.
var Accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x300, Hi: 0x36f, Stride: 1}, {Lo: 0x5b0, Hi: 0x5bd, Stride: 1}, {Lo: 0x5c1, Hi: 0x5c2, Stride: 1}, {Lo: 0x64b, Hi: 0x655, Stride: 1},
}}

// lastAccented is above every letter that is written with one of the Accents, and every quote.
const lastAccented = 0x2200

// bases has each character's form without its accent, stroke or curl.
var bases = sync.OnceValue(func() map[rune]rune {
	bases := map[rune]rune{'ø': 'o', 'ł': 'l', 'đ': 'd', 'ħ': 'h', '‘': '\'', '’': '\'', '‚': '\'', '“': '"', '”': '"', '„': '"', '«': '"', '»': '"'}
	for r := rune(utf8.RuneSelf); r < lastAccented; r++ {
		if apart := []rune(norm.NFD.String(string(r))); unicode.IsLetter(r) && len(apart) > 1 && unicode.Is(Accents, apart[1]) {
			bases[r] = lower(apart[0])
			if base, ok := bases[bases[r]]; ok {
				bases[r] = base
			}
		}
	}
	return bases
})

func lower(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// Plain returns a character in lower case, without its accent, and a quote straight. For an
// accent by itself it returns -1, as [strings.Map] takes it.
func Plain(r rune) rune {
	if r = lower(r); r < utf8.RuneSelf {
		return r
	}
	if base, ok := bases()[r]; ok {
		return base
	}
	if unicode.Is(Accents, r) {
		return -1
	}
	return r
}

// PlainText is Plain for each character.
func PlainText(text string) string { return strings.Map(Plain, text) }

// Forms returns every character of which this is the Plain one.
func Forms(plain rune) []rune { return append([]rune{plain}, otherForms()[plain]...) }

var otherForms = sync.OnceValue(func() map[rune][]rune {
	const lastCased = 0x1ffff
	forms := map[rune][]rune{}
	for r := range rune(lastCased) {
		if plain := Plain(r); plain != r {
			forms[plain] = append(forms[plain], r)
		}
	}
	return forms
})
