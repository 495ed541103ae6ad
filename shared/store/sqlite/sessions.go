package sqlite

import (
	"context"
	"database/sql"
	"iter"

	"parley/shared/store"
)

const sessionIs = `service = ? AND instance = ? AND session = ?`

func sessionColumns() columns[store.Session] {
	return columns[store.Session]{
		`service, instance, session, version, first_arrival_us, last_arrival_us, sdk_version, removal`,
		func(d *store.Session) []any {
			return []any{&d.Service, &d.Instance, &d.Session, &d.Version, micros{&d.FirstArrival}, micros{&d.LastArrival}, &d.SDKVersion, &d.Removal}
		},
	}
}

// Sessions implements [store.Reader].
func (s *Store) Sessions(ctx context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	service := "service"
	if len(q.Sessions) > 0 {
		// The plus keeps the planner from walking all of a service for the sake of the order.
		service = "+service"
	}
	return listing[store.Session]{
		columns: sessionColumns(),
		table:   "sessions",
		where:   filter{}.equal(service, q.Service).equal("instance", q.Instance).in("session IN (%s)", q.Sessions),
		order:   "ORDER BY service, instance, session",
		after: func(where filter, d *store.Session) filter {
			return where.and("(service, instance, session) > (?, ?, ?)", d.Service, d.Instance, d.Session)
		},
	}.read(ctx, s)
}

// GetSessions implements [store.Reader].
func (s *Store) GetSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	sessions := make([]store.Session, len(keys))
	for i, key := range keys {
		sessions[i].SessionKey = key
		if _, err := sessionColumns().one(ctx, s.readers, &sessions[i], "sessions WHERE "+sessionIs, key.Service, key.Instance, key.Session); err != nil {
			return nil, s.explain(ctx, "read session "+key.Session, err)
		}
	}
	return sessions, nil
}

// ConfirmSessions implements [store.IndexWriter]. No read of SQLite is stale.
func (s *Store) ConfirmSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	return s.GetSessions(ctx, keys)
}

// PutSessions implements [store.Writer].
func (s *Store) PutSessions(ctx context.Context, sessions []store.Session) ([]store.Version, error) {
	row := sessionColumns()
	return putVersioned(ctx, s, "write sessions", sessions, func(tx *sql.Tx, d store.Session, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, d.Version, "sessions WHERE "+sessionIs, d.Service, d.Instance, d.Session); !ok {
			return false, err
		}
		d.Version = next
		_, err := tx.ExecContext(ctx, "REPLACE"+row.into("sessions"), row.fields(&d)...)
		return true, err
	})
}

// DeleteSessions implements [store.Writer].
func (s *Store) DeleteSessions(ctx context.Context, sessions ...store.Session) error {
	return s.write(ctx, "delete sessions", func(tx *sql.Tx) error {
		for _, d := range sessions {
			if _, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE "+sessionIs+" AND version = ?", d.Service, d.Instance, d.Session, d.Version); err != nil {
				return err
			}
		}
		return nil
	})
}
