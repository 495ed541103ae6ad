package api

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
)

// Pages yields the list's pages, and fetches each as it is needed. The request's Limit
// counts rows over all pages, and is 0 for all. An error ends it.
func (c *Client) Pages(ctx context.Context, request ListRequest) iter.Seq2[ConversationPage, error] {
	return func(yield func(ConversationPage, error) bool) {
		next, left := request, cmp.Or(request.Limit, math.MaxInt)
		for left > 0 {
			next.Limit = min(left, MaxPage)
			page, err := get[ConversationPage](ctx, c, conversationsPath, next)
			if !yield(page, err) || err != nil || page.NextCursor == nil {
				return
			}
			next.Cursor, left = *page.NextCursor, left-len(page.Conversations)
		}
	}
}

// List yields the conversations of [Client.Pages], newest first.
func (c *Client) List(ctx context.Context, request ListRequest) iter.Seq2[Conversation, error] {
	return func(yield func(Conversation, error) bool) {
		for page, err := range c.Pages(ctx, request) {
			if err != nil {
				yield(Conversation{}, err)
				return
			}
			for _, row := range page.Conversations {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// Hint says why the list is empty, if it is and the service knows: a name that matches
// nothing, or the caller's scope.
func (c *Client) Hint(ctx context.Context, request ListRequest) (string, error) {
	request.Limit = 1
	page, err := get[ConversationPage](ctx, c, conversationsPath, request)
	return page.Hint, err
}

// Me returns the caller, as the service sees it.
func (c *Client) Me(ctx context.Context) (me Me, err error) {
	err = c.Get(ctx, "/api/v1/me", nil, &me)
	return me, err
}

// SearchResult is the hits of several pages, newest first.
type SearchResult struct {
	Hits []Hit `json:"hits"`
	// More is true if the limit left hits out.
	More bool `json:"more"`
	// Behind is true if any page was.
	Behind bool `json:"behind"`
	// Problems are those of all pages, each once.
	Problems []string `json:"problems,omitempty"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
	// NotSearched says of an empty answer what no search covers.
	NotSearched string `json:"not_searched,omitempty"`
}

// Search collects pages of hits. The request's Limit counts hits over all pages, and is 0 for all.
func (c *Client) Search(ctx context.Context, request SearchRequest) (SearchResult, error) {
	result := SearchResult{Hits: []Hit{}}
	next := request
	for {
		next.Limit = MaxPage
		if request.Limit > 0 {
			next.Limit = min(MaxPage, request.Limit-len(result.Hits))
		}
		page, err := get[HitPage](ctx, c, "/api/v1/search", next)
		if err != nil {
			return SearchResult{}, err
		}
		result.Hits = append(result.Hits, page.Hits...)
		result.Hint, result.NotSearched = page.Hint, page.NotSearched
		result.More = page.NextCursor != nil
		result.Behind = result.Behind || page.Behind
		result.Problems = slices.Compact(slices.Sorted(slices.Values(append(result.Problems, page.Problems...))))
		if !result.More || request.Limit > 0 && len(result.Hits) >= request.Limit {
			return result, nil
		}
		next.Cursor = *page.NextCursor
	}
}

// Usage sums up tokens and cost.
func (c *Client) Usage(ctx context.Context, request UsageRequest) (UsageReport, error) {
	return get[UsageReport](ctx, c, "/api/v1/usage", request)
}

// Senders returns the senders that the filter selects.
func (c *Client) Senders(ctx context.Context, request SendersRequest) (SenderList, error) {
	return get[SenderList](ctx, c, "/api/v1/senders", request)
}
