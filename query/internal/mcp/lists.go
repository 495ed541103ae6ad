package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/catalog"
	"parley/query/internal/history"
	"parley/query/internal/search"
)

// rowTokens is about the least that a row takes. It keeps a large limit from reading what cannot be sent.
const rowTokens = 50

// rows is fit for a read that is limited by rows.
func (s Size) rows(ctx context.Context, r *access.Reader, limit int, read func(r *access.Reader, limit int) (*answer, error)) (*answer, error) {
	return s.fit(ctx, r, min(limit, s.MaxTokens/rowTokens), 1, read)
}

func newestFirst(n int, noun string) *answer {
	return &answer{heading: english.Plural(n, noun, "") + ", newest first.", amount: n}
}

// place gives a record's link, or else what is known of it.
func (a *answer) place(page string, link api.Link, ok bool, service, session string) {
	if ok {
		a.line("  %s", address(page, link))
	} else {
		a.line("  no link until a round names its session: %s", fields("service", service, "session", session))
	}
}

type listRequest struct {
	api.ListRequest
	Size
}

func listConversations(ctx context.Context, r *access.Reader, page string, req listRequest) (*answer, error) {
	return req.rows(ctx, r, req.Limit, func(r *access.Reader, limit int) (*answer, error) {
		req.Limit = limit
		found, err := catalog.Browse(ctx, r, req.ListRequest)
		if err != nil {
			return nil, err
		}
		a := newestFirst(len(found.Conversations), "conversation")
		for i := range found.Conversations {
			c := &found.Conversations[i]
			counts := fmt.Sprintf("talks=%d steps=%d", c.Talks, c.Steps)
			if c.Changes != nil {
				counts += fmt.Sprintf(" changes=%d", *c.Changes)
			}
			if c.MissingRounds > 0 {
				counts += fmt.Sprintf(" (incomplete: %s missing)", english.Plural(int(c.MissingRounds), "round", ""))
			}
			a.line("- %s %s to %s %s %s", quote(c.Title), when(c.From, req.Span), when(c.To, req.Span), whose(c.Whose, c.Project), counts)
			a.line("  %s", address(page, api.Link{Selector: api.Selector{Service: c.Service, Instance: c.Instance, Conversation: c.Conversation}}))
		}
		a.caveats(found.Behind, found.Hint, "", nil)
		a.goOn(found.NextCursor)
		return a, nil
	})
}

type searchRequest struct {
	api.SearchRequest
	Size
}

func searchRecords(ctx context.Context, r *access.Reader, page string, req searchRequest) (*answer, error) {
	return req.rows(ctx, r, req.Limit, func(r *access.Reader, limit int) (*answer, error) {
		req.Limit = limit
		found, err := search.Find(ctx, r, req.SearchRequest)
		if err != nil {
			return nil, err
		}
		a := newestFirst(len(found.Hits), "hit")
		for i := range found.Hits {
			h := &found.Hits[i]
			what := fields("kind", h.Kind, "tool", orEmpty(h.Tool))
			if h.Failed {
				what += " (failed)"
			}
			a.line("- %s %s %s", when(h.Time, req.Span), what, whose(h.Whose, h.Project))
			a.text(h.Snippet)
			link, ok := h.Link()
			a.place(page, link, ok, h.Service, h.Session)
		}
		a.caveats(found.Behind, found.Hint, "Not searched", found.Problems)
		if found.NotSearched != "" {
			a.note("Note that %s.", found.NotSearched)
		}
		a.goOn(found.NextCursor)
		return a, nil
	})
}

type historyRequest struct {
	api.HistoryRequest
	Size
}

func fileHistory(ctx context.Context, r *access.Reader, page string, req historyRequest) (*answer, error) {
	return req.rows(ctx, r, req.Limit, func(r *access.Reader, limit int) (*answer, error) {
		req.Limit = limit
		found, err := history.List(ctx, r, req.HistoryRequest)
		if err != nil {
			return nil, err
		}
		a := newestFirst(len(found.Changes), "change")
		for i := range found.Changes {
			c := &found.Changes[i]
			a.line("- %s %s %s", when(c.Time, req.Span), fields("operation", c.Operation, "path", c.Path, "root", c.Root, "tool", orEmpty(c.Tool)), whose(c.Whose, c.Project))
			remarks := c.Remarks()
			if c.Recorded {
				remarks = append(remarks, "recorded")
			}
			a.line("  %s", visible(clip(strings.Join(remarks, "; "), 2*fieldBytes)))
			a.text(c.Command)
			link, ok := c.Link()
			a.place(page, link, ok, c.Service, c.Session)
		}
		a.caveats(found.Behind, found.Hint, "Not read", found.Problems)
		a.note("%s", found.Note)
		a.goOn(found.NextCursor)
		return a, nil
	})
}
