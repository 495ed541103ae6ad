package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"
	"sync"

	engine "modernc.org/sqlite"

	"parley/shared/store"
)

const headIs = `service = ? AND instance = ? AND conversation = ?`

func headKey(h *store.Head) []any { return []any{h.Service, h.Instance, h.Conversation} }

func headColumns() columns[store.Head] {
	return columns[store.Head]{
		`service, instance, conversation, version, round, digest, arrived_us, time_ms, latest_ms, earliest_ms,
		sessions, first_arrival_us, last_arrival_us, stage, removal, claimed_us, ` + summaryNames,
		func(h *store.Head) []any {
			return append([]any{
				&h.Service, &h.Instance, &h.Conversation, (*string)(&h.Version), &h.Round, &h.Digest, micros{&h.Arrived}, &h.Time, &h.Latest, &h.Earliest,
				jsonList[string]{&h.Sessions}, micros{&h.FirstArrival}, micros{&h.LastArrival}, (*string)(&h.Stage), (*string)(&h.Removal), optionalMicros{&h.Claimed},
			}, summaryFields(&h.Summary)...)
		},
	}
}

// intact and readable are the methods of those names, as conditions.
const (
	intact   = "removal IN ('', 'claimed')"
	readable = "round > 0 AND " + intact
)

// headFilter has the conditions of a query, but for its title.
func headFilter(q *store.HeadQuery) filter {
	where := filter{}.equal("service", q.Service).equal("instance", q.Instance).equal("stage", string(q.Stage)).
		in("service IN (%s)", q.Services).in("instance IN (%s)", q.Instances).in("conversation IN (%s)", q.Conversations).
		in("id IN (SELECT head FROM head_sessions WHERE session IN (%s))", q.Sessions).
		within("latest_ms", q.Latest).within("earliest_ms", q.Earliest)
	if q.Readable {
		where = where.and(readable)
	}
	if q.Prefix != "" {
		// No byte of UTF-8 is 0xff.
		where = where.and("conversation >= ? AND conversation < ?", q.Prefix, q.Prefix+"\xff")
	}
	if q.BeganBy != nil {
		where = where.and("(earliest_ms <= ? OR started_ms <> 0 AND started_ms <= ?)", *q.BeganBy, *q.BeganBy)
	}
	return where
}

// registerTitleMatches gives SQL the function title_matches(title, filter, plain), since
// SQLite's own know only the cases of ASCII. The driver keeps it for the whole process.
var registerTitleMatches = sync.OnceValue(func() error {
	return engine.RegisterFunction("title_matches", &engine.FunctionImpl{
		// Volatile arguments are not copied for each row.
		NArgs: 3, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *engine.FunctionContext, args []driver.Value) (driver.Value, error) {
			title, filter := args[0].(string), store.TitleFilter(args[1].(string))
			if args[2].(int64) != 0 {
				return filter.MatchesPlain(title), nil
			}
			return filter.Matches(title), nil
		},
	})
})

// Heads implements [store.HeadReader].
func (s *Store) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	where := headFilter(&q)
	if q.Title != "" {
		where = where.and("(title_matches(title, ?, ?) OR ? AND title_matches(conversation, ?, false))",
			string(q.Title), q.PlainTitle, q.TitleOrID, string(q.Title))
	}
	return s.listHeads(ctx, headColumns(), where, &q)
}

// HeadKeys implements [store.Summarizer].
func (s *Store) HeadKeys(ctx context.Context, q store.HeadQuery) iter.Seq2[store.HeadKey, error] {
	where := headFilter(&q)
	if q.Title != "" {
		candidates := where.and("(title_matches(title, ?, false) OR time_ms NOT BETWEEN ? AND ?)", string(q.Title), q.Latest.From, q.Latest.To)
		// The plus keeps the planner on the index that gives the order.
		where = where.and("+conversation IN (SELECT conversation FROM heads NOT INDEXED"+candidates.String()+")", candidates.args...)
	}
	key := columns[store.Head]{`service, instance, conversation, latest_ms`, func(h *store.Head) []any {
		return []any{&h.Service, &h.Instance, &h.Conversation, &h.Latest}
	}}
	return func(yield func(store.HeadKey, error) bool) {
		s.listHeads(ctx, key, where, &q)(func(h store.Head, err error) bool { return yield(h.HeadKey, err) })
	}
}

func (s *Store) listHeads(ctx context.Context, row columns[store.Head], where filter, q *store.HeadQuery) iter.Seq2[store.Head, error] {
	table := "heads"
	if len(q.Conversations) > 0 {
		// This is the index of the key. For the sake of the order, the planner would walk all heads.
		table += " INDEXED BY sqlite_autoindex_heads_1"
	}
	l := listing[store.Head]{
		columns:   row,
		part:      store.PartHeads,
		table:     table + orUnclaimed,
		where:     where,
		order:     "ORDER BY latest_ms DESC, conversation, service, instance",
		after:     func(_ filter, h *store.Head) filter { return afterHead(where, &h.ListRow) },
		firstPage: q.PageSize,
	}
	if q.After != nil {
		l.where = afterHead(where, q.After)
	}
	return l.rows(ctx, s)
}

func afterHead(where filter, h *store.ListRow) filter {
	return where.and("latest_ms <= ? AND (latest_ms < ? OR (conversation, service, instance) > (?, ?, ?))",
		h.Latest, h.Latest, h.Conversation, h.Service, h.Instance)
}

// GetHeads implements [store.HeadReader].
func (s *Store) GetHeads(ctx context.Context, keys []store.HeadKey) ([]store.Head, error) {
	heads := make([]store.Head, len(keys))
	for i, key := range keys {
		heads[i].HeadKey = key
	}
	return headColumns().fill(ctx, s, store.PartHeads, heads, "heads"+orUnclaimed+" WHERE "+headIs, headKey)
}

// PutHeads implements [store.HeadWriter].
func (s *Store) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	row := headColumns()
	return putVersioned(ctx, s, store.PartHeads, heads, func(tx *prepared, h store.Head, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, h.Version, "heads WHERE "+headIs, headKey(&h)...); !ok {
			return false, err
		}
		h.Version = next
		var id int64
		if err := tx.QueryRowContext(ctx, "REPLACE"+row.into("heads")+" RETURNING id", row.fields(&h)...).Scan(&id); err != nil {
			return false, err
		}
		for _, session := range h.Sessions {
			if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO head_sessions VALUES (?, ?)`, id, session); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// DeleteHeads implements [store.Remover].
func (s *Store) DeleteHeads(ctx context.Context, heads ...store.Head) error {
	return writeEach(ctx, s, store.PartHeads, heads, func(tx *sql.Tx, h *store.Head) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM heads WHERE "+headIs+" AND version = ?", append(headKey(h), h.Version)...)
		return err
	})
}
