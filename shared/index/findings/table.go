// Package findings is the derived table of the secrets in data files. It holds each by
// its fingerprint, and never by its value.
package findings

import (
	"iter"
	"math"
	"strings"

	"parley/shared/index/names"
	"parley/shared/secrets"
	"parley/shared/store"
)

// Table has one entry for each record that holds a key, and one in row 0 for the rest of
// a file. An entry's Values map each fingerprint to where in the record it stands, a space,
// and its rule. Its Digest stands for both the copy and the rules that gave it.
var Table = store.Table{Name: store.PartSecrets, Version: 2, Rows: store.EntryRows}

// Key is a secret in an entry's record.
type Key struct {
	Rule, Fingerprint string
	// In is the kind of place.
	In string
}

// leftOutKey is in the Values of an entry that may lack keys, with the reason.
const leftOutKey = "left_out"

// Keys yields an entry's keys, in no order.
func Keys(e *store.Entry) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for fingerprint, value := range e.Values {
			if in, rule, _ := strings.Cut(value, " "); fingerprint != leftOutKey && !yield(Key{rule, fingerprint, in}) {
				return
			}
		}
	}
}

// LeftOut says why an entry's record may hold further keys, or is empty.
func LeftOut(e *store.Entry) string { return e.Values[leftOutKey] }

// Besides these, an entry has its fileTerm, and the ruleTerm and keyTerms of each key.
const (
	anyKeyTerm  = "has:key"
	leftOutTerm = "has:left-out"
	bodyTerm    = "in:body"
	// lackingTerm marks a body that needs a file which was not stored when it was scanned.
	lackingTerm = "body:lacking"
)

func keyTerm(fingerprint string) string { return "key:" + fingerprint }
func ruleTerm(rule string) string       { return names.Tag("rule", rule) }

// Query selects the entries that may have a key of this rule and with this beginning
// of a fingerprint, in lower-case hex. Either may be empty.
func Query(rule, fingerprint string) store.EntryQuery {
	term := anyKeyTerm
	switch {
	case len(fingerprint) >= secrets.MarkerDigits:
		term = keyTerm(fingerprint[:secrets.MarkerDigits])
	case rule != "":
		term = ruleTerm(rule)
	}
	return withAny(term, leftOutTerm)
}

func withAny(terms ...string) store.EntryQuery {
	return store.EntryQuery{Span: store.Span{From: math.MinInt64, To: math.MaxInt64}, Choices: [][]string{terms}}
}
