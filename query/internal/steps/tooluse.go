package steps

import (
	"context"
	"errors"
	"math"
	"net/url"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/format/sessiondata"
	"parley/shared/index/search"
	"parley/shared/store"
)

// FindToolUse says which conversations hold a tool call. The search index knows its id.
func FindToolUse(ctx context.Context, r *access.Reader, req api.ToolUseRequest) (api.ToolUses, error) {
	use := req.ID
	if escaped, isStep := strings.CutPrefix(use, "tool/"); isStep {
		if use, _ = url.PathUnescape(escaped); use == "" {
			use = escaped
		}
	}
	index, err := r.Index(ctx, store.PartSearch, api.Selection{SenderFilter: req.SenderFilter})
	if err != nil {
		return api.ToolUses{}, err
	}
	found := api.ToolUses{Places: []api.ToolUse{}, Behind: index.Behind}
	var given []access.Disclosure
	q := store.EntryQuery{Span: store.Span{From: math.MinInt64, To: math.MaxInt64}, Choices: [][]string{{search.CallTag(use)}}, PageSize: api.MaxToolUses}
	err = index.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		for _, e := range entries {
			place := access.Disclosure{Sender: e.Sender, Conversation: index.Owner(e.SessionKey), Session: e.Session}
			if place.Conversation == "" || slices.Contains(given, place) {
				continue
			}
			holds, err := holdsCall(ctx, index, e, use)
			if err != nil {
				return 0, err
			}
			if holds {
				given = append(given, place)
				found.Places = append(found.Places, api.ToolUse{
					Service: e.Service, Instance: e.Instance, Conversation: place.Conversation, Session: e.Session, Seq: e.Seq, Row: e.Row,
				})
			}
			if len(given) == api.MaxToolUses {
				return 0, nil
			}
		}
		return api.MaxToolUses, nil
	})
	found.Problems = index.Problems()
	r.Disclose("tool-uses", given...)
	return found, err
}

// holdsCall checks an entry against its record, since the index only proposes.
func holdsCall(ctx context.Context, index *access.Index, e store.Entry, use string) (holds bool, err error) {
	err = index.Records(ctx, []store.Entry{e}, func(_ int, _ *sessiondata.Header, record *sessiondata.Record) {
		for _, p := range record.Parts() {
			holds = holds || p.Kind.Is("call") && p.ID.Is(use)
		}
	})
	if errors.Is(err, access.ErrRemoved) {
		return false, nil
	}
	return holds, err
}
