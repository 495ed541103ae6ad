package search

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"parley/shared/format/sessiondata"
)

// A snippet holds this many bytes around its matches, which lie within reach of each other,
// and at most maxMatchBytes from the first of them on.
const (
	bytesBefore   = 80
	bytesAfter    = 160
	reach         = 240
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
	// Use is zero for a part that belongs to no known tool use.
	Use
	Snippet string
	// Ranges marks the matches in Snippet, in UTF-16 code units. They ascend and do not overlap.
	Ranges []Range
}

// Find reports whether the parts of a record that the search keeps hold all of its words, and
// shows where they stand closest together. uses adds what other records tell of its tool uses.
func (s *Search) Find(h *sessiondata.Header, r *sessiondata.Record, uses Uses) (Match, bool) {
	return s.find(passages(h, r), uses)
}

// FindInTitle is Find for a conversation's title.
func (s *Search) FindInTitle(title string) (Match, bool) {
	return s.find(slices.Values([]passage{{kind: Title, text: title}}), nil)
}

func (s *Search) find(all iter.Seq[passage], uses Uses) (Match, bool) {
	var shown passage
	var best cluster
	var found uint64
	for p := range all {
		if p.Use = p.With(uses[p.use]); !s.keeps(p.kind, p.Use) {
			continue
		}
		here, closest := s.scan(p.text)
		if found |= here; shown.text == "" || closest.beats(&best) {
			shown, best = p, closest
		}
	}
	if shown.kind == "" || bits.OnesCount64(found) < len(s.matchers) {
		return Match{}, false
	}
	m := Match{Kind: shown.kind, Use: shown.Use}
	m.Snippet, m.Ranges = cut(shown.text, best.ranges)
	return m, true
}

// cluster is one occurrence each of some of a search's words, within reach of the last.
type cluster struct {
	ranges []Range
	// wholes counts those that are whole words, and bytes is the size of all their terms.
	// span is their extent in the text.
	wholes, bytes, span int
}

// beats prefers more words, then whole ones, then longer ones, and then closer ones.
func (c *cluster) beats(o *cluster) bool {
	return cmp.Or(len(c.ranges)-len(o.ranges), c.wholes-o.wholes, c.bytes-o.bytes, o.span-c.span) > 0
}

// sighting has a matcher's progress in a text, its latest occurrence, and its latest whole one.
type sighting struct {
	matched       int
	latest, whole occurrence
}

// scan returns a bit for each word that occurs in the text, and the best cluster of them.
func (s *Search) scan(text string) (found uint64, best cluster) {
	if len(s.matchers) == 0 || text == "" {
		return 0, best
	}
	var sightings [MaxPhrases]sighting
	var room [MaxPhrases]Range
	longest := 1
	for i := range s.matchers {
		longest = max(longest, min(len(s.matchers[i].terms), len(text)))
	}
	seen := recent{ring: make([]Range, longest)}
	for t := range tokens(text) {
		seen.add(t)
		latest := -1
		for i := range s.matchers {
			if o, ok := s.matchers[i].next(&sightings[i].matched, text, t, &seen); ok {
				found, latest, sightings[i].latest = found|1<<i, o.Start, o
				if o.whole {
					sightings[i].whole = o
				}
			}
		}
		if latest < 0 {
			continue
		}
		if c := s.gather(room[:0], sightings[:len(s.matchers)], latest-reach); c.beats(&best) {
			best, best.ranges = c, append(best.ranges[:0], c.ranges...)
		}
		// Whole words with a byte between each can come no closer.
		if best.wholes == len(s.matchers) && best.span < best.bytes+len(s.matchers) {
			break
		}
	}
	return found, best
}

// gather makes a cluster of the occurrences that end after an offset.
func (s *Search) gather(room []Range, sightings []sighting, after int) cluster {
	c := cluster{ranges: room}
	from, to := 0, 0
	for i := range sightings {
		o := sightings[i].whole
		if o.End <= max(after, 0) {
			o = sightings[i].latest
		}
		if o.End <= max(after, 0) {
			continue
		}
		if len(c.ranges) == 0 || o.Start < from {
			from = o.Start
		}
		if o.whole {
			c.wholes++
		}
		c.ranges, c.bytes, to = append(c.ranges, o.Range), c.bytes+s.matchers[i].bytes, max(to, o.End)
	}
	c.span = to - from
	return c
}

// cut returns the text around some ranges of bytes, or its beginning, and the ranges in it.
func cut(text string, ranges []Range) (string, []Range) {
	from, to := 0, bytesBefore+bytesAfter
	if len(ranges) > 0 {
		slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
		last := slices.MaxFunc(ranges, func(a, b Range) int { return cmp.Compare(a.End, b.End) })
		from, to = max(0, ranges[0].Start-bytesBefore), min(last.End+bytesAfter, ranges[0].Start+maxMatchBytes)
	}
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	to = min(to, len(text))
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	offset := func(at int) (units int) {
		for _, r := range text[from:at] {
			units += utf16.RuneLen(r)
		}
		return units
	}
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
