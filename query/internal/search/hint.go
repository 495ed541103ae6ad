package search

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"parley/query/internal/access"
	"parley/query/internal/near"
	"parley/shared/index/search"
	"parley/shared/store"
)

const keyHint = "search does not find every place of a key, since it leaves out prompts, diffs and masked text; parley secrets --find - does"

var markerWords = regexp.MustCompile(`secret: \S+ [0-9a-f]{4}\b`)

// secretHint keeps an empty answer from passing for an all-clear. It goes by the words alone,
// and so confirms no key.
func secretHint(r *access.Reader, words string) string {
	switch {
	case r.Secrets().Find([]byte(words)) != nil:
		return keyHint
	case markerWords.MatchString(words):
		return "markers are not searched; the findings, as in parley secrets, list the places of a fingerprint"
	}
	return ""
}

// hintEntries bounds each look for tools' names. The index holds no list of them.
const hintEntries = 500

// toolHint says so if no selected call, of any time, is of the tool that was asked for. It
// looks for the near name in the newest records that hold the words, and in the newest calls.
func toolHint(ctx context.Context, index *access.Index, words *search.Search) (string, error) {
	tools := map[string]bool{}
	for _, q := range []store.EntryQuery{
		{Choices: (&search.Search{Kind: search.Call, Tool: words.Tool}).Choices()},
		{Phrases: words.Phrases()},
		{Choices: (&search.Search{Kind: search.Call}).Choices()},
	} {
		q.Span, q.PageSize = store.Span{From: math.MinInt64, To: math.MaxInt64}, hintEntries
		err := index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
			for i := range entries {
				for _, tool := range entries[i].Values {
					tools[tool] = true
				}
			}
			return 0, nil
		})
		if err != nil || tools[words.Tool] {
			return "", err
		}
	}
	return fmt.Sprintf("no tool is named %.200q in the selected conversations%s", words.Tool, near.Hint(words.Tool, slices.Collect(maps.Keys(tools)))), nil
}
