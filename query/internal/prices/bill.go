package prices

import (
	"math"
	"math/big"
	"slices"

	"parley/query/api"
	"parley/shared/store"
)

// Bill adds up calls and what they cost. The zero value has none.
type Bill struct {
	// Calls counts those whose usage is known, and Unknown the others.
	Calls, Unknown int64
	store.Tokens
	// Unpriced names, sorted, the models with tokens that the cost leaves out.
	Unpriced []string

	priced map[*entry]*store.Tokens
}

// Add takes calls that were made at a time, or in a period that starts then.
func (b *Bill) Add(t *Table, at int64, sum *store.UsageSum) {
	b.Calls, b.Unknown = b.Calls+sum.Calls, b.Unknown+sum.Unknown
	if sum.Calls == 0 && sum.Tokens == (store.Tokens{}) {
		return
	}
	addTokens(&b.Tokens, &sum.Tokens)
	e := t.find(sum.Model, at)
	some, all := e.covers(&sum.Tokens)
	if i, named := slices.BinarySearch(b.Unpriced, sum.Model); !all && !named {
		b.Unpriced = slices.Insert(b.Unpriced, i, sum.Model)
	}
	if !some {
		return
	}
	if b.priced == nil {
		b.priced = map[*entry]*store.Tokens{}
	}
	if b.priced[e] == nil {
		b.priced[e] = &store.Tokens{}
	}
	addTokens(b.priced[e], &sum.Tokens)
}

// covers reports whether the entry, which may be nil, prices some of the tokens, and all of them.
func (e *entry) covers(t *store.Tokens) (some, all bool) {
	if e == nil {
		return false, false
	}
	all = true
	for i, n := range counts(t) {
		if *n != 0 {
			some, all = some || e.rates[i] != nil, all && e.rates[i] != nil
		}
	}
	return some || all, all
}

// Cost is the estimate, rounded once, or nil if nothing has a price.
func (b *Bill) Cost() *float64 {
	if len(b.priced) == 0 {
		return nil
	}
	var total, part big.Rat
	for e, tokens := range b.priced {
		for i, n := range counts(tokens) {
			if e.rates[i] != nil {
				total.Add(&total, part.Mul(part.SetFrac64(*n, 1e6), e.rates[i]))
			}
		}
	}
	cost, _ := total.Float64()
	return &cost
}

// Figures is the bill as an answer gives it.
func (b *Bill) Figures() api.Bill {
	cost := b.Cost()
	return api.Bill{
		Calls: b.Calls, Unknown: b.Unknown, In: b.In, Out: b.Out, CacheRead: b.CacheRead, CacheWrite: b.CacheWrite,
		Cost: cost, LowerBound: cost != nil && (b.Unknown > 0 || len(b.Unpriced) > 0), Unpriced: append([]string{}, b.Unpriced...),
	}
}

// counts is in the order of an entry's rates.
func counts(t *store.Tokens) [4]*int64 {
	return [4]*int64{&t.In, &t.Out, &t.CacheRead, &t.CacheWrite}
}

// addTokens stops at the ends of 64 bits.
func addTokens(to, more *store.Tokens) {
	for i, sum := range counts(to) {
		switch n := *counts(more)[i]; {
		case n > 0 && *sum > math.MaxInt64-n:
			*sum = math.MaxInt64
		case n < 0 && *sum < math.MinInt64-n:
			*sum = math.MinInt64
		default:
			*sum += n
		}
	}
}
