package httpapi

import (
	"context"
	"slices"
	"strings"

	"parley/query/internal/conversation"
	"parley/shared/index/search"
	"parley/shared/store"
)

const (
	defaultHits      = 50
	maxConversations = 100
)

type hitRow struct {
	Service      string         `json:"service"`
	Instance     string         `json:"instance"`
	Conversation *string        `json:"conversation"`
	Session      string         `json:"session"`
	Stream       string         `json:"stream"`
	Seq          int64          `json:"seq"`
	Row          int64          `json:"row"`
	Time         int64          `json:"time"`
	Kind         search.Kind    `json:"kind"`
	Tool         *string        `json:"tool"`
	Snippet      string         `json:"snippet"`
	Matches      []search.Range `json:"matches"`
}

// hitCursor is the whole sort key of a page's last hit.
type hitCursor struct {
	Time     int64  `json:"t"`
	Seq      int64  `json:"q"`
	Row      int64  `json:"r"`
	Session  string `json:"n"`
	Service  string `json:"s"`
	Instance string `json:"i"`
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *Server) search(ctx context.Context, r *request) error {
	q, err := r.searchQuery()
	if err != nil {
		return err
	}
	found, err := s.Conversations.Search(ctx, r.grant, q)
	if err != nil {
		return err
	}
	page := struct {
		Hits       []hitRow `json:"hits"`
		NextCursor *string  `json:"next_cursor"`
		Behind     bool     `json:"behind"`
	}{Hits: make([]hitRow, len(found.Hits)), Behind: found.Behind}
	for i, h := range found.Hits {
		page.Hits[i] = hitRow{
			Service: h.Service, Instance: h.Instance, Conversation: nullIfEmpty(h.Conversation), Session: h.Session, Stream: h.Stream,
			Seq: h.Seq, Row: h.Row, Time: h.Time, Kind: h.Kind, Tool: nullIfEmpty(h.Tool), Snippet: h.Snippet, Matches: h.Ranges,
		}
	}
	if found.More {
		last := &found.Hits[len(found.Hits)-1]
		page.NextCursor = encodeCursor(hitCursor{last.Time, last.Seq, last.Row, last.Session, last.Service, last.Instance})
	}
	return r.sendJSON(ctx, page)
}

func (r *request) searchQuery() (q conversation.SearchQuery, err error) {
	words := r.QueryParam("q")
	if strings.TrimSpace(words) == "" {
		return q, badRequest("q is required: the words to search for")
	}
	if q.Search, err = search.ParseSearch(words); err != nil {
		return q, badRequest("q is too long: %v", err)
	}
	if q.Tool, q.Kind = r.QueryParam("tool"), search.Kind(r.QueryParam("kind")); q.Kind != "" && !slices.Contains(search.Kinds(), q.Kind) {
		return q, badRequest("kind %s is none of %v", q.Kind, search.Kinds())
	}
	if q.Selection, err = r.selection(); err != nil {
		return q, err
	}
	if q.Limit, err = r.count("limit", defaultHits, 1, maxPageRows); err != nil {
		return q, err
	}
	if q.Span, err = r.span(); err != nil {
		return q, err
	}
	after, err := decodeCursor[hitCursor](r)
	if after != nil {
		session := store.SessionKey{Sender: store.Sender{Service: after.Service, Instance: after.Instance}, Session: after.Session}
		q.After = &store.Entry{SeqKey: store.SeqKey{SessionKey: session, Seq: after.Seq}, Row: after.Row, Time: after.Time}
	}
	return q, err
}

func (r *request) selection() (conversation.Selection, error) {
	ids := slices.DeleteFunc(slices.Clone(r.QueryParams()["conversation"]), func(id string) bool { return id == "" })
	if len(ids) > maxConversations {
		return conversation.Selection{}, badRequest("conversation is given %d times; the limit is %d", len(ids), maxConversations)
	}
	return conversation.Selection{Service: r.QueryParam("service"), Instance: r.QueryParam("instance"), Conversations: ids}, nil
}
