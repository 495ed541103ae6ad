package search

import (
	"iter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"parley/shared/letters"
)

// token is a term, and the bytes of the text that it stands for. No text gives a
// term that holds ASCII punctuation beside another character, so those are free
// for joints and tags.
type token struct {
	term       []byte
	start, end int
}

type class uint8

const (
	// gap separates tokens, and is none.
	gap class = iota
	// letter joins its like into a word.
	letter
	// single is a token by itself: punctuation, a symbol, or a character of a
	// script that is written without spaces.
	single
	// mark belongs to the character before it.
	mark
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return letter
	case r <= ' ', r == 0x7f:
		return gap
	case r < utf8.RuneSelf:
		return single
	case unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector):
		return gap
	// The range is the vowels and finals of a decomposed Hangul syllable.
	case unicode.IsMark(r), 0x1160 <= r && r <= 0x11ff:
		return mark
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan), r == 'ー', r == 'ｰ':
		return single
	case unicode.IsLetter(r), unicode.IsNumber(r):
		return letter
	}
	return single
}

// tokens yields the tokens of a text. A term is valid until the next.
func tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		var term []byte
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			first := classOf(r)
			if first == gap {
				at += max(size, controlSequence(text[at:]))
				continue
			}
			end := at + size
			for end < len(text) {
				next, size := utf8.DecodeRuneInString(text[end:])
				if c := classOf(next); (c != letter || first != letter) && (c != mark || first == single && r < utf8.RuneSelf) {
					break
				}
				end += size
			}
			if term = appendFolded(term[:0], text[at:end]); len(term) > 0 && !yield(token{term, at, end}) {
				return
			}
			at = end
		}
	}
}

// controlSequence is the length of the terminal's control sequence that starts the
// text, or 0. Its last letter would otherwise join the next word.
func controlSequence(text string) int {
	if len(text) < 3 || text[:2] != "\x1b[" {
		return 0
	}
	n := 2
	for n < len(text) && '0' <= text[n] && text[n] <= '?' {
		n++
	}
	if n < len(text) && '@' <= text[n] && text[n] <= '~' {
		return n + 1
	}
	return 0
}

// appendFolded appends the term of a token.
func appendFolded(dst []byte, token string) []byte {
	before := len(dst)
	for _, b := range []byte(token) {
		switch {
		case b >= utf8.RuneSelf:
			dst = dst[:before]
			for _, r := range norm.NFC.String(token) {
				dst = appendPlain(dst, r)
			}
			return dst
		case 'A' <= b && b <= 'Z':
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

func appendPlain(dst []byte, r rune) []byte {
	switch r = letters.Plain(r); r {
	case -1:
		return dst
	case 'ß':
		return append(dst, "ss"...)
	case 'æ':
		return append(dst, "ae"...)
	case 'œ':
		return append(dst, "oe"...)
	}
	return utf8.AppendRune(dst, r)
}
