package search

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// LeastBeginning is how many characters a word needs to match a beginning. It keeps the
// terms that an engine visits for one word to a small share of all.
const LeastBeginning = 3

// A longer word is no identifier. Nor is one of randomBytes or more whose parts are under
// LeastBeginning on average, such as a key, whose parts would each be a term of their own.
const (
	maxIdentifierBytes = 128
	randomBytes        = 16
)

func isWord(term []byte) bool {
	first, _ := utf8.DecodeRune(term)
	return len(term) > 0 && classOf(first) == letter
}

// mayBegin reports whether a term is a word that is long enough to match a beginning.
func mayBegin(term []byte) bool {
	return len(term) >= LeastBeginning && isWord(term) && utf8.RuneCount(term) >= LeastBeginning
}

// laterParts appends the offsets at which the parts of an identifier begin, but for the first:
// fetch|Customer|Orders, HTTP|Server, oauth2|Client and TS|2304. Punctuation makes tokens already.
func laterParts(starts []int, word string) []int {
	if len(word) > maxIdentifierBytes {
		return starts
	}
	var before, previous rune
	previousAt, firstDigit, endsInNumber := 0, -1, false
	for at, r := range word {
		switch {
		case r >= utf8.RuneSelf && unicode.IsMark(r):
			continue
		case unicode.IsUpper(r) && at > 0 && !unicode.IsUpper(previous):
			starts = append(starts, at)
		case unicode.IsLower(r) && unicode.IsUpper(previous) && unicode.IsUpper(before):
			starts = append(starts, previousAt)
		}
		digit := unicode.IsDigit(r)
		if endsInNumber = digit && (endsInNumber || firstDigit < 0); digit && firstDigit < 0 {
			firstDigit = at
		}
		before, previous, previousAt = previous, r, at
	}
	if endsInNumber && firstDigit > 0 {
		starts = append(starts, firstDigit)
	}
	if len(word) >= randomBytes && len(word) < LeastBeginning*(len(starts)+1) {
		return starts[:0]
	}
	return starts
}

// fit is how freely a term may stand in a token.
type fit struct {
	// atPart lets it begin where a part does, and unfinished lets the token go on after it.
	atPart, unfinished bool
}

// find returns where a term stands in a token of the text.
func (f fit) find(text string, t token, term []byte) (o occurrence, ok bool) {
	switch {
	case bytes.Equal(t.term, term):
		return occurrence{Range{t.start, t.end}, true}, true
	case len(t.term) < len(term) || !bytes.Contains(t.term, term):
		return o, false
	case f.unfinished && bytes.HasPrefix(t.term, term):
		return occurrence{Range: Range{t.start, t.start + spelled(text[t.start:t.end], len(term))}}, true
	case !f.atPart:
		return o, false
	}
	for _, at := range laterParts(nil, text[t.start:t.end]) {
		part := text[t.start+at : t.end]
		if rest, ok := bytes.CutPrefix(appendFolded(nil, part), term); ok && (f.unfinished || len(rest) == 0) {
			return occurrence{Range: Range{t.start + at, t.start + at + spelled(part, len(term))}}, true
		}
	}
	return o, false
}

// spelled returns how many bytes of a word give so many of its term.
func spelled(word string, termBytes int) int {
	var term []byte
	for at, r := range word {
		if len(term) >= termBytes && classOf(r) != mark {
			return at
		}
		term = appendPlain(term, r)
	}
	return len(word)
}
