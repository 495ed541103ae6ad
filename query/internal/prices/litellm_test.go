package prices_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"parley/query/internal/prices"
	"parley/shared/store"
)

// list has the shapes of LiteLLM's file, with made-up models.
const list = `{
	"sample_spec": {"input_cost_per_token": 0.0, "litellm_provider": "a provider", "max_tokens": "a text"},
	"rules": [1], "nothing": null,
	"big": {
		"litellm_provider": "acme", "search_cost": {"low": 0.01},
		"input_cost_per_token": 3e-06, "output_cost_per_token": 1.5e-05, "input_cost_per_token_batches": 1e-06,
		"cache_read_input_token_cost": 3.0000000000000004e-07,
		"cache_creation_input_token_cost": 3.75e-06, "cache_creation_input_token_cost_above_1hr": 6e-06,
		"input_cost_per_token_above_200k_tokens": 6e-06, "cache_creation_input_token_cost_above_200k_tokens": 7.5e-06,
		"cache_creation_input_token_cost_above_1hr_above_200k_tokens": 1.2e-05,
		"input_cost_per_token_above_64k_tokens_priority": 1, "input_cost_per_image_above_128k_tokens": 1
	},
	"big-latest": {"alias_of": "big"},
	"lost-latest": {"alias_of": "lost", "scheduled_pricing": [{"effective_at": "2026-01-01"}]},
	"resale/big": {"litellm_provider": "resale", "input_cost_per_token": 9e-06},
	"acme/banded": {"litellm_provider": "acme", "input_cost_per_token_cache_hit": 1e-07, "tiered_pricing": [
		{"range": [32000.0, 128000.0], "input_cost_per_token": 2e-06},
		{"range": [0, 32000.0], "input_cost_per_token": 1e-06, "output_cost_per_token": 4e-06}]},
	"acme/agreed": {"litellm_provider": "acme", "input_cost_per_token": 1e-06},
	"resale/agreed": {"litellm_provider": "resale", "input_cost_per_token": 0.000001},
	"acme/disputed": {"litellm_provider": "acme", "input_cost_per_token": 1e-06},
	"resale/disputed": {"litellm_provider": "resale", "input_cost_per_token": 2e-06},
	"mistral/made": {"litellm_provider": "mistral", "input_cost_per_token": 1e-06},
	"resale/made": {"litellm_provider": "resale", "input_cost_per_token": 2e-06},
	"resale/acme/big": {"litellm_provider": "resale", "input_cost_per_token": 2e-06},
	"local/gift": {"litellm_provider": "local", "input_cost_per_token": 0, "output_cost_per_token": 0},
	"any/*": {"input_cost_per_token": 1e-06},
	"painter": {"output_cost_per_image": 0.04, "tiered_pricing": [{"max_results_range": [0, 5], "input_cost_per_query": 1}, 7]},
	"odd": {"input_cost_per_token": "2e-06", "output_cost_per_token": -1, "cache_read_input_token_cost": null, "tiered_pricing": "no"},
	"rising": {"input_cost_per_token": 1e-06, "output_cost_per_token": 2e-06,
		"scheduled_pricing": [{"effective_at": "2026-03-01T08:00:00Z", "input_cost_per_token": 5e-06}]}
}`

func zip(data []byte) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(data)
	_ = w.Close()
	return zipped.String()
}

func TestLiteLLMsListIsReadAsItIs(t *testing.T) {
	small := store.Tokens{In: 1000}
	for _, saved := range []string{list, "\ufeff\r\n" + strings.ReplaceAll(list, "\n", "\r\n"), zip([]byte(list))} {
		table := parse(t, saved)
		for _, c := range []struct {
			model  string
			tokens store.Tokens
			cost   *float64
		}{
			{"big", store.Tokens{In: 1e5, Out: 1000, CacheWrite: 1e5}, new(0.69)},
			{"big", store.Tokens{In: 1e5, Out: 1000, CacheWrite: 1e5, CacheRead: 1e5}, new(1.395)},
			{"big", store.Tokens{CacheRead: 1}, new(3e-07)},
			{"big-latest", small, new(0.003)},
			{"acme/big", small, new(0.003)},
			{"resale/big", small, new(0.009)},
			{"banded", store.Tokens{In: 30000, CacheRead: 2000, Out: 1000}, new(0.0342)},
			{"banded", store.Tokens{In: 5e5, Out: 1000}, new(1.004)},
			{"agreed", small, new(0.001)},
			{"made", small, new(0.001)},
			{"disputed", small, nil},
			{"local/gift", small, new(0.0)},
			{"gift", small, nil},
			{"any/*", small, new(0.001)},
			{"any/thing", small, nil},
			{"sample_spec", small, nil},
			{"painter", small, nil},
			{"lost-latest", small, nil},
			{"odd", store.Tokens{In: 1000, Out: 1000}, new(0.002)},
		} {
			equal(t, c.model, bill(table, c.model, 1, c.tokens).Cost(), c.cost)
		}
		equal(t, "tiers", table.Tiers("big"), []int64{200_000})
		equal(t, "id", table.Describe(&prices.Bill{}).ID, parse(t, list).Describe(&prices.Bill{}).ID)
	}
}

func TestAnAnnouncedPriceStartsOnItsDate(t *testing.T) {
	table, at := parse(t, list), time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC).UnixMilli()
	equal(t, "periods", table.Periods(store.Span{To: at}), []store.Span{{To: at - 1}, {From: at, To: at}})
	equal(t, "before", bill(table, "rising", at-1, store.Tokens{In: 1e6, Out: 1e6}).Cost(), new(3.0))
	equal(t, "after", bill(table, "rising", at, store.Tokens{In: 1e6, Out: 1e6}).Cost(), new(7.0))
}

func TestADamagedListIsRefused(t *testing.T) {
	zipped := zip([]byte(list))
	for text, want := range map[string]string{
		list[:len(list)/2]:                    "not valid JSON: line ",
		`{"a": {"litellm_provider": "acme"}}`: "no model in it has a price",
		zipped[:len(zipped)/2]:                "unzip it: unexpected EOF",
		zip(make([]byte, 64<<20+1)):           "more than 64 MiB",
	} {
		if _, err := prices.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
