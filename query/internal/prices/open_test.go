package prices_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/prices"
	"parley/shared/store"
)

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, log zerolog.Logger, registry *prometheus.Registry, paths ...string) func() *prices.Table {
	t.Helper()
	table, err := prices.Open(paths, log, registry)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestOwnPricesOutrankAListAndThenTheLaterFileWins(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "list", list)
	save(t, "newer", `{"big": {"input_cost_per_token": 4e-06}}`)
	save(t, "pattern", `prices: [{model: "b*", in: 1}]`)
	save(t, "exact", `{"prices": [{"model": "big", "in": 2}]}`)
	save(t, "future", `prices: [{model: big, from: 2026-01-01, in: 9}]`)
	for order, want := range map[string]float64{
		"list pattern": 0.001, "pattern list": 0.001, "list newer": 0.004, "newer list": 0.003,
		"pattern list exact": 0.002, "exact pattern list": 0.001, "list future": 0.003,
	} {
		table := open(t, zerolog.Nop(), prometheus.NewRegistry(), strings.Fields(order)...)()
		equal(t, order, bill(table, "big", 1, store.Tokens{In: 1000}).Cost(), &want)
		equal(t, order+": a model of the list alone", bill(table, "agreed", 1, store.Tokens{In: 1000}).Cost(), new(0.001))
	}
	table := open(t, zerolog.Nop(), prometheus.NewRegistry(), "exact", "list")()
	equal(t, "a rate that only the list has", bill(table, "big", 1, store.Tokens{Out: 1}).Figures().MissingRates, map[string][]string{"big": {"out"}})
	equal(t, "the tiers of an outranked price", len(table.Tiers("big")), 0)
	equal(t, "the notes on own prices", len(table.Describe(bill(table, "big", 1, store.Tokens{In: 1})).Notes), 0)
	notes := table.Describe(bill(table, "agreed", 1, store.Tokens{In: 1})).Notes
	equal(t, "the notes on the list's", len(notes) == 2 && strings.Contains(notes[0], "five-minute") && strings.Contains(notes[1], "applies to agreed,"), true)
	equal(t, "the note on rates for one token", parse(t, `prices: [{model: "m ", in: 3e-6, out: 0}, {model: free, in: 0}]`).Describe(&prices.Bill{}).Notes,
		[]string{"The rates of m look like those of one token, but are read as those of a million."})
	equal(t, "without a file", open(t, zerolog.Nop(), prometheus.NewRegistry())().Describe(&prices.Bill{}), api.Prices{})
}

func TestTheIDFollowsThePricesAndNotTheirSpelling(t *testing.T) {
	seen := map[string]string{}
	for _, entry := range []string{
		`model: m, in: 1`, `model: n, in: 1`, `model: "m*", in: 1`, `model: m, in: 2`, `model: m, out: 1`, `model: m, credit: 1`,
		`model: m, in: 1, out: 0`, `model: m, in: 1, from: 2026-01-01`, `model: m, in: 1, tiers: [{above: 1, in: 2}]`,
		`model: m, in: 1, tiers: [{above: 2, in: 2}]`,
	} {
		id := parse(t, "prices: [{"+entry+"}]").Describe(&prices.Bill{}).ID
		equal(t, "another with the id of "+entry, seen[id], "")
		seen[id] = entry
	}
	about := parse(t, "# ours\r\nprices:\r\n- in: 1.00\r\n  model: m\r\n").Describe(&prices.Bill{})
	equal(t, "respelled", seen[about.ID], `model: m, in: 1`)
	equal(t, "notes without a list", len(about.Notes), 0)
}

func TestAnEditAppliesAtOnceUnlessItIsWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		own := save(t, filepath.Join(dir, "own.yaml"), "prices: [{model: m, in: 1}]")
		public := save(t, filepath.Join(dir, "list.json"), list)
		var log strings.Builder
		registry := prometheus.NewRegistry()
		table := open(t, zerolog.New(&log), registry, own, public)
		cost, id := 1.0, table().Describe(&prices.Bill{}).ID
		want := func(wantCost float64, rejected ...string) {
			t.Helper()
			metrics, _ := registry.Gather()
			equal(t, "broken before any read", metrics[0].GetMetric()[0].GetGauge().GetValue() == 1, rejected != nil)
			about := table().Describe(&prices.Bill{})
			equal(t, "rejected", about.Rejected, rejected)
			equal(t, "cost", bill(table(), "m", 1, store.Tokens{In: 1e6}).Cost(), &wantCost)
			equal(t, "the list's cost", bill(table(), "big", 1, store.Tokens{In: 1000}).Cost(), new(0.003))
			equal(t, "the id changed", about.ID != id, wantCost != cost)
			cost, id = wantCost, about.ID
		}
		const mistake = `own.yaml: the price at line 1: in is "two": want a number from 0, such as 3.75`
		const lost = "list.json: it cannot be read: no such file or directory"
		save(t, own, "prices: [{model: m, in: two}]")
		want(1, mistake)
		if err := os.Remove(public); err != nil {
			t.Fatal(err)
		}
		want(1, mistake, lost)
		save(t, own, "prices: [{model: m, in: 2}]")
		want(2, lost)
		save(t, public, list)
		want(2)
		equal(t, "errors logged", strings.Count(log.String(), `"level":"error"`), 2)
	})
}
