package httpapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"math"

	"parley/query/internal/conversation"
	"parley/shared/store"
)

const (
	defaultPageRows = 100
	maxPageRows     = 1000
)

type conversationRow struct {
	Service      string      `json:"service"`
	Instance     string      `json:"instance"`
	Conversation string      `json:"conversation"`
	Title        string      `json:"title"`
	Round        int64       `json:"round"`
	Talks        int64       `json:"talks"`
	Steps        int64       `json:"steps"`
	Streams      int64       `json:"streams"`
	Segments     int64       `json:"segments"`
	Unresolved   int64       `json:"unresolved"`
	Changes      *int64      `json:"changes"`
	LinesAdded   *int64      `json:"lines_added"`
	LinesRemoved *int64      `json:"lines_removed"`
	LLMCalls     *int64      `json:"llm_calls"`
	Subagents    *int64      `json:"subagents"`
	BashRuns     *int64      `json:"bash_runs"`
	From         int64       `json:"from"`
	To           int64       `json:"to"`
	LastArrival  int64       `json:"last_arrival"`
	Stage        store.Stage `json:"stage"`
}

func newConversationRow(h *store.Head) conversationRow {
	s := &h.Summary
	return conversationRow{
		Service: h.Service, Instance: h.Instance, Conversation: h.Conversation, Title: s.Title, Round: h.Round,
		Talks: s.Talks, Steps: s.Steps, Streams: s.Streams, Segments: s.Segments, Unresolved: s.Unresolved,
		Changes: s.Changes, LinesAdded: s.LinesAdded, LinesRemoved: s.LinesRemoved,
		LLMCalls: s.LLMCalls, Subagents: s.Subagents, BashRuns: s.BashRuns,
		From: s.From, To: h.Latest, LastArrival: h.LastArrival.UnixMilli(), Stage: h.Stage,
	}
}

// headCursor is the whole sort key of a page's last row, so rows that share a time are never skipped.
type headCursor struct {
	Latest       int64  `json:"t"`
	Conversation string `json:"c"`
	Service      string `json:"s"`
	Instance     string `json:"i"`
}

func (s *Server) browse(ctx context.Context, r *request) error {
	q, err := r.browseQuery()
	if err != nil {
		return err
	}
	heads, more, err := s.Conversations.Browse(ctx, r.grant, q)
	if err != nil {
		return err
	}
	page := struct {
		Conversations []conversationRow `json:"conversations"`
		NextCursor    *string           `json:"next_cursor"`
	}{Conversations: make([]conversationRow, len(heads))}
	for i := range heads {
		page.Conversations[i] = newConversationRow(&heads[i])
	}
	if more {
		last := &heads[len(heads)-1]
		page.NextCursor = encodeCursor(headCursor{last.Latest, last.Conversation, last.Service, last.Instance})
	}
	return r.sendJSON(ctx, page)
}

func (r *request) browseQuery() (q conversation.BrowseQuery, err error) {
	q.Service, q.Instance = r.QueryParam("service"), r.QueryParam("instance")
	q.Conversation, q.Title = r.QueryParam("conversation"), r.QueryParam("title")
	if q.Stage = store.Stage(r.QueryParam("stage")); q.Stage != "" && q.Stage != store.Hot && q.Stage != store.Cold {
		return q, badRequest("stage %s is neither hot nor cold", q.Stage)
	}
	if q.Limit, err = r.count("limit", defaultPageRows, 1, maxPageRows); err != nil {
		return q, err
	}
	if q.Span, err = r.span(); err != nil {
		return q, err
	}
	after, err := decodeCursor[headCursor](r)
	if after != nil {
		sender := store.Sender{Service: after.Service, Instance: after.Instance}
		q.After = &store.ListRow{HeadKey: store.HeadKey{Sender: sender, Conversation: after.Conversation}, Latest: after.Latest}
	}
	return q, err
}

// span reads from and to, both included. One that is absent is no bound.
func (r *request) span() (s store.Span, err error) {
	if s.From, err = r.instant("from", math.MinInt64); err != nil {
		return s, err
	}
	s.To, err = r.instant("to", math.MaxInt64)
	return s, err
}

func encodeCursor(position any) *string {
	text, _ := json.Marshal(position) // Strings and numbers cannot fail.
	return new(base64.RawURLEncoding.EncodeToString(text))
}

// decodeCursor returns nil for the first page.
func decodeCursor[T any](r *request) (*T, error) {
	given := r.QueryParam("cursor")
	if given == "" {
		return nil, nil
	}
	var position T
	text, err := base64.RawURLEncoding.DecodeString(given)
	if err != nil || json.Unmarshal(text, &position) != nil {
		return nil, badRequest("the cursor is not a next_cursor of this route")
	}
	return &position, nil
}

func (s *Server) services(ctx context.Context, r *request) error {
	senders, err := s.Conversations.Senders(ctx, r.grant, "")
	if err != nil {
		return err
	}
	type service struct {
		Name      string   `json:"name"`
		Instances []string `json:"instances"`
	}
	services := []service{}
	for i, sender := range senders {
		if i == 0 || sender.Service != senders[i-1].Service {
			services = append(services, service{Name: sender.Service})
		}
		last := &services[len(services)-1]
		last.Instances = append(last.Instances, sender.Instance)
	}
	return r.sendJSON(ctx, map[string]any{"services": services})
}
