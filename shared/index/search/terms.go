package search

import (
	"strings"
	"unicode/utf8"

	"parley/shared/store"
)

// maxTermBytes is how much of a word the index has.
const maxTermBytes = 64

func indexed(term []byte) []byte {
	n := min(len(term), maxTermBytes)
	for n < len(term) && !utf8.RuneStart(term[n]) {
		n--
	}
	return term[:n]
}

// joins reports whether a term is one of the punctuation marks that hold paths and names together.
func joins(term []byte) bool { return len(term) == 1 && strings.IndexByte(`_./\-`, term[0]) >= 0 }

// appendJoint appends the term that says which letters directly follow such a mark. An engine
// cannot cheaply end a phrase in a beginning, and without this order_total would propose
// every record that has order_ in one place and total in another.
func appendJoint(dst []byte, punctuation byte, word []byte) []byte {
	n := 0
	for range LeastBeginning {
		_, size := utf8.DecodeRune(word[n:])
		n += size
	}
	return append(append(dst, punctuation), word[:n]...)
}

// tagBeginnings also begin the tags of kinds and tools, so that an engine would propose every
// entry for them. A word that begins so therefore has a term that says it, after a colon.
var tagBeginnings = []string{"kin", "kind", "too", "tool"}

func (l *termList) addTagBeginnings(word []byte) {
	for _, b := range tagBeginnings {
		if len(word) >= len(b) && string(word[:len(b)]) == b {
			l.addOnce([]byte(":" + b))
		}
	}
}

// termList is the terms of one entry. It stops growing once it is full.
type termList struct {
	tokens strings.Builder
	// more has what is no token, each once. It goes after the tokens, so as not to part a phrase.
	more strings.Builder
	has  map[string]bool
}

func (l *termList) full() bool { return l.tokens.Len()+l.more.Len() > store.MaxEntryBytes }

func (l *termList) String() string {
	if l.full() {
		return store.AnyTerms
	}
	l.tokens.WriteString(l.more.String())
	return l.tokens.String()
}

func (l *termList) add(term []byte) { l.write(&l.tokens, term) }

func (l *termList) addOnce(terms []byte) {
	if l.has[string(terms)] || l.full() {
		return
	}
	if l.has == nil {
		l.has = map[string]bool{}
	}
	// Beyond this, repeats take less memory than knowing them.
	if l.write(&l.more, terms); len(l.has) < 1<<14 {
		written := l.more.String()
		l.has[written[len(written)-len(terms)-1:len(written)-1]] = true
	}
}

func (l *termList) write(to *strings.Builder, term []byte) {
	if !l.full() {
		to.Grow(len(term) + 1) // which doubles it, where a write would add a quarter
		to.Write(term)
		to.WriteByte(' ')
	}
}

// addText adds a text's tokens. It also adds the joint before each word, and an identifier
// from each of its later parts on, with any joining mark that follows it.
func (l *termList) addText(text string) {
	if l.full() {
		return
	}
	l.tokens.Grow(min(len(text)+len(text)/4, store.MaxEntryBytes-l.tokens.Len()))
	var word string
	var parts []int
	var term []byte
	var punctuation byte
	addParts := func() {
		for _, at := range parts {
			if term = appendFolded(term[:0], word[at:]); mayBegin(term) || punctuation != 0 {
				l.addTagBeginnings(term)
				if term = indexed(term); punctuation != 0 {
					term = append(term, ' ', punctuation)
				}
				l.addOnce(term)
			}
		}
	}
	for t := range tokens(text) {
		l.add(indexed(t.term))
		if punctuation != 0 && text[t.start-1] == punctuation && mayBegin(t.term) {
			term = appendJoint(term[:0], punctuation, t.term)
			l.addOnce(term)
		}
		if punctuation = 0; joins(t.term) {
			punctuation = t.term[0]
		}
		addParts()
		if parts = parts[:0]; isWord(t.term) {
			l.addTagBeginnings(t.term)
			word = text[t.start:t.end]
			parts = laterParts(parts, word)
		}
	}
	punctuation = 0
	addParts()
}
