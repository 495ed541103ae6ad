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
	tools, err := toolsOf(ctx, index, &search.Search{Kind: search.Call})
	return api.ToolList{Tools: append([]string{}, tools...)}, err
}

func toolsOf(ctx context.Context, index *access.Index, s *search.Search) ([]string, error) {
	tools, q := map[string]bool{}, s.Query()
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

// toolHint says so if no selected call, of any time, is of the tool that was asked for. It
// looks for the near name in the newest records that hold the words, and in the newest calls.
func toolHint(ctx context.Context, index *access.Index, words search.Search) (string, error) {
	asked := words.Tool
	words.Tool, words.Kind, words.Failed = "", "", false
	var known []string
	for _, s := range []search.Search{{Kind: search.Call, Tool: asked}, words, {Kind: search.Call}} {
		tools, err := toolsOf(ctx, index, &s)
		if err != nil || slices.ContainsFunc(tools, func(tool string) bool { return search.SameTool(tool, asked) }) {
			return "", err
		}
		known = append(known, tools...)
	}
	return fmt.Sprintf("no tool is named %.200q in the selected conversations%s", asked, near.Hint(asked, known)), nil
}
