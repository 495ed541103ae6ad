package elastic

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"parley/shared/letters"
	"parley/shared/store"
)

const (
	// These keep a pattern within the default index.max_regex_length, of 1,000. A plain letter has up to 80 forms.
	patternRunes, plainPatternRunes = 64, 10
	// maxPatterns bounds the cluster's work. The rest of a longer filter is left to the caller.
	maxPatterns = 8
	// maxNamesBytes bounds the titles or the conversations that one query names.
	maxNamesBytes = 2 << 20
)

// titled narrows a filter to the heads that the title may match, as far as the cluster allows.
func (s *Store) titled(ctx context.Context, where filter, q *store.HeadQuery) (filter, error) {
	matching, err := s.titleQuery(ctx, where, q)
	if matching == nil {
		return where, err
	}
	return where.or(matching, s.unindexedTitle()), nil
}

// titledConversations is titled as HeadKeys needs it.
func (s *Store) titledConversations(ctx context.Context, where filter, q *store.HeadQuery) (filter, error) {
	matching, err := s.titleQuery(ctx, where, q)
	if matching == nil {
		return where, err
	}
	timeOutside := filter{}.not(filter{}.within("time_ms", q.Latest).query()).query()
	candidates := where.or(matching, s.unindexedTitle(), timeOutside)
	var ids []string
	for g, err := range groups[keyGroup](ctx, s, grouping{indices: []index{headsIndex}, where: candidates, by: []string{"conversation"}, size: keyPage}) {
		// Where more than a page of them match, reading all heads soon finds enough.
		if ids = append(ids, g.Key.Conversation); err != nil || len(ids) >= s.allowed(bucketPages, keyPage) {
			return where, err
		}
	}
	if named := anyTerm("conversation", ids); named != nil {
		return where.and(named), nil
	}
	return where, nil
}

// unindexedTitle matches every head whose title is longer than maxTermChars. Only Elasticsearch
// marks those. Elsewhere it also matches the heads that format 1 wrote without a title.
func (s *Store) unindexedTitle() object {
	if s.isElasticsearch.Load() {
		return object{"term": object{"_ignored": "title"}}
	}
	return filter{}.not(object{"exists": object{"field": "title"}}).query()
}

// titleQuery matches the indexed titles, or ids too, that may hold the filter. It is nil if that is
// empty, or if the cluster cannot select them.
func (s *Store) titleQuery(ctx context.Context, where filter, q *store.HeadQuery) (query object, err error) {
	if q.Title == "" {
		return nil, nil
	}
	patterns := titlePatterns(q.Title, q.PlainTitle)
	regexps := func(field string) object {
		var all filter
		for _, pattern := range patterns {
			all = all.and(object{"regexp": object{field: pattern}})
		}
		return all.query()
	}
	fields := []string{"title"}
	if q.TitleOrID {
		fields = append(fields, "conversation")
	}
	// A reader's role may not look up search.allow_expensive_queries. So the patterns
	// are first tried on a field that has only two values.
	_, err = s.paged(ctx, headsIndex, bucketPages, largePage, func(size int) error {
		_, err := searchOnce[struct{}](ctx, s, headsIndex, "", 0, object{"query": regexps("stage")})
		forbidden := refused(err).status == http.StatusBadRequest
		var either []object
		for _, field := range fields {
			matching := regexps(field)
			if forbidden {
				matching, err = s.namedTitles(ctx, where, field, patterns[0], size)
			}
			if matching == nil || err != nil {
				return err
			}
			either = append(either, matching)
		}
		query = filter{}.or(either...).query()
		return nil
	})
	if err != nil {
		return nil, wrap("search "+s.name(headsIndex), err)
	}
	return query, nil
}

// namedTitles is titleQuery for a cluster that refuses a pattern in a query, and may still
// take it in an aggregation. It is nil if more than size titles fit.
func (s *Store) namedTitles(ctx context.Context, where filter, field, pattern string, size int) (object, error) {
	titles, err := aggregateOnce[struct {
		Others  int `json:"sum_other_doc_count"`
		Buckets []struct {
			Key string `json:"key"`
		} `json:"buckets"`
	}](ctx, s, []index{headsIndex}, "", where, object{"terms": object{"field": field, "include": pattern, "size": size}})
	switch {
	case strings.Contains(refused(err).Reason, "max_regex_length"):
		return nil, nil
	case err != nil || titles.Others > 0:
		return nil, err
	}
	names := make([]string, len(titles.Buckets))
	for i, bucket := range titles.Buckets {
		names[i] = bucket.Key
	}
	return anyTerm(field, names), nil
}

// anyTerm matches the documents that have one of the names. It is nil if they are too long for one query.
func anyTerm(field string, names []string) object {
	size := 0
	for _, name := range names {
		size += len(name)
	}
	if size > maxNamesBytes {
		return nil
	}
	queries := []object{{"match_none": object{}}}
	for some := range slices.Chunk(names, store.MaxTerms) {
		queries = append(queries, object{"terms": object{field: some}})
	}
	return filter{}.or(queries...).query()
}

// titlePatterns returns Lucene regular expressions that every matching title fits. They
// spell out each letter's cases, since case_insensitive knows only those of ASCII.
func titlePatterns(title store.TitleFilter, plain bool) (patterns []string) {
	runes, size, formsOf, accents := []rune(string(title)), patternRunes, casesOf, ""
	if plain {
		for _, r := range letters.Accents.R16 {
			accents += fmt.Sprintf("%c-%c", r.Lo, r.Hi)
		}
		size, formsOf, accents = plainPatternRunes, letters.Forms, "["+accents+"]*"
	}
	for piece := range slices.Chunk(runes[:min(len(runes), maxPatterns*size)], size) {
		pattern := []rune(".*")
		for _, lower := range piece {
			pattern = append(pattern, '[')
			for _, r := range formsOf(lower) {
				// Before a letter, a backslash would name a class.
				if r <= unicode.MaxASCII && !unicode.IsLetter(r) {
					pattern = append(pattern, '\\')
				}
				pattern = append(pattern, r)
			}
			pattern = append(pattern, []rune("]"+accents)...)
		}
		patterns = append(patterns, string(pattern)+".*")
	}
	return patterns
}

// casesOf returns every rune that has this lower case.
func casesOf(lower rune) []rune {
	cases := []rune{lower}
	for r := unicode.SimpleFold(lower); r != lower; r = unicode.SimpleFold(r) {
		if store.LowerCase(r) == lower {
			cases = append(cases, r)
		}
	}
	if lower == 'i' {
		cases = append(cases, 'İ') // It alone does not fold to its lower case.
	}
	return cases
}
