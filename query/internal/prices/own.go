package prices

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"parley/shared/config/yamlfile"
	"parley/shared/store"
)

// parseOwn reads a file in Parley's own format.
func parseOwn(lines []string) (*file, error) {
	parsed, err := yamlfile.Parse(lines)
	if err != nil {
		return nil, err
	}
	list, err := parsed.List("prices")
	if err != nil {
		return nil, err
	}
	type dated struct {
		model string
		from  int64
	}
	var entries []*entry
	seen := map[dated]bool{}
	for _, node := range list {
		if err := parsed.Check(node); err != nil {
			return nil, err
		}
		e, err := parseEntry(node)
		if err == nil && seen[dated{e.model, e.from}] {
			err = fmt.Errorf("an earlier one has the model %q and the same date", e.model)
		}
		if err != nil {
			return nil, fmt.Errorf("the price at line %d: %w", node.Line, err)
		}
		entries, seen[dated{e.model, e.from}] = append(entries, e), true
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.spelledOut(), a.spelledOut()), cmp.Compare(b.from, a.from))
	})
	f := &file{named: map[string][]*entry{}}
	for _, e := range entries {
		if e.looksPerToken() {
			f.perToken = e.model
		}
		if e.matches == nil {
			f.named[e.model] = append(f.named[e.model], e)
		} else {
			f.patterns = append(f.patterns, e)
		}
	}
	return f, nil
}

// looksPerToken reports whether a million tokens of any kind cost less than a thousandth, but are not all free.
func (e *entry) looksPerToken() bool {
	dearest := new(big.Rat)
	for _, rate := range e.tiers[0].rates[:4] {
		if rate != nil && rate.Cmp(dearest) > 0 {
			dearest = rate
		}
	}
	return dearest.Sign() > 0 && dearest.Cmp(big.NewRat(1, 1e9)) < 0
}

// spelledOut is how much of a model's name the entry gives.
func (e *entry) spelledOut() int {
	return len(e.model) - strings.Count(e.model, "*") - strings.Count(e.model, "?")
}

func parseEntry(node *yaml.Node) (*entry, error) {
	e := &entry{from: always}
	var tiers []tier
	base, err := parseFields(node, rateNames, map[string]func(*yaml.Node) error{
		"model": plain("model", &e.model, func(text string) (string, error) { return strings.TrimSpace(text), nil }),
		"from":  plain("from", &e.from, parseDate),
		"tiers": func(list *yaml.Node) (err error) {
			tiers, err = parseTiers(list)
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	if e.model == "" {
		return nil, errors.New("model is missing")
	}
	e.addTier(always, base)
	for _, t := range tiers {
		e.addTier(t.above, t.rates)
	}
	if strings.ContainsAny(e.model, "*?") {
		glob := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(e.model))
		e.matches, err = regexp.Compile(`(?s)^` + glob + `$`)
	}
	return e, err
}

// parseTiers returns them in ascending order.
func parseTiers(list *yaml.Node) ([]tier, error) {
	var nodes []yaml.Node
	if list.Decode(&nodes) != nil {
		return nil, errors.New("tiers needs a list, such as [{above: 200000, in: 6, out: 22.50}]")
	}
	tiers := make([]tier, len(nodes))
	for i := range nodes {
		t := &tiers[i]
		var err error
		// Credits come without a prompt, so a tier has no rate for them.
		t.rates, err = parseFields(&nodes[i], rateNames[:4], map[string]func(*yaml.Node) error{"above": plain("above", &t.above, parseSize)})
		switch {
		case err != nil:
			return nil, fmt.Errorf("tier %d: %w", i+1, err)
		case t.above == 0:
			return nil, fmt.Errorf("tier %d: above is missing", i+1)
		case slices.ContainsFunc(tiers[:i], func(o tier) bool { return o.above == t.above }):
			return nil, fmt.Errorf("two tiers are above %d", t.above)
		}
	}
	slices.SortFunc(tiers, func(a, b tier) int { return cmp.Compare(a.above, b.above) })
	return tiers, nil
}

// parseFields reads a mapping that has at least one of the named rates, and hands on its other keys.
func parseFields(node *yaml.Node, names []string, others map[string]func(*yaml.Node) error) (r rates, err error) {
	known := slices.Concat(slices.Sorted(maps.Keys(others)), names)
	keys := strings.Join(known, ", ")
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return r, errors.New("want some of the keys " + keys + ", each once")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch field, i := fields[key], slices.Index(names, key); {
		case key == "credit" && i >= 0:
			err = plain(key, &r[i], rateFor(int64(store.OneCredit)))(&field)
		case i >= 0:
			err = plain(key, &r[i], rateFor(1e6))(&field)
		case others[key] != nil:
			err = others[key](&field)
		case key == "above":
			err = errors.New("above belongs in a tier, such as tiers: [{above: 200000, in: 6}]")
		case strings.Trim(key, "0123456789") == "":
			err = errors.New("a number has a comma; write it as 200000 or 3.75")
		default:
			// Price lists say input and output, so people write those.
			err = fmt.Errorf("%s; the keys are %s", yamlfile.UnknownKey(key, append(known, "input", "output", "credit")...), keys)
		}
		if err != nil {
			return r, err
		}
	}
	if r == (rates{}) {
		return r, errors.New("it has none of " + strings.Join(names, ", "))
	}
	return r, nil
}

// plain returns the reader of a key that has one value.
func plain[T any](key string, to *T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(field *yaml.Node) (err error) {
		var text string
		if field.Decode(&text) != nil || text == "" {
			return fmt.Errorf("%s needs one plain value", key)
		}
		if *to, err = parse(text); err != nil {
			return fmt.Errorf("%s is %q: %w", key, text, err)
		}
		return nil
	}
}

func parseDate(text string) (int64, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), nil
		}
	}
	return 0, errors.New("want a date such as 2026-03-01, or an RFC 3339 time")
}

var size = regexp.MustCompile(`^([1-9]\d{0,11})([kKM]?)$`)

// parseSize also takes 200_000, 200,000, 200k and 1M, as price lists write them.
func parseSize(text string) (int64, error) {
	parts := size.FindStringSubmatch(strings.NewReplacer("_", "", ",000", "000").Replace(text))
	if parts == nil {
		return 0, errors.New("want a whole number of tokens from 1, such as 200000 or 200k")
	}
	n, err := strconv.ParseInt(parts[1], 10, 64)
	return n * map[string]int64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6}[parts[2]], err
}

// decimal keeps the exponent short, so that no cost overflows.
var decimal = regexp.MustCompile(`^(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d\d?)?$`)

// rateFor reads the price of so many units. It keeps the decimal exact, so that 0.30 is not a float's idea of it.
func rateFor(units int64) func(string) (*big.Rat, error) {
	return func(text string) (*big.Rat, error) {
		if !decimal.MatchString(text) {
			return nil, errors.New("want a number from 0, such as 3.75")
		}
		rate, _ := new(big.Rat).SetString(text)
		return rate.Quo(rate, big.NewRat(units, 1)), nil
	}
}
