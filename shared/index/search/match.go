package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"parley/shared/format/sessiondata"
)

// A snippet holds this many bytes around its first match, and of that match at most maxMatchBytes.
const (
	bytesBefore   = 80
	bytesAfter    = 160
	maxMatchBytes = 1000
)

// Range is a part of a text, without its End.
type Range struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Match is where a record meets a search.
type Match struct {
	Kind Kind
	// Tool is empty for a part that belongs to no known tool.
	Tool    string
	Snippet string
	// Ranges marks the matches in Snippet, in UTF-16 code units. They ascend and do not overlap.
	Ranges []Range
}

// Find reports whether the parts of a record that the search keeps hold all of its
// phrases, and shows the part that holds the most. tools names tool uses by id.
func (s *Search) Find(h *sessiondata.Header, r *sessiondata.Record, tools map[string]string) (Match, bool) {
	var best passage
	var ranges []Range
	var all uint64
	most := 0
	for p := range passages(h, r) {
		p.tool = cmp.Or(p.tool, tools[p.use])
		if s.Kind != "" && p.kind != s.Kind || s.Tool != "" && p.tool != s.Tool {
			continue
		}
		found, first := s.scan(p.text)
		all |= found
		if bits.OnesCount64(found) > most {
			best, ranges, most = p, first, bits.OnesCount64(found)
		}
	}
	if most == 0 || bits.OnesCount64(all) < len(s.matchers) {
		return Match{}, false
	}
	m := Match{Kind: best.kind, Tool: best.tool}
	m.Snippet, m.Ranges = cut(best.text, ranges)
	return m, true
}

// scan returns a bit for each phrase that occurs in the text, and the bytes of the
// first match and of those near it.
func (s *Search) scan(text string) (found uint64, first []Range) {
	var matched [MaxPhrases]int
	matchers := s.matchers
	longest := 1
	for i := range matchers {
		longest = max(longest, min(len(matchers[i].terms), len(text)))
	}
	starts := make([]int, longest) // of the latest tokens, as a ring
	n := 0
	for t := range tokens(text) {
		near := len(first) == 0 || t.start < first[0].End+bytesAfter
		if !near && bits.OnesCount64(found) == len(matchers) {
			break
		}
		starts[n%longest] = t.start
		n++
		for i := range matchers {
			m := &matchers[i]
			if matched[i] = m.next(matched[i], t.term); matched[i] == len(m.terms) {
				found |= 1 << i
				if near {
					first = append(first, Range{starts[(n-len(m.terms))%longest], t.end})
				}
			}
		}
	}
	return found, first
}

// matcher finds a phrase in a stream of terms, by Knuth, Morris and Pratt.
type matcher struct {
	terms []string
	// border[i] is how much of the phrase still stands when a match of i+1 terms fails.
	border []int
}

func newMatcher(terms []string) matcher {
	m := matcher{terms: terms, border: make([]int, len(terms))}
	for i := 1; i < len(terms); i++ {
		m.border[i] = m.next(m.border[i-1], []byte(terms[i]))
	}
	return m
}

// next returns how much of the phrase is matched after one more term.
func (m *matcher) next(matched int, term []byte) int {
	for matched > 0 && (matched == len(m.terms) || m.terms[matched] != string(term)) {
		matched = m.border[matched-1]
	}
	if m.terms[matched] == string(term) {
		matched++
	}
	return matched
}

// cut returns the text around the first of some ranges of bytes, and the ranges in it.
func cut(text string, ranges []Range) (string, []Range) {
	from := max(0, ranges[0].Start-bytesBefore)
	to := min(len(text), ranges[0].End+bytesAfter, ranges[0].Start+maxMatchBytes)
	for !utf8.RuneStart(text[from]) {
		from++
	}
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	offset := func(at int) (units int) {
		for _, r := range text[from:at] {
			units += utf16.RuneLen(r)
		}
		return units
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var marked []Range
	for _, r := range ranges {
		switch r, last := (Range{max(r.Start, from), min(r.End, to)}), len(marked)-1; {
		case r.Start >= r.End:
		case last >= 0 && r.Start <= marked[last].End:
			marked[last].End = max(marked[last].End, r.End)
		default:
			marked = append(marked, r)
		}
	}
	for i, r := range marked {
		marked[i] = Range{offset(r.Start), offset(r.End)}
	}
	// A copy, so that a short snippet does not keep a long text alive.
	return strings.Clone(text[from:to]), marked
}
