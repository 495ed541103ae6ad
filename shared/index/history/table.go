// Package history is the derived table that finds calls by the paths that they changed. It
// reads what a record says of files, and decides which paths match. It does no I/O.
package history

import (
	"hash"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// Table has one entry for each record that has a Fact. Its terms are hashes, and the keys of
// its Values are the terms that it shares with the other records of its calls.
var Table = store.Table{Name: store.PartHistory, Version: 2, Rows: store.EntryRows}

// A term is one of these letters, and the hash of some segments.
const (
	// runTerm is for each segment of a path, and each two that follow one another.
	runTerm = "r"
	// startTerm is for each beginning of a path that is not absolute.
	startTerm = "s"
	// aboveTerm is for the name of a tree, and for each plain segment of a pattern.
	aboveTerm = "a"
	// callTerm is for a tool-use id.
	callTerm = "c"
)

// UnlistedTerm is in each entry that has a Fact which is Unlisted.
const UnlistedTerm = "unlisted"

// Entries returns the function that gives each record of one file its entry's terms and values.
func Entries() func(*sessiondata.Header, *sessiondata.Record) (string, map[string]string) {
	// idle holds the calls that change nothing, whose failure is of no interest.
	idle := map[string]bool{}
	return func(_ *sessiondata.Header, r *sessiondata.Record) (string, map[string]string) {
		terms, calls := map[string]bool{}, map[string]string{}
		for f := range Facts(r) {
			if f.Source == FromCall && f.Targets == nil {
				idle[f.Use] = true
				continue
			} else if f.Source == FromFailure && idle[f.Use] {
				continue
			}
			if f.Use != "" {
				call := term(callTerm, f.Use)
				terms[call], calls[call] = true, ""
			}
			if f.Unlisted {
				terms[UnlistedTerm] = true
			}
			for t := range f.All() {
				t.addTerms(terms)
			}
		}
		if len(terms) > maxTerms {
			return store.AnyTerms, calls
		}
		return strings.Join(slices.Sorted(maps.Keys(terms)), " "), calls
	}
}

// maxTerms keeps an entry within store.MaxEntryBytes.
const maxTerms = 1 << 20

func (t *Target) addTerms(terms map[string]bool) {
	if len(terms) > maxTerms {
		return
	}
	start := fnv.New64a()
	for i, name := range t.segments {
		if name != top {
			terms[term(runTerm, name)] = true
		}
		if i > 0 {
			terms[term(runTerm, t.segments[i-1], name)] = true
		}
		if t.segments[0] != top {
			terms[extend(startTerm, start, name)] = true
		}
		if t.pattern && !isPattern(name) || t.tree && i == len(t.segments)-1 {
			terms[term(aboveTerm, name)] = true
		}
	}
}

// Terms are those of which an entry needs one to match. They let through more than Match does, and never less.
func (q *Query) Terms() []string {
	terms := []string{term(runTerm, q.segments[max(0, len(q.segments)-2):]...)}
	for i, name := range q.segments {
		if name != top {
			terms = append(terms, term(startTerm, q.segments[i:]...), term(aboveTerm, name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(terms)))
}

func term(letter string, segments ...string) string { return extend(letter, fnv.New64a(), segments...) }

// extend adds segments to a hash, and returns the term of all that it has taken.
func extend(letter string, h hash.Hash64, segments ...string) string {
	for _, name := range segments {
		_, _ = h.Write([]byte(strings.ToLower(withoutColon(name)) + "/")) // A hash cannot fail.
	}
	return letter + strconv.FormatUint(h.Sum64()%(1<<46), 36)
}
