package graph

import (
	"context"
	"strconv"

	"github.com/graph-gophers/graphql-go"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/catalog"
	"parley/query/internal/entityid"
	"parley/shared/format/strictjson"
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
	DebuggingTrace *debuggingTrace

	row  conversationRow
	rows int
}

// conversationRow stands for every row.
type conversationRow struct {
	Conversation, ServiceInstanceID, ServiceInstanceName, From, To          placeholder
	Round, Talks, Steps, Streams, Segments, Unresolved                      placeholder
	Title, Changes, LinesAdded, LinesRemoved, LLMCalls, Subagents, BashRuns *placeholder
}

func (l *conversationList) Conversations(ctx context.Context) ([]conversationRow, error) {
	if l.rows <= 1 || len(graphql.SelectedFieldNames(ctx)) > 0 {
		return []conversationRow{l.row}[:min(l.rows, 1)], nil
	}
	// A row of nothing but __typename has no placeholder to be found by.
	for range l.rows {
		if err := callOf(ctx).holdRow(); err != nil {
			return nil, err
		}
	}
	return make([]conversationRow, l.rows), nil
}

func (r *resolver) ListConversations(ctx context.Context, args listArguments) (*conversationList, error) {
	span, err := args.Duration.span(r.settings.Zone)
	if err != nil {
		return nil, err
	}
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversations", args)
	from := sender(args.Condition.Service, args.Condition.Instance)
	call := callOf(ctx)
	q := catalog.ListQuery{
		Service:      from.Service,
		Instance:     from.Instance,
		Conversation: string(value(args.Condition.Conversation)),
		Title:        value(args.Condition.Title),
		Limit:        int(value(args.Condition.Limit)),
		MaxLimit:     r.settings.ListMaxLimit,
		Span:         span,
		Stage:        args.Duration.stage(),
		Hold: func(row *store.ListRow) error {
			return call.budget.spendOnRows(int64(structBytes + len(row.Service) + len(row.Instance) + len(row.Conversation) + len(row.Summary.Title)))
		},
	}
	var notice string
	listed, err := access.Attempt(call.reader, func(reader *access.Reader) (rows []store.ListRow, err error) {
		rows, notice, err = catalog.List(ctx, reader, q)
		return rows, err
	})
	if err != nil {
		return nil, r.failed(ctx, err)
	}
	traced, err := endTrace()
	return &conversationList{ErrorReason: api.Nullable(notice), DebuggingTrace: traced, row: newRow(call.placeholders, listed), rows: len(listed)}, err
}

func newRow(p *placeholders, rows []store.ListRow) conversationRow {
	type row = *store.ListRow
	column := func(write func(out []byte, r row) []byte) placeholder {
		return p.add(content{rows: len(rows), column: func(out []byte, i int) []byte { return write(out, &rows[i]) }})
	}
	text := func(of func(row) string) placeholder {
		return column(func(out []byte, r row) []byte { return strictjson.AppendString(out, of(r)) })
	}
	millis := func(of func(row) int64) placeholder {
		return column(func(out []byte, r row) []byte { return strconv.AppendInt(out, of(r), 10) })
	}
	count := func(of func(row) *int64) placeholder {
		return column(func(out []byte, r row) []byte {
			if n := of(r); n != nil {
				return strconv.AppendInt(out, int64(toInt(*n)), 10)
			}
			return append(out, "null"...)
		})
	}
	title := column(func(out []byte, r row) []byte {
		if r.Summary.Title != "" {
			return strictjson.AppendString(out, r.Summary.Title)
		}
		return append(out, "null"...)
	})
	return conversationRow{
		Conversation:        text(func(r row) string { return r.Conversation }),
		ServiceInstanceID:   text(func(r row) string { return entityid.Instance(r.Service, r.Instance) }),
		ServiceInstanceName: text(func(r row) string { return r.Instance }),
		Title:               &title,
		Round:               count(func(r row) *int64 { return &r.Round }),
		Talks:               count(func(r row) *int64 { return &r.Summary.Talks }),
		Steps:               count(func(r row) *int64 { return &r.Summary.Steps }),
		Streams:             count(func(r row) *int64 { return &r.Summary.Streams }),
		Segments:            count(func(r row) *int64 { return &r.Summary.Segments }),
		Unresolved:          count(func(r row) *int64 { return &r.Summary.Unresolved }),
		Changes:             new(count(func(r row) *int64 { return r.Summary.Changes })),
		LinesAdded:          new(count(func(r row) *int64 { return r.Summary.LinesAdded })),
		LinesRemoved:        new(count(func(r row) *int64 { return r.Summary.LinesRemoved })),
		LLMCalls:            new(count(func(r row) *int64 { return r.Summary.LLMCalls })),
		Subagents:           new(count(func(r row) *int64 { return r.Summary.Subagents })),
		BashRuns:            new(count(func(r row) *int64 { return r.Summary.BashRuns })),
		From:                millis(func(r row) int64 { return r.Summary.From }),
		To:                  millis(func(r row) int64 { return r.Time }),
	}
}
