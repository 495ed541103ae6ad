package catalog

import (
	"context"
	"iter"
	"math"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/cursor"
	"parley/shared/store"
)

// headCursor is the sort key of a head.
type headCursor struct {
	Latest       int64  `json:"t"`
	Conversation string `json:"c"`
	Service      string `json:"s"`
	Instance     string `json:"i"`
}

// Browse returns one page of conversations across services, newest first. It has one row
// for each sender and conversation, in its current state.
func Browse(ctx context.Context, r *access.Reader, req api.ListRequest) (api.ConversationPage, error) {
	q, err := browseQuery(&req)
	if err != nil {
		return api.ConversationPage{}, err
	}
	var page api.ConversationPage
	selection := api.Selection{SenderFilter: req.SenderFilter, PeopleFilter: req.PeopleFilter, Project: req.Project}
	selected := r.Among(req.PeopleFilter).Heads
	if req.Project != "" {
		index, err := r.Index(ctx, store.PartProjects, selection)
		if err != nil {
			return page, err
		}
		selected, page.Behind = index.Heads, index.Behind
	}
	heads, err := browseHeads(ctx, r, &req, q.Title, selected(ctx, q))
	if err != nil {
		return page, err
	}
	page.Conversations = make([]api.Conversation, min(len(heads), req.Limit))
	projects, err := r.HeadProjects(ctx, heads[:len(page.Conversations)])
	if err != nil {
		return page, err
	}
	missing, err := r.MissingRounds(ctx, heads[:len(page.Conversations)])
	if err != nil {
		return page, err
	}
	given := make([]access.Disclosure, len(page.Conversations))
	for i := range page.Conversations {
		h := &heads[i]
		page.Conversations[i], given[i] = newConversation(h, r.Whose(h.Sender), projects[i]), access.Disclosure{Sender: h.Sender, Conversation: h.Conversation}
		page.Conversations[i].MissingRounds = missing[i]
	}
	r.Disclose("list", given...)
	if len(heads) > req.Limit {
		last := &heads[req.Limit-1]
		page.NextCursor = cursor.Encode(headCursor{last.Latest, last.Conversation, last.Service, last.Instance})
	}
	if len(heads) == 0 {
		selection.Conversations = []string{req.Conversation}
		page.Hint, err = r.Hint(ctx, selection)
	}
	return page, err
}

// browseHeads returns the heads of the page, and more if another page follows.
func browseHeads(ctx context.Context, r *access.Reader, req *api.ListRequest, title store.TitleFilter, selected iter.Seq2[store.Head, error]) ([]store.Head, error) {
	stage := store.Stage(req.Stage)
	var heads, batch []store.Head
	for h, err := range selected {
		if err != nil {
			return nil, err
		}
		if names(title, &h) {
			batch = append(batch, h)
		}
		if len(batch) <= req.Limit {
			continue
		}
		kept, err := keepStage(ctx, r, batch, stage)
		heads = append(heads, kept...)
		if err != nil || len(heads) > req.Limit {
			return heads, err
		}
		batch = batch[:0]
	}
	kept, err := keepStage(ctx, r, batch, stage)
	return append(heads, kept...), err
}

// leastOfID is how much of an id tells that no word was meant.
const leastOfID = 8

// names reports whether a filter fits what a row shows: its title or its id. A few
// letters are in many an id, so they count only for a row that has no title.
func names(filter store.TitleFilter, h *store.Head) bool {
	telling := h.Summary.Title == "" || len(filter) >= min(leastOfID, len(h.Conversation))
	return filter.Matches(h.Summary.Title) || telling && filter.Matches(h.Conversation)
}

// browseQuery holds the conditions that the store can apply itself.
func browseQuery(req *api.ListRequest) (store.HeadQuery, error) {
	from, to := req.Bounds()
	q := store.HeadQuery{
		Service: req.Service, Instance: req.Instance, Prefix: req.IDPrefix, PageSize: req.Limit + 1,
		Latest: &store.Span{From: from, To: math.MaxInt64}, Title: store.NewTitleFilter(req.Title), TitleOrID: true,
	}
	switch store.Stage(req.Stage) {
	case "", store.Hot:
		// A cold head belongs to a hot conversation if another sender's head is hot.
	case store.Cold:
		q.Stage = store.Cold
	default:
		return q, access.Invalid("stage %s is neither hot nor cold", req.Stage)
	}
	if req.Conversation != "" {
		q.Conversations = []string{req.Conversation}
	}
	if req.To != nil {
		q.BeganBy = &to
	}
	after, err := cursor.Decode[headCursor](req.Cursor)
	if after != nil {
		sender := store.Sender{Service: after.Service, Instance: after.Instance}
		q.After = &store.ListRow{HeadKey: store.HeadKey{Sender: sender, Conversation: after.Conversation}, Latest: after.Latest}
	}
	return q, err
}

func newConversation(h *store.Head, whose api.Whose, project string) api.Conversation {
	s := &h.Summary
	return api.Conversation{
		Service: h.Service, Instance: h.Instance, Whose: whose, Project: project, Conversation: h.Conversation, Title: s.Title, Round: h.Round,
		Talks: s.Talks, Steps: s.Steps, Streams: s.Streams, Segments: s.Segments, Unresolved: s.Unresolved,
		Changes: s.Changes, LinesAdded: s.LinesAdded, LinesRemoved: s.LinesRemoved,
		LLMCalls: s.LLMCalls, Subagents: s.Subagents, BashRuns: s.BashRuns,
		From: s.From, To: h.Latest, LastArrival: h.LastArrival.UnixMilli(), Stage: string(h.Stage),
	}
}
