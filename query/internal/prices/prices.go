// Package prices reads the operator's prices file, and estimates what tokens cost.
package prices

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"parley/query/api"
	"parley/shared/config/yamlfile"
	"parley/shared/store"
)

// Table is the entries of a prices file. It never changes, and the zero value prices nothing.
type Table struct {
	// entries are in order of precedence.
	entries []*entry
}

// entry prices the models that match a pattern from some time on.
type entry struct {
	pattern string
	matches *regexp.Regexp
	// from is in Unix milliseconds.
	from int64
	// rates are per million tokens in, out, read from the cache and written to it.
	// One that the file leaves out is nil.
	rates [4]*big.Rat
}

// Parse reads a prices file.
func Parse(text []byte) (*Table, error) {
	file, err := yamlfile.Parse(yamlfile.Lines(text))
	if err != nil {
		return nil, err
	}
	list, err := file.List("prices")
	if err != nil {
		return nil, err
	}
	t := &Table{}
	for _, node := range list {
		if err := file.Check(node); err != nil {
			return nil, err
		}
		e, err := parseEntry(node)
		if err == nil && slices.ContainsFunc(t.entries, func(o *entry) bool { return o.pattern == e.pattern && o.from == e.from }) {
			err = fmt.Errorf("an earlier one has the model %q and the same date", e.pattern)
		}
		if err != nil {
			return nil, fmt.Errorf("the price at line %d: %w", node.Line, err)
		}
		t.entries = append(t.entries, e)
	}
	slices.SortStableFunc(t.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.specificity(), a.specificity()), cmp.Compare(b.from, a.from))
	})
	return t, nil
}

// specificity is how much of a model's name the pattern spells out.
func (e *entry) specificity() int {
	if wild := strings.Count(e.pattern, "*") + strings.Count(e.pattern, "?"); wild > 0 {
		return len(e.pattern) - wild
	}
	return math.MaxInt
}

func parseEntry(node *yaml.Node) (*entry, error) {
	const keys = "model, from, in, out, cacheRead and cacheWrite"
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return nil, errors.New("want some of the keys " + keys + ", each once")
	}
	e := &entry{from: math.MinInt64}
	for key, field := range fields {
		var value string
		err := field.Decode(&value)
		switch rate := slices.Index([]string{"in", "out", "cacheRead", "cacheWrite"}, key); {
		case rate < 0 && key != "model" && key != "from":
			// Price lists say input and output, so people write those.
			return nil, fmt.Errorf("%s; the keys are %s", yamlfile.UnknownKey(key, "model", "from", "input", "output", "cacheRead", "cacheWrite"), keys)
		case err != nil || value == "":
			return nil, fmt.Errorf("%s needs one plain value", key)
		case key == "model":
			e.pattern = value
		case key == "from":
			e.from, err = parseDate(value)
		default:
			e.rates[rate], err = parseRate(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is %q: %w", key, value, err)
		}
	}
	switch {
	case e.pattern == "":
		return nil, errors.New("model is missing")
	case e.rates == [4]*big.Rat{}:
		return nil, errors.New("it has none of in, out, cacheRead and cacheWrite")
	}
	glob := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(e.pattern))
	var err error
	e.matches, err = regexp.Compile(`(?s)^` + glob + `$`)
	return e, err
}

func parseDate(text string) (int64, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), nil
		}
	}
	return 0, errors.New("want a date such as 2026-03-01, or an RFC 3339 time")
}

// decimal keeps the exponent short, so that no cost overflows.
var decimal = regexp.MustCompile(`^(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d\d?)?$`)

// parseRate keeps the decimal exact, so that 0.30 is not a float's idea of it.
func parseRate(text string) (*big.Rat, error) {
	if !decimal.MatchString(text) {
		return nil, errors.New("want a number from 0, such as 3.75")
	}
	rate, _ := new(big.Rat).SetString(text)
	return rate, nil
}

// Periods divides a span wherever a price changes.
func (t *Table) Periods(s store.Span) []store.Span {
	var changes []int64
	for _, e := range t.entries {
		if s.From < e.from && e.from <= s.To {
			changes = append(changes, e.from)
		}
	}
	slices.Sort(changes)
	var periods []store.Span
	for _, at := range slices.Compact(changes) {
		periods, s.From = append(periods, store.Span{From: s.From, To: at - 1}), at
	}
	return append(periods, s)
}

// Tiers returns the prompt sizes above which a price of the model changes.
func (t *Table) Tiers(model string) []int64 { return nil }

// Describe says which prices these are.
func (t *Table) Describe() api.Prices { return api.Prices{} }

func (t *Table) find(model string, at int64) *entry {
	for _, e := range t.entries {
		if e.from <= at && e.matches.MatchString(model) {
			return e
		}
	}
	return nil
}
