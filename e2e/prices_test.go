package e2e

import (
	"os"
	"testing"

	"parley/e2e/internal/harness"
)

func TestOwnPricesOutrankAListAndARejectedEditIsShown(t *testing.T) {
	own := harness.TempFile(t, "ours, 2026.yaml", "prices: [{model: example-large, in: 0, out: 0, cacheRead: 0, cacheWrite: 0}]")
	list := harness.TempFile(t, "list.json", `{
		"example-large": {"input_cost_per_token": 1, "output_cost_per_token": 1},
		"example-small": {"output_cost_per_token": 1, "cache_read_input_token_cost": 0, "cache_creation_input_token_cost": 0}}`)
	people := harness.TempFile(t, "people.yaml", "people: [{name: ann}]")
	up := startUp(t, harness.NewStore(t, harness.SQLite), "--demo", "--people-file", people, "--prices-file", own, "--prices-file", list)
	type answer struct {
		Rows []struct {
			Out          float64
			Cost         *float64
			MissingRates map[string][]string `json:"missing_rates"`
		}
		Prices struct {
			ID              string
			Rejected, Notes []string
		}
		Behind bool
	}
	read := func() (a answer) {
		harness.Eventually(t, "the samples to be indexed", func() bool {
			a = answer{}
			harness.NewClient(up.url, nil).Get(t, "/api/v1/usage?groupBy=model").Want(t, 200).Decode(t, &a)
			return !a.Behind
		})
		return a
	}
	before := read()
	if len(before.Rows) != 2 || len(before.Prices.Notes) != 2 || before.Prices.ID == "" || before.Prices.Rejected != nil {
		t.Fatalf("got %+v, want two models, an id and the list's notes", before)
	}
	large, small := before.Rows[0], before.Rows[1]
	harness.Equal(t, "costs", []*float64{large.Cost, small.Cost}, []*float64{new(0.0), &small.Out})
	harness.Equal(t, "missing rates", small.MissingRates, map[string][]string{"example-small": {"in"}})

	harness.Check(t, os.WriteFile(own, []byte("prices: [{in: 1}]"), 0o600))
	before.Prices.Rejected = []string{"ours, 2026.yaml: the price at line 1: model is missing"}
	harness.Equal(t, "the answer after a wrong edit", read(), before)
	harness.Check(t, os.WriteFile(people, []byte("people: [{team: nameless}]"), 0o600))
	wantWords(t, "the last note", read().Prices.Notes[2], "people file was rejected")
}
