package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"iter"

	"parley/shared/store"
)

const headIs = `service = ? AND instance = ? AND conversation = ?`

func headColumns() columns[store.Head] {
	return columns[store.Head]{
		`service, instance, conversation, version, round, digest, arrived_us, time_ms, latest_ms, earliest_ms,
		sessions, first_arrival_us, last_arrival_us, stage, removal, ` + summaryNames,
		func(h *store.Head) []any {
			return append([]any{
				&h.Service, &h.Instance, &h.Conversation, (*string)(&h.Version), &h.Round, &h.Digest, micros{&h.Arrived}, &h.Time, &h.Latest, &h.Earliest,
				jsonList[string]{&h.Sessions}, micros{&h.FirstArrival}, micros{&h.LastArrival}, (*string)(&h.Stage), (*string)(&h.Removal),
			}, summaryFields(&h.Summary)...)
		},
	}
}

// Heads implements [store.Reader].
func (s *Store) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	where := filter{}.equal("service", q.Service).equal("instance", q.Instance).equal("stage", string(q.Stage)).
		in("conversation IN (%s)", q.Conversations).
		in("id IN (SELECT head FROM head_sessions WHERE session IN (%s))", q.Sessions).
		within("latest_ms", q.Latest).within("earliest_ms", q.Earliest)
	l := listing[store.Head]{
		columns:   headColumns(),
		table:     "heads",
		where:     where,
		order:     "ORDER BY latest_ms DESC, conversation, service, instance",
		after:     func(_ filter, h *store.Head) filter { return afterHead(where, &h.ListRow) },
		firstPage: q.PageSize,
	}
	if q.After != nil {
		l.where = afterHead(where, q.After)
	}
	return l.read(ctx, s)
}

func afterHead(where filter, h *store.ListRow) filter {
	return where.and("latest_ms <= ? AND (latest_ms < ? OR (conversation, service, instance) > (?, ?, ?))",
		h.Latest, h.Latest, h.Conversation, h.Service, h.Instance)
}

// GetHeads implements [store.Reader].
func (s *Store) GetHeads(ctx context.Context, keys []store.HeadKey) ([]store.Head, error) {
	heads := make([]store.Head, len(keys))
	for i, key := range keys {
		heads[i].HeadKey = key
		if _, err := headColumns().one(ctx, s.readers, &heads[i], "heads WHERE "+headIs, key.Service, key.Instance, key.Conversation); err != nil {
			return nil, s.explain(ctx, "read the head of "+key.Conversation, err)
		}
	}
	return heads, nil
}

// PutHeads implements [store.Writer].
func (s *Store) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	row := headColumns()
	return putVersioned(ctx, s, "write heads", heads, func(tx *sql.Tx, h store.Head, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, h.Version, "heads WHERE "+headIs, h.Service, h.Instance, h.Conversation); !ok {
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

// DeleteHeads implements [store.Writer].
func (s *Store) DeleteHeads(ctx context.Context, heads ...store.Head) error {
	return s.write(ctx, "delete heads", func(tx *sql.Tx) error {
		for _, h := range heads {
			if _, err := tx.ExecContext(ctx, "DELETE FROM heads WHERE "+headIs+" AND version = ?", h.Service, h.Instance, h.Conversation, h.Version); err != nil {
				return err
			}
		}
		return nil
	})
}

// putVersioned offers each document to put with a new version, in one transaction.
// Versions are random, so that none comes back when a row is deleted and made again.
func putVersioned[T any](ctx context.Context, s *Store, action string, docs []T, put func(*sql.Tx, T, store.Version) (bool, error)) ([]store.Version, error) {
	if len(docs) == 0 {
		return nil, nil
	}
	versions := make([]store.Version, len(docs))
	err := s.write(ctx, action, func(tx *sql.Tx) error {
		for i, doc := range docs {
			next := store.Version(rand.Text())
			won, err := put(tx, doc, next)
			if err != nil {
				return err
			}
			if won {
				versions[i] = next
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return versions, nil
}

// isAt reports whether the selected row has that version, or is absent if it is empty.
func isAt(ctx context.Context, tx *sql.Tx, want store.Version, rest string, args ...any) (bool, error) {
	var have store.Version
	version := columns[store.Version]{"version", func(v *store.Version) []any { return []any{v} }}
	_, err := version.one(ctx, tx, &have, rest, args...)
	return err == nil && have == want, err
}
