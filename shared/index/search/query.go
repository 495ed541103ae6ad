package search

import (
	"cmp"
	"slices"

	"parley/shared/store"
)

// An engine is given few terms, since it passes over all of a term's positions each time
// that it is named, and over all the terms that have a beginning.
const (
	maxEngineTerms      = 32
	maxEngineBeginnings = 4
)

// Query selects the entries that may match. It lets through more than Find does, and never less.
func (s *Search) Query() (q store.EntryQuery) {
	var phrases [][]string
	for i := range s.matchers {
		exact, beginning := s.matchers[i].clauses()
		phrases = append(phrases, exact...)
		if slices.Contains(tagBeginnings, beginning) {
			phrases = append(phrases, []string{":" + beginning})
		} else if beginning != "" {
			q.Beginnings = append(q.Beginnings, beginning)
		}
	}
	slices.SortStableFunc(q.Beginnings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	q.Beginnings, q.Phrases = q.Beginnings[:min(len(q.Beginnings), maxEngineBeginnings)], rarest(phrases)
	if s.Tool != "" {
		q.Choices = append(q.Choices, []string{toolTag(s.Tool), unnamedTool})
	}
	switch {
	case s.Failed && s.Kind == Result:
		q.Choices = append(q.Choices, []string{failedTag})
	case s.Kind != "":
		q.Choices = append(q.Choices, kindTags(s.Kind))
	case s.Failed:
		q.Choices = append(q.Choices, kindTags(Call, Result, Change))
	case !s.HasWords():
		q.Choices = append(q.Choices, kindTags(Kinds()...))
	}
	return q
}

// clauses returns the phrases and the beginning that an entry has wherever the matcher occurs.
// See [termList.addText] for the terms that stand in for an unfinished word and a part.
func (m *matcher) clauses() (phrases [][]string, beginning string) {
	terms := make([]string, len(m.terms))
	for i, term := range m.terms {
		terms[i] = string(indexed(term))
	}
	if last := len(terms) - 1; m.unfinished {
		terms, beginning = terms[:last], terms[last]
		if m.hasJoint() {
			phrases = append(phrases, []string{string(appendJoint(nil, m.terms[last-1][0], m.terms[last]))})
		}
	}
	if m.atPart && len(terms) > 0 {
		head := terms[:1]
		if len(terms) > 1 && joins(m.terms[1]) {
			head = terms[:2]
		}
		if phrases = append(phrases, head); len(head) == len(terms) {
			return phrases, beginning
		}
		terms = terms[1:]
	}
	return slices.AppendSeq(phrases, slices.Chunk(terms, store.MaxPhraseTerms)), beginning
}

// rarest chooses the phrases for the engine. Long words go first.
func rarest(phrases [][]string) (chosen [][]string) {
	slices.SortStableFunc(phrases, func(a, b []string) int { return cmp.Compare(longestTerm(b), longestTerm(a)) })
	var named []string
	for _, phrase := range phrases {
		with := slices.Concat(named, phrase)
		tooOften := func(term string) bool { return count(with, term) > store.MaxPhraseTerms }
		if len(with) <= maxEngineTerms && !slices.ContainsFunc(phrase, tooOften) {
			chosen, named = append(chosen, phrase), with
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
