package search

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/near"
	"parley/shared/index/search"
	"parley/shared/store"
)

// toolEntries bounds each look for tools' names. The index holds no list of them.
const toolEntries = 1000

// Tools names the tools of the newest selected calls.
func Tools(ctx context.Context, r *access.Reader, selection api.Selection) (api.ToolList, error) {
	r.Disclose("tools")
	index, err := r.Index(ctx, store.PartSearch, selection)
	if err != nil {
		return api.ToolList{}, err
	}
	tools, err := toolsOf(ctx, index, "")
	return api.ToolList{Tools: append([]string{}, tools...)}, err
}

// toolsOf names the tools in the newest records of calls: of one tool, or of any.
func toolsOf(ctx context.Context, index *access.Index, tool string) ([]string, error) {
	tools, q := map[string]bool{}, (&search.Search{Kind: search.Call, Tool: tool}).Query()
	q.Span, q.PageSize = store.Always, toolEntries
	err := index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		for i := range entries {
			uses, _ := search.ReadValues(entries[i].Values)
			for _, use := range uses {
				tools[use.Tool] = true
			}
		}
		return 0, nil
	})
	delete(tools, "")
	return slices.Sorted(maps.Keys(tools)), err
}

// hintHits is how many hits are looked through for a tool's near name.
const hintHits = 50

// toolHint says so if no selected call, of any time, is of the tool that was asked for. It
// looks for the near name in the newest calls, and in the newest hits of the words. Entries
// would not do for those: they have masked and hidden text, which the hint would confirm.
func toolHint(ctx context.Context, index *access.Index, words search.Search) (string, error) {
	asked := words.Tool
	var known []string
	for _, tool := range []string{asked, ""} {
		tools, err := toolsOf(ctx, index, tool)
		if err != nil || slices.ContainsFunc(tools, func(tool string) bool { return search.SameTool(tool, asked) }) {
			return "", err
		}
		known = append(known, tools...)
	}
	if words.Tool, words.Kind, words.Failed = "", "", false; words.HasWords() {
		q := words.Query()
		q.Span, q.PageSize = store.Always, hintHits
		hits, err := access.Fill(ctx, index, q, hintHits, func(entries []store.Entry) ([]api.Hit, error) { return matcher{index, &words}.match(ctx, entries) })
		if err != nil {
			return "", err
		}
		for i := range hits {
			if tool := hits[i].Tool; tool != nil {
				known = append(known, *tool)
			}
		}
	}
	return fmt.Sprintf("no tool is named %.200q in the selected conversations%s", asked, near.Hint(asked, known)), nil
}
