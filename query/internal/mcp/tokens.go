package mcp

import (
	"strings"
	"unicode/utf8"
)

// A token has ten parts here, so that sums are whole numbers.
const token = 10

// tokens estimates what a model's tokenizer makes of a text, and errs on the high side.
func tokens(text string) int {
	var m meter
	for _, r := range text {
		m.add(r)
	}
	return m.parts / token
}

// within returns the length of the longest beginning of a text that has at most so many tokens.
func within(text string, most int) int {
	var m meter
	for i, r := range text {
		if m.add(r); m.parts > most*token {
			return i
		}
	}
	return len(text)
}

// meter charges by what makes a tokenizer start a new token: a change between letters, digits
// and signs, letters that spell no word, and characters beyond ASCII. Bytes alone would
// take hex, base64 and Chinese for a third of what they cost.
type meter struct {
	parts      int
	last       rune
	consonants int
}

func (m *meter) add(r rune) {
	lower, upper := isIn(r, 'a', 'z'), isIn(r, 'A', 'Z')
	if m.consonants++; !lower || strings.ContainsRune("aeiouy", r) {
		m.consonants = 0
	}
	cost := token
	switch {
	case r >= utf8.RuneSelf:
		cost = [...]int{2: 12, 3: 25, 4: 40}[utf8.RuneLen(r)]
	case lower && m.consonants < 3 && (isIn(m.last, 'a', 'z') || isIn(m.last, 'A', 'Z')), r == ' ':
		cost = 2
	case upper && isIn(m.last, 'A', 'Z'):
		cost = 7
	case isIn(r, '0', '9') && isIn(m.last, '0', '9'):
		cost = 5
	case isIn(r, '0', '9') && m.last == ' ':
		cost = 18
	case isSign(r) && isSign(m.last):
		cost = 7
	}
	m.parts, m.last = m.parts+cost, r
}

func isIn(r, first, last rune) bool { return first <= r && r <= last }

func isSign(r rune) bool {
	return isIn(r, '!', '/') || isIn(r, ':', '@') || isIn(r, '[', '`') || isIn(r, '{', '~')
}
