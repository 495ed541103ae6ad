// Package prices reads the operator's prices files, and estimates what tokens and credits cost.
package prices

import (
	"iter"
	"math"
	"math/big"
	"regexp"
	"slices"

	"parley/shared/store"
)

// Table is the prices in force. It never changes, and the zero value prices nothing.
type Table struct {
	// files are in order of precedence.
	files    []*file
	rejected []string
}

// file is the entries of one prices file. Each list of them is in order of precedence.
type file struct {
	// list is set for LiteLLM's.
	list     bool
	named    map[string][]*entry
	patterns []*entry
	// changes has the from of each entry that has one.
	changes []int64
	// perToken names a model whose rates are so small that they were likely meant for one token.
	perToken string
	// digest depends on the prices alone.
	digest []byte
}

// entry prices a model, or those that match a pattern, from some time on.
type entry struct {
	// model is empty in a list, where an entry may have several names.
	model string
	// matches is nil unless the model is a pattern.
	matches *regexp.Regexp
	// from is in Unix milliseconds.
	from int64
	// tiers ascend, and the first is above always.
	tiers []tier
}

// always is below every time and every size.
const always = math.MinInt64

// tier prices the whole of a call whose prompt has more tokens than above.
type tier struct {
	above int64
	rates rates
}

// rates are for one token or one of store.Credits, in the order of rateNames. One that is not given is nil.
type rates [5]*big.Rat

var rateNames = []string{"in", "out", "cacheRead", "cacheWrite", "credit"}

// addTier takes tiers in ascending order. A rate that one leaves out stays as it is below.
func (e *entry) addTier(above int64, r rates) {
	for i := range r {
		if r[i] == nil && len(e.tiers) > 0 {
			r[i] = e.tiers[len(e.tiers)-1].rates[i]
		}
	}
	e.tiers = append(e.tiers, tier{above, r})
}

// Parse reads a prices file.
func Parse(text []byte) (*Table, error) {
	f, err := parseFile(text)
	if err != nil {
		return nil, err
	}
	return &Table{files: []*file{f}}, nil
}

// Periods divides a span wherever a price changes.
func (t *Table) Periods(s store.Span) []store.Span {
	var changes []int64
	for _, f := range t.files {
		changes = append(changes, f.changes...)
	}
	slices.Sort(changes)
	var periods []store.Span
	for _, at := range changes {
		if s.From < at && at <= s.To {
			periods, s.From = append(periods, store.Span{From: s.From, To: at - 1}), at
		}
	}
	return append(periods, s)
}

// Tiers returns the prompt sizes above which a price of the model changes, at any time. They ascend.
func (t *Table) Tiers(model string) []int64 {
	var sizes []int64
	for e := range t.entries(model) {
		for _, tier := range e.tiers[1:] {
			sizes = append(sizes, tier.above)
		}
		if e.from == always {
			break
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// entries yields those of a model, in order of precedence.
func (t *Table) entries(model string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, f := range t.files {
			for _, e := range f.named[model] {
				if !yield(e) {
					return
				}
			}
			for _, e := range f.patterns {
				if e.matches.MatchString(model) && !yield(e) {
					return
				}
			}
		}
	}
}

// find returns the rates of a call, or nil, and whether they are from a list. One entry gives them all: a rate taken from
// another would mix a contract with a list price, or two currencies, and nobody would see it.
func (t *Table) find(model string, at, prompt int64) (r *rates, listed bool) {
	for e := range t.entries(model) {
		if e.from <= at {
			i := len(e.tiers) - 1
			for i > 0 && prompt <= e.tiers[i].above {
				i--
			}
			return &e.tiers[i].rates, e.model == ""
		}
	}
	return nil, false
}
