package usage

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// creditsModel is what Kiro's credits are counted and priced under, as it names no model.
const creditsModel = "kiro"

// billed returns the id and the figures, but for the time, of what a record says was
// billed. The id is empty if that is nothing.
func billed(h *sessiondata.Header, r *sessiondata.Record) (id string, f store.Figures) {
	runtime, _, _ := strings.Cut(h.Dialect, "/")
	switch {
	case runtime == "kiro" && r.HasFlag("turn_duration"):
		return turnCredits(h, r)
	case !r.Call.HasText(), r.HasFlag(sessiondata.FlagSynthetic), r.Model.Is("<synthetic>"):
		return "", f
	}
	tokens, known := r.Tokens()
	f = store.Figures{Model: r.Model.Text(), Finished: known && r.HasFlag("finished"), Tokens: store.Tokens(tokens)}
	if !f.Finished {
		// The stream's first event gives the whole input, and a stub for the output.
		f.Out = 0
	}
	if runtime == "langsmith" {
		// Its input includes the cached tokens.
		f.In -= min(max(f.In, 0), store.Tokens{CacheRead: f.CacheRead, CacheWrite: f.CacheWrite}.Prompt())
	}
	return r.Call.Text(), f
}

// turnCredits adds up the summaries of one of Kiro's turns. One that is in another unit,
// or is no amount, leaves the turn unknown.
func turnCredits(h *sessiondata.Header, r *sessiondata.Record) (id string, f store.Figures) {
	const mostCredits = 1e6
	f = store.Figures{Model: creditsModel, Finished: true}
	for _, p := range r.Parts() {
		for summary := range p.Field("promptTurnSummaries").Elements() {
			unit := strings.TrimSuffix(strings.ToLower(summary.Get("unit").Text()), "s")
			amount, err := strconv.ParseFloat(string(summary.Get("usage")), 64)
			if unit != "credit" || err != nil || amount < 0 || amount+f.Credits.Float() > mostCredits {
				f.Finished = false
				continue
			}
			f.Credits += store.Credits(math.Round(amount * float64(store.OneCredit)))
		}
	}
	switch {
	case f.Finished && f.Credits == 0:
		return "", f
	case r.ID.HasText():
		// A record that is written again keeps its id and its run.
		return "turn/" + r.Run.Text() + "/" + r.ID.Text(), f
	}
	return fmt.Sprintf("turn/%d/%d", h.Seq, r.Row), f
}
