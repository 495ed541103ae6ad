package search

import (
	"bytes"
	"slices"
)

// matcher finds one word or phrase of a search in a stream of tokens.
type matcher struct {
	terms [][]byte
	// bytes is their size.
	bytes int
	// fit applies to the first term's beginning and the last one's end.
	fit
	// core is the terms that must be whole tokens. It is found by Knuth, Morris and Pratt:
	// border[i] is how much of it still stands when a match of i+1 terms fails.
	core   [][]byte
	border []int
}

// occurrence is where a matcher's terms stand, and whether all are whole tokens.
type occurrence struct {
	Range
	whole bool
}

func newMatcher(terms [][]byte, exact bool) matcher {
	m := matcher{terms: terms, core: terms, bytes: len(slices.Concat(terms...))}
	// With the mark that follows it, even a short part is rare enough, as in 1.22 for v1.22.
	m.atPart = !exact && (mayBegin(terms[0]) || isWord(terms[0]) && len(terms) > 1 && joins(terms[1]))
	m.unfinished = !exact && mayBegin(terms[len(terms)-1])
	if m.unfinished {
		m.core = m.core[:len(m.core)-1]
	}
	if m.atPart && len(m.core) > 0 {
		m.core = m.core[1:]
	}
	m.border = make([]int, len(m.core))
	for i := 1; i < len(m.core); i++ {
		m.border[i] = m.extend(m.border[i-1], m.core[i])
	}
	return m
}

// hasJoint reports whether the last term is a beginning that must directly follow the mark before it.
func (m *matcher) hasJoint() bool {
	return m.unfinished && len(m.terms) > 1 && joins(m.terms[len(m.terms)-2])
}

// extend returns how much of the core is matched after one more term.
func (m *matcher) extend(matched int, term []byte) int {
	for matched > 0 && (matched == len(m.core) || !bytes.Equal(m.core[matched], term)) {
		matched = m.border[matched-1]
	}
	if matched < len(m.core) && bytes.Equal(m.core[matched], term) {
		matched++
	}
	return matched
}

// next takes a token, which is the latest of those seen, and returns the occurrence that it
// ends. matched is the matcher's progress in this text.
func (m *matcher) next(matched *int, text string, t token, seen *recent) (o occurrence, ok bool) {
	if len(m.terms) == 1 {
		return m.find(text, t, m.terms[0])
	}
	before := *matched
	*matched = m.extend(before, t.term)
	last := occurrence{Range{t.start, t.end}, true}
	switch {
	case seen.count < len(m.terms):
	case !m.unfinished:
		ok = *matched == len(m.core)
	case m.hasJoint() && seen.back(2).End != t.start:
	case before == len(m.core):
		last, ok = fit{unfinished: true}.find(text, t, m.terms[len(m.terms)-1])
	}
	if !ok {
		return o, false
	}
	first := occurrence{seen.back(len(m.terms)), true}
	if m.atPart {
		first, ok = fit{atPart: true}.find(text, token{appendFolded(nil, text[first.Start:first.End]), first.Start, first.End}, m.terms[0])
	}
	return occurrence{Range{first.Start, last.End}, first.whole && last.whole}, ok
}

// recent is a ring of where the latest tokens stand.
type recent struct {
	ring  []Range
	count int
}

func (r *recent) add(t token) {
	r.ring[r.count%len(r.ring)] = Range{t.start, t.end}
	r.count++
}

// back returns the nth latest token's place.
func (r *recent) back(n int) Range { return r.ring[(r.count-n)%len(r.ring)] }
