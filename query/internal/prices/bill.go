package prices

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"parley/query/api"
	"parley/shared/store"
)

// Bill adds up calls and what they cost. The zero value has none.
type Bill struct {
	// Calls counts the finished ones, and Unknown the others.
	Calls, Unknown int64
	store.Tokens
	Credits store.Credits

	priced map[*rates]amounts
	// unpriced has the models with usage that the cost leaves out, and which rates their prices lack.
	unpriced map[string][len(rates{})]bool
	// listed has the models that a list priced.
	listed map[string]bool
}

// amounts are in the order of rates.
type amounts [len(rates{})]int64

// Add takes calls that were made at a time, or in a period that starts then. No size
// in the model's Tiers may divide their prompts.
func (b *Bill) Add(t *Table, at int64, sum *store.UsageSum) {
	b.Calls, b.Unknown = b.Calls+sum.Calls, b.Unknown+sum.Unknown
	used := amounts{sum.In, sum.Out, sum.CacheRead, sum.CacheWrite, int64(sum.Credits)}
	if sum.Calls == 0 && used == (amounts{}) {
		return
	}
	for i, total := range [...]*int64{&b.In, &b.Out, &b.CacheRead, &b.CacheWrite, (*int64)(&b.Credits)} {
		*total = add(*total, used[i])
	}
	if b.priced == nil {
		b.priced, b.unpriced, b.listed = map[*rates]amounts{}, map[string][len(rates{})]bool{}, map[string]bool{}
	}
	r, listed := t.find(sum.Model, at, sum.MaxPrompt)
	if listed {
		b.listed[sum.Model] = true
	}
	lacks := b.unpriced[sum.Model]
	if r == nil {
		b.unpriced[sum.Model] = lacks
		return
	}
	priced, some := b.priced[r], used == amounts{}
	for i, n := range used {
		switch {
		case n == 0:
		case r[i] == nil:
			lacks[i] = true
			b.unpriced[sum.Model] = lacks
		default:
			priced[i], some = add(priced[i], n), true
		}
	}
	if some {
		b.priced[r] = priced
	}
}

// Cost is the estimate, rounded once, or nil if nothing has a price.
func (b *Bill) Cost() *float64 {
	if len(b.priced) == 0 {
		return nil
	}
	var total, part big.Rat
	for r, used := range b.priced {
		for i, n := range used {
			if n != 0 {
				total.Add(&total, part.Mul(part.SetInt64(n), r[i]))
			}
		}
	}
	cost, _ := total.Float64()
	return &cost
}

// Figures is the bill as an answer gives it.
func (b *Bill) Figures() api.Bill {
	figures := api.Bill{
		Calls: b.Calls, Unknown: b.Unknown, In: b.In, Out: b.Out, CacheRead: b.CacheRead, CacheWrite: b.CacheWrite,
		Credits: b.Credits.Float(), Cost: b.Cost(), Unpriced: append([]string{}, slices.Sorted(maps.Keys(b.unpriced))...),
	}
	figures.LowerBound = figures.Cost != nil && (b.Unknown > 0 || len(b.unpriced) > 0)
	for model, lacks := range b.unpriced {
		for i, name := range rateNames {
			if !lacks[i] {
				continue
			}
			if figures.MissingRates == nil {
				figures.MissingRates = map[string][]string{}
			}
			figures.MissingRates[model] = append(figures.MissingRates[model], name)
		}
	}
	return figures
}

// add stops at the ends of 64 bits.
func add(sum, n int64) int64 {
	switch {
	case n > 0 && sum > math.MaxInt64-n:
		return math.MaxInt64
	case n < 0 && sum < math.MinInt64-n:
		return math.MinInt64
	}
	return sum + n
}
