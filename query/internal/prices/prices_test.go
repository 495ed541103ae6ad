package prices_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/prices"
	"parley/shared/store"
)

func parse(t *testing.T, text string) *prices.Table {
	t.Helper()
	table, err := prices.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func bill(table *prices.Table, model string, at int64, tokens store.Tokens) *prices.Bill {
	var b prices.Bill
	b.Add(table, at, &store.UsageSum{Model: model, Calls: 1, Tokens: tokens, MaxPrompt: tokens.In + tokens.CacheRead + tokens.CacheWrite})
	return &b
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTheMostSpecificPatternThatHoldsGivesThePrice(t *testing.T) {
	const text = `prices:
  - {model: "*", in: 1}
  - {model: "a-*", in: 2}
  - {model: "a-*", in: 3, from: 2026-03-01}
  - {model: "a-b", in: 4}
  - {model: "x/?.y", in: 5, from: "2026-03-01T05:30:00+05:30"}
`
	march := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n"} {
		table := parse(t, saved)
		for model, want := range map[string][2]float64{"": {1, 1}, "a-c/d": {2, 3}, "a-b": {4, 4}, "x/z.y": {1, 5}, "x/zzy": {1, 1}} {
			for i, at := range []int64{march - 1, march} {
				equal(t, model, bill(table, model, at, store.Tokens{In: 1e6}).Cost(), &want[i])
			}
		}
		equal(t, "periods", table.Periods(store.Span{From: 0, To: march}), []store.Span{{From: 0, To: march - 1}, {From: march, To: march}})
	}
}

func TestWhatHasNoPriceIsNamedAndNeverFree(t *testing.T) {
	table := parse(t, `prices: [{model: m, in: 0.1, out: 0.2}, {model: free, in: 0}]`)
	for _, c := range []struct {
		model    string
		tokens   store.Tokens
		cost     *float64
		unpriced []string
		missing  map[string][]string
	}{
		{"m", store.Tokens{In: 1e6, Out: 1e6}, new(0.3), []string{}, nil},
		{"m", store.Tokens{}, new(0.0), []string{}, nil},
		{"m", store.Tokens{In: 1e6, CacheRead: 1}, new(0.1), []string{"m"}, map[string][]string{"m": {"cacheRead"}}},
		{"m", store.Tokens{CacheRead: 1, CacheWrite: 1}, nil, []string{"m"}, map[string][]string{"m": {"cacheRead", "cacheWrite"}}},
		{"other", store.Tokens{In: 1}, nil, []string{"other"}, nil},
		{"free", store.Tokens{In: 1}, new(0.0), []string{}, nil},
	} {
		got := bill(table, c.model, 1, c.tokens).Figures()
		equal(t, "cost", got.Cost, c.cost)
		equal(t, "unpriced", got.Unpriced, c.unpriced)
		equal(t, "missing rates", got.MissingRates, c.missing)
		equal(t, "lower bound", got.LowerBound, c.cost != nil && len(c.unpriced) > 0)
	}
}

func TestAnUnfinishedCallCostsAtLeastItsInput(t *testing.T) {
	var b prices.Bill
	b.Add(parse(t, `prices: [{model: m, in: 3}]`), 1, &store.UsageSum{Model: "m", Unknown: 2, Tokens: store.Tokens{In: 1e5}})
	equal(t, "figures", b.Figures(), api.Bill{Unknown: 2, In: 1e5, Cost: new(0.3), LowerBound: true, Unpriced: []string{}})
}

func TestCreditsArePricedOneByOne(t *testing.T) {
	for text, want := range map[string]api.Bill{
		`prices: [{model: kiro, credit: 0.04}]`: {Credits: 0.3, Cost: new(0.012), Unpriced: []string{}},
		`prices: [{model: "*", in: 1}]`:         {Credits: 0.3, Unpriced: []string{"kiro"}, MissingRates: map[string][]string{"kiro": {"credit"}}},
		`prices: []`:                            {Credits: 0.3, Unpriced: []string{"kiro"}},
	} {
		table := parse(t, text)
		var b prices.Bill
		for range 3 {
			b.Add(table, 1, &store.UsageSum{Model: "kiro", Credits: store.OneCredit / 10})
		}
		equal(t, text, b.Figures(), want)
	}
}

func TestATierPricesTheWholeCallAndKeepsTheRatesThatItLeavesOut(t *testing.T) {
	table := parse(t, `prices:
  - model: m
    in: 1
    out: 10
    tiers:
      - {above: 1M, out: 30}
      - above: 200,000
        in: 2
  - {model: m, from: 2026-03-01, in: 1, tiers: [{above: 128k, in: 2}, {above: 200_000, in: 3}]}
  - {model: "*", in: 1, tiers: [{above: 5, in: 2}]}
`)
	equal(t, "tiers", table.Tiers("m"), []int64{128_000, 200_000, 1_000_000})
	equal(t, "tiers of a pattern", table.Tiers("other"), []int64{5})
	for prompt, want := range map[int64]float64{0: 11, 128_001: 11, 200_000: 11, 200_001: 12, 1_000_000: 12, 1_000_001: 32} {
		var b prices.Bill
		b.Add(table, 1, &store.UsageSum{Model: "m", Calls: 9, MaxPrompt: prompt, Tokens: store.Tokens{In: 1e6, Out: 1e6}})
		equal(t, fmt.Sprint("a prompt of ", prompt), b.Cost(), &want)
	}
}

func TestASumStopsAtTheEndOf64Bits(t *testing.T) {
	b := bill(&prices.Table{}, "m", 1, store.Tokens{In: math.MaxInt64})
	b.Add(&prices.Table{}, 1, &store.UsageSum{Calls: 1, Tokens: store.Tokens{In: 1}})
	equal(t, "in", b.In, int64(math.MaxInt64))
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		``:                                                `want the key "prices"`,
		`price: []`:                                       `unknown key "price"`,
		"prices:\n- {model: m, cache_read: 1}":            `line 2: unknown key "cache_read"`,
		`prices: [{model: *x, in: 1}]`:                    "in quotes",
		"prices:\n\t- {model: m, in: 1}":                  "line 2: it is indented with a tab",
		"prices:\n- {model:\u00a0m, in: 1}":               "line 2: it holds a no-break space",
		"prices:\n- {model: “m”, in: 1}":                  "line 2: it holds curly quotes",
		`prices: [{in: 1}]`:                               "model is missing",
		`prices: [{model: m}]`:                            "none of in",
		`prices: [{model: m, in: }]`:                      "in needs one plain value",
		`prices: [{model: m, in: 1, in: 2}]`:              "each once",
		`prices: [{model: m, in: -1}]`:                    `in is "-1"`,
		`prices: [{model: m, in: .inf}]`:                  `in is ".inf"`,
		`prices: [{model: m, in: $3}]`:                    `in is "$3"`,
		`prices: [{model: m, in: 1, from: March}]`:        `from is "March"`,
		`prices: [{model: m, in: 1}, {model: m, out: 1}]`: "an earlier one",
		"prices: []\n---\nprices: []":                     "one YAML document",

		`prices: [{model: m, credits: 1}]`:                                           `unknown key "credits"`,
		`prices: [{model: m, in: 1, above: 5}]`:                                      "above belongs in a tier",
		`prices: [{model: m, in: 1, tiers: {above: 5, in: 2}}]`:                      "tiers needs a list",
		`prices: [{model: m, in: 1, tiers: [{in: 2}]}]`:                              "tier 1: above is missing",
		`prices: [{model: m, in: 1, tiers: [{above: 5}]}]`:                           "tier 1: it has none of",
		`prices: [{model: m, in: 1, tiers: [{above: 0, in: 2}]}]`:                    `above is "0"`,
		`prices: [{model: m, in: 1, tiers: [{above: 200.000, in: 2}]}]`:              `above is "200.000"`,
		`prices: [{model: m, in: 1, tiers: [{above: 200,000, in: 2}]}]`:              "a number has a comma",
		`prices: [{model: m, in: 1, tiers: [{above: 5, credit: 2}]}]`:                `unknown key "credit"`,
		`prices: [{model: m, in: 1, tiers: [{above: 5, in: 2}, {above: 5, in: 3}]}]`: "two tiers are above 5",
	} {
		if _, err := prices.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTheExampleFilePricesTheSamples(t *testing.T) {
	file, err := prices.Open([]string{"../../../docs/prices.example.yaml"}, zerolog.Nop(), prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "cost", bill(file(), "example-large", 1, store.Tokens{In: 200, Out: 159, CacheRead: 5000, CacheWrite: 1000}).Cost(), new(0.008235))
	equal(t, "at the tier's edge", bill(file(), "example-large", 1, store.Tokens{In: 1e5, CacheRead: 1e5}).Cost(), new(0.33))
	equal(t, "above it", bill(file(), "example-large", 1, store.Tokens{In: 1e5, CacheRead: 2e5}).Cost(), new(0.72))
}
