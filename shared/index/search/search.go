package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"parley/shared/store"
)

// A search has at most MaxPhrases words and phrases, and MaxTokens tokens in all.
const (
	MaxPhrases = 64
	MaxTokens  = 4096
)

// maxEngineTerms bounds the terms of Search.Phrases.
const maxEngineTerms = 32

// Search is what a person asked for.
type Search struct {
	// matchers has one for each word and each quoted phrase. All must occur.
	matchers []matcher
	// Kind and Tool, if set, keep the search to the parts of a record that have them.
	Kind Kind
	Tool string
}

// ParseSearch splits a text at white space. A quote that starts a word opens a
// phrase if another ends a word. All else is text, so only a limit is an error.
func ParseSearch(q string) (Search, error) {
	var s Search
	total := 0
	for q = strings.TrimSpace(q); q != ""; q = strings.TrimSpace(q) {
		var word string
		var terms []string
		word, q = cutWord(q)
		for t := range tokens(word) {
			terms = append(terms, string(t.term))
		}
		total += len(terms)
		if total > MaxTokens {
			return s, fmt.Errorf("it has more than %d tokens, counting each punctuation mark and CJK character as one", MaxTokens)
		}
		if len(terms) > 0 && !slices.ContainsFunc(s.matchers, func(m matcher) bool { return slices.Equal(m.terms, terms) }) {
			s.matchers = append(s.matchers, newMatcher(terms))
		}
		if len(s.matchers) > MaxPhrases {
			return s, fmt.Errorf("it has more than %d words; quotes make one of many", MaxPhrases)
		}
	}
	return s, nil
}

func cutWord(q string) (word, rest string) {
	for i := 2; q[0] == '"' && i < len(q); i++ {
		if after := q[i+1:]; q[i] == '"' && (after == "" || strings.TrimLeftFunc(after, unicode.IsSpace) != after) && strings.TrimSpace(q[1:i]) != "" {
			return q[1:i], after
		}
	}
	if i := strings.IndexFunc(q, unicode.IsSpace); i >= 0 {
		return q[:i], q[i:]
	}
	return q, ""
}

// Phrases are pieces of the search's phrases, for the engine to propose records by. They
// let through more than Find does, and never less. They are few, since an engine passes
// over all of a term's positions each time that it is named. Long words go first, as the rarest.
func (s *Search) Phrases() (chosen [][]string) {
	var pieces [][]string
	for _, m := range s.matchers {
		pieces = slices.AppendSeq(pieces, slices.Chunk(m.terms, store.MaxPhraseTerms))
	}
	slices.SortStableFunc(pieces, func(a, b []string) int { return cmp.Compare(longestTerm(b), longestTerm(a)) })
	var named []string
	for _, piece := range pieces {
		with := slices.Concat(named, piece)
		tooOften := func(term string) bool { return count(with, term) > store.MaxPhraseTerms }
		if len(with) <= maxEngineTerms && !slices.ContainsFunc(piece, tooOften) {
			chosen, named = append(chosen, piece), with
		}
	}
	return chosen
}

func longestTerm(terms []string) (n int) {
	for _, term := range terms {
		n = max(n, len(term))
	}
	return n
}

func count(terms []string, term string) (n int) {
	for _, t := range terms {
		if t == term {
			n++
		}
	}
	return n
}

// Choices are the tags that an entry needs for Kind and Tool. They let through
// more than Find does, and never less.
func (s *Search) Choices() [][]string {
	var choices [][]string
	if s.Kind != "" {
		choices = append(choices, []string{kindTag(s.Kind)})
	}
	if s.Tool != "" {
		choices = append(choices, []string{toolTag(s.Tool), unnamedTool})
	}
	return choices
}
