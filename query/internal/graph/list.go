package graph

import (
	"context"

	"parley/query/api"
	"parley/query/internal/catalog"
	"parley/query/internal/entityid"
	"parley/shared/store"
)

type listArguments struct {
	Condition struct {
		Service      serviceCondition
		Instance     *instanceCondition
		Conversation *identifier
		Title        *string
		Limit        *int32
	}
	Duration duration
	Debug    *bool
}

type conversationList struct {
	ErrorReason    *string
	Conversations  []conversationRow
	DebuggingTrace *debuggingTrace
}

type conversationRow struct {
	Conversation        identifier
	ServiceInstanceID   identifier
	ServiceInstanceName string
	Title               *string
	Round               int32

	Talks, Steps, Streams, Segments, Unresolved                      int32
	Changes, LinesAdded, LinesRemoved, LLMCalls, Subagents, BashRuns *int32

	From, To long
}

func (r *resolver) ListConversations(ctx context.Context, args listArguments) (*conversationList, error) {
	span, err := args.Duration.span(r.settings.Zone)
	if err != nil {
		return nil, err
	}
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversations", args)
	from := sender(args.Condition.Service, args.Condition.Instance)
	listed, notice, err := catalog.List(ctx, callOf(ctx).reader, catalog.ListQuery{
		Service:      from.Service,
		Instance:     from.Instance,
		Conversation: string(value(args.Condition.Conversation)),
		Title:        value(args.Condition.Title),
		Limit:        int(value(args.Condition.Limit)),
		MaxLimit:     r.settings.ListMaxLimit,
		Span:         span,
		Stage:        args.Duration.stage(),
	})
	if err != nil {
		return nil, r.failed(ctx, err)
	}
	rows := make([]conversationRow, len(listed))
	for i := range listed {
		rows[i] = newRow(&listed[i])
	}
	return &conversationList{ErrorReason: api.Nullable(notice), Conversations: rows, DebuggingTrace: endTrace()}, nil
}

func newRow(s *store.ListRow) conversationRow {
	return conversationRow{
		Conversation:        identifier(s.Conversation),
		ServiceInstanceID:   identifier(entityid.Instance(s.Service, s.Instance)),
		ServiceInstanceName: s.Instance,
		Title:               api.Nullable(s.Summary.Title),
		Round:               toInt(s.Round),
		Talks:               toInt(s.Summary.Talks),
		Steps:               toInt(s.Summary.Steps),
		Streams:             toInt(s.Summary.Streams),
		Segments:            toInt(s.Summary.Segments),
		Unresolved:          toInt(s.Summary.Unresolved),
		Changes:             toOptionalInt(s.Summary.Changes),
		LinesAdded:          toOptionalInt(s.Summary.LinesAdded),
		LinesRemoved:        toOptionalInt(s.Summary.LinesRemoved),
		LLMCalls:            toOptionalInt(s.Summary.LLMCalls),
		Subagents:           toOptionalInt(s.Summary.Subagents),
		BashRuns:            toOptionalInt(s.Summary.BashRuns),
		From:                long(s.Summary.From),
		To:                  long(s.Time),
	}
}
