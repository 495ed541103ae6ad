// Package history lists the calls that changed a file or a directory.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/cursor"
	"parley/shared/format/sessiondata"
	"parley/shared/index/history"
	"parley/shared/store"
)

const note = "Shell changes are recorded only with the sender's plugin. Without it, a command is listed only if it names the path. " +
	"A recorded change has the time at which its call ended."

const (
	// maxUnlisted is how many cut records a page names.
	maxUnlisted = 5
	// maxRootsRead is how many are read to see whether they lie elsewhere.
	maxRootsRead = 50
)

// position is where a page ends. One record may hold several calls.
type position struct {
	cursor.Entry
	// Given counts the record's changes so far, if it has more.
	Given int `json:"g,omitempty"`
}

func entryOf(c *api.Change) cursor.Entry {
	return cursor.Entry{Time: c.Time, Seq: c.Seq, Row: c.Row, Session: c.Session, Service: c.Service, Instance: c.Instance}
}

// List returns one page of a path's history, newest first. The index only proposes records,
// and all that is shown comes from their stored files.
func List(ctx context.Context, r *access.Reader, req api.HistoryRequest) (api.HistoryPage, error) {
	f, err := newFinder(&req)
	if err != nil {
		return api.HistoryPage{}, err
	}
	after, err := cursor.Decode[position](req.Cursor)
	if err != nil {
		return api.HistoryPage{}, err
	}
	if f.index, err = r.Index(ctx, store.PartHistory, req.Selection); err != nil {
		return api.HistoryPage{}, err
	}
	page := api.HistoryPage{Behind: f.index.Behind, Note: note}
	if page.Changes, err = f.find(ctx, after, req.Limit+1); err != nil {
		return api.HistoryPage{}, err
	}
	if len(page.Changes) > req.Limit {
		page.NextCursor = cursor.Encode(endOf(page.Changes, req.Limit, after))
		page.Changes = page.Changes[:req.Limit]
	}
	more, err := f.noteUnlisted(ctx)
	if page.Problems = f.index.Problems(); more {
		page.Problems = append(page.Problems, "older calls also changed files that they do not list; a shorter time or one conversation shows them")
	}
	if err == nil && len(page.Changes) == 0 && after == nil {
		page.Hint, err = r.Hint(ctx, req.Selection, func() (string, error) { return f.hint(ctx, r) })
	}
	if err != nil {
		return api.HistoryPage{}, err
	}
	return page, disclose(ctx, r, page.Changes)
}

func newFinder(req *api.HistoryRequest) (f finder, err error) {
	if f.path, err = history.ParseQuery(req.Path); err != nil {
		return f, access.Invalid("path %.200q cannot be used: %v", req.Path, err)
	}
	f.tool, f.failed = strings.TrimSpace(req.Tool), req.Failed
	if req.Tool != "" && f.tool == "" {
		return f, access.Invalid("tool is empty: give it a value, or leave it out")
	}
	f.operation = history.Operation(strings.ToLower(strings.TrimSpace(req.Operation)))
	if req.Operation != "" && !slices.Contains(history.Operations(), f.operation) {
		return f, access.Invalid("operation %.200q is none of %v", req.Operation, history.Operations())
	}
	f.span.From, f.span.To = req.Bounds()
	return f, nil
}

// find returns the changes after a position: at least want, or all.
func (f finder) find(ctx context.Context, after *position, want int) ([]api.Change, error) {
	q := store.EntryQuery{Span: f.span, Choices: [][]string{f.path.Terms()}, PageSize: 2 * want}
	given := 0
	if after != nil {
		if q.After, given = after.After(), after.Given; given > 0 {
			q.After.Instance += " " // which sorts just before the record, so that it comes again
		}
	}
	return access.Fill(ctx, f.index, q, want, func(entries []store.Entry) ([]api.Change, error) {
		found, err := f.changesAt(ctx, entries)
		for ; given > 0 && len(found) > 0 && entryOf(&found[0]) == after.Entry; given-- {
			found = found[1:]
		}
		return found, err
	})
}

// endOf is the position after the first n changes, of which there are more.
func endOf(changes []api.Change, n int, after *position) position {
	end := position{Entry: entryOf(&changes[n-1])}
	if entryOf(&changes[n]) != end.Entry {
		return end
	}
	end.Given = n - slices.IndexFunc(changes, func(c api.Change) bool { return entryOf(&c) == end.Entry })
	if after != nil && after.Entry == end.Entry {
		end.Given += after.Given
	}
	return end
}

// noteUnlisted makes problems of the newest calls that may have changed any path, and reports whether there are more.
func (f finder) noteUnlisted(ctx context.Context) (more bool, err error) {
	q := store.EntryQuery{Span: f.span, Choices: [][]string{{history.UnlistedTerm}}, PageSize: maxUnlisted + 1}
	read := 0
	cut, err := access.Fill(ctx, f.index, q, maxUnlisted+1, func(entries []store.Entry) (kept []store.Entry, err error) {
		for _, e := range entries {
			elsewhere := false
			if read++; f.path.Absolute() && read <= maxRootsRead {
				if elsewhere, err = f.liesElsewhere(ctx, e); err != nil {
					return nil, err
				}
			}
			if !elsewhere {
				kept = append(kept, e)
			}
		}
		return kept, nil
	})
	for _, e := range cut[:min(len(cut), maxUnlisted)] {
		f.index.AddProblem(e.SessionKey, fmt.Sprintf("a call of %s UTC is too large for its files to be listed (session %s, seq %d, row %d)",
			time.UnixMilli(e.Time).UTC().Format("2006-01-02 15:04"), e.Session, e.Seq, e.Row))
	}
	return len(cut) > maxUnlisted, err
}

// liesElsewhere reports whether the files that a record leaves out are under a root that cannot hold the path.
func (f finder) liesElsewhere(ctx context.Context, e store.Entry) (elsewhere bool, err error) {
	err = f.index.Records(ctx, []store.Entry{e}, func(_ int, _ *sessiondata.Header, r *sessiondata.Record) {
		elsewhere = true
		for fact := range history.Facts(r) {
			elsewhere = elsewhere && (!fact.Unlisted || f.path.Outside(fact.Root))
		}
	})
	if errors.Is(err, access.ErrRemoved) {
		return true, nil
	}
	return elsewhere, err
}

func disclose(ctx context.Context, r *access.Reader, changes []api.Change) error {
	return access.DiscloseRows(ctx, r, "history", changes, func(c *api.Change) (access.Disclosure, *api.Whose, *string) {
		return access.Placed(c.Service, c.Instance, c.Conversation, c.Session), &c.Whose, &c.Project
	})
}
