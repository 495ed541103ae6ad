package prices

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const listNote = "LiteLLM's list prices are in US dollars, and cache writes cost its five-minute rate. A write that is kept for an hour costs more."

// looksLikeList tells LiteLLM's file, even one that is cut short, from Parley's own written as JSON.
var looksLikeList = regexp.MustCompile(`(?s)^\s*\{.*?"(litellm_provider|(in|out)put_cost_per_token)"\s*:`).MatchString

// listKeys has LiteLLM's names for each rate, the better one first.
var listKeys = [][]string{
	{"input_cost_per_token"},
	{"output_cost_per_token"},
	{"cache_read_input_token_cost", "input_cost_per_token_cache_hit"},
	{"cache_creation_input_token_cost"},
}

// makers are LiteLLM's names for the providers that sell models of their own.
var makers = []string{"anthropic", "cohere", "dashscope", "deepseek", "gemini", "minimax", "mistral", "moonshot", "openai", "xai", "zai"}

var listTier = regexp.MustCompile(`_above_(\d{1,9})k_tokens$`)

// listed is what the list says of one model. Its values have every type.
type listed = map[string]any

// parseList reads LiteLLM's model_prices_and_context_window.json. Others write that
// file, so what is no price of a token is passed over, and is no mistake.
func parseList(text string) (*file, error) {
	var models map[string]any
	if err := json.Unmarshal([]byte(text), &models); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
		}
		return nil, fmt.Errorf("it looks like LiteLLM's list, but is not valid JSON: %w", err)
	}
	delete(models, "sample_spec")
	f := &file{list: true, named: map[string][]*entry{}}
	// A sender may name a model with its provider or without. The maker's offer outranks resellers'.
	direct, resold := map[string][][]*entry{}, map[string][][]*entry{}
	for name, value := range models {
		model, _ := value.(listed)
		if target, ok := model["alias_of"].(string); ok {
			model, _ = models[target].(listed)
		}
		entries := listEntries(model)
		if entries == nil {
			continue
		}
		f.named[name] = entries
		provider, _ := model["litellm_provider"].(string)
		switch bare, prefixed := strings.CutPrefix(name, provider+"/"); {
		case provider == "":
		case !prefixed:
			direct[provider+"/"+name] = append(direct[provider+"/"+name], entries)
		case slices.Contains(makers, provider):
			direct[bare] = append(direct[bare], entries)
		default:
			resold[bare] = append(resold[bare], entries)
		}
	}
	if len(f.named) == 0 {
		return nil, errors.New("it looks like LiteLLM's list, but no model in it has a price per token")
	}
	maps.Copy(resold, direct)
	for name, offers := range resold {
		differ := slices.ContainsFunc(offers[1:], func(o []*entry) bool { return spell(o) != spell(offers[0]) })
		// That one provider gives a model away does not show that a call was free.
		if _, own := models[name]; !own && !differ && !offers[0][0].free() {
			f.named[name] = offers[0]
		}
	}
	return f, nil
}

func (e *entry) free() bool {
	return !slices.ContainsFunc(e.tiers[0].rates[:], func(r *big.Rat) bool { return r != nil && r.Sign() > 0 })
}

// listEntries returns a model's price and the announced changes of it, the latest first.
func listEntries(model listed) []*entry {
	changes := map[int64]listed{always: nil}
	for _, change := range objects(model["scheduled_pricing"]) {
		text, _ := change["effective_at"].(string)
		if from, err := parseDate(text); err == nil {
			changes[from] = change
		}
	}
	var entries []*entry
	for _, from := range slices.Sorted(maps.Keys(changes)) {
		if change := changes[from]; change != nil && model != nil {
			model = maps.Clone(model)
			maps.Copy(model, change)
		}
		if e := listEntry(model, from); e != nil {
			entries = slices.Insert(entries, 0, e)
		}
	}
	return entries
}

// listEntry returns nil for a model that is not priced by the token.
func listEntry(model listed, from int64) *entry {
	tiers := map[int64]rates{always: listRates(model, "")}
	for key := range model {
		if !strings.HasSuffix(key, "k_tokens") {
			continue
		}
		if parts := listTier.FindStringSubmatch(key); parts != nil {
			thousands, _ := strconv.ParseInt(parts[1], 10, 64)
			tiers[thousands*1000] = listRates(model, parts[0])
		}
	}
	for _, band := range objects(model["tiered_pricing"]) {
		bounds, _ := band["range"].([]any)
		if len(bounds) == 0 {
			continue
		}
		if start, ok := bounds[0].(float64); ok && start < 1e15 {
			above, r := int64(start), listRates(band, "")
			if above <= 0 {
				above = always
			}
			for i := range r {
				r[i] = cmp.Or(r[i], tiers[above][i])
			}
			tiers[above] = r
		}
	}
	if tiers[always] == (rates{}) {
		return nil
	}
	e := &entry{from: from}
	for _, above := range slices.Sorted(maps.Keys(tiers)) {
		if tiers[above] != (rates{}) {
			e.addTier(above, tiers[above])
		}
	}
	return e
}

func listRates(model listed, suffix string) (r rates) {
	for i, keys := range listKeys {
		for _, key := range keys {
			r[i] = cmp.Or(r[i], listRate(model[key+suffix]))
		}
	}
	return r
}

// listRate returns nil for anything but a number from 0, which may be in quotes.
func listRate(value any) *big.Rat {
	text, _ := value.(string)
	if number, ok := value.(float64); ok {
		// Fifteen digits drop what arithmetic in floats left in the list, as in 4.0000000000000003e-07.
		text = strconv.FormatFloat(number, 'g', 15, 64)
	}
	rate, _ := rateFor(1)(text)
	return rate
}

// objects returns those in a value that is a list.
func objects(value any) (found []listed) {
	items, _ := value.([]any)
	for _, item := range items {
		if object, ok := item.(listed); ok {
			found = append(found, object)
		}
	}
	return found
}
