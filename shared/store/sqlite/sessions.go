package sqlite

import (
	"context"
	"database/sql"
	"iter"

	"parley/shared/store"
)

const sessionIs = `service = ? AND instance = ? AND session = ?`

func sessionKey(d *store.Session) []any { return []any{d.Service, d.Instance, d.Session} }

func sessionColumns() columns[store.Session] {
	return columns[store.Session]{
		`service, instance, session, version, first_arrival_us, last_arrival_us, sdk_version, removal, claimed_us`,
		func(d *store.Session) []any {
			return []any{&d.Service, &d.Instance, &d.Session, &d.Version, micros{&d.FirstArrival}, micros{&d.LastArrival}, &d.SDKVersion, &d.Removal, optionalMicros{&d.Claimed}}
		},
	}
}

// Sessions implements [store.HeadReader].
func (s *Store) Sessions(ctx context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	service := "service"
	if len(q.Sessions) > 0 {
		// The plus keeps the planner from walking all of a service for the sake of the order.
		service = "+service"
	}
	return listing[store.Session]{
		columns: sessionColumns(),
		part:    store.PartSessions,
		table:   "sessions" + orUnclaimed,
		where:   filter{}.equal(service, q.Service).equal("instance", q.Instance).in("session IN (%s)", q.Sessions),
		order:   "ORDER BY service, instance, session",
		after: func(where filter, d *store.Session) filter {
			return where.and("(service, instance, session) > (?, ?, ?)", d.Service, d.Instance, d.Session)
		},
	}.rows(ctx, s)
}

// GetSessions implements [store.HeadReader].
func (s *Store) GetSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	sessions := make([]store.Session, len(keys))
	for i, key := range keys {
		sessions[i].SessionKey = key
	}
	return sessionColumns().fill(ctx, s, store.PartSessions, sessions, "sessions"+orUnclaimed+" WHERE "+sessionIs, sessionKey)
}

// ConfirmSessions implements [store.Rebuilder]. No read of SQLite is stale.
func (s *Store) ConfirmSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	return s.GetSessions(ctx, keys)
}

// PutSessions implements [store.HeadWriter].
func (s *Store) PutSessions(ctx context.Context, sessions []store.Session) ([]store.Version, error) {
	row := sessionColumns()
	return putVersioned(ctx, s, store.PartSessions, sessions, func(tx *prepared, d store.Session, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, d.Version, "sessions WHERE "+sessionIs, sessionKey(&d)...); !ok {
			return false, err
		}
		d.Version = next
		_, err := tx.ExecContext(ctx, "REPLACE"+row.into("sessions"), row.fields(&d)...)
		return true, err
	})
}

// DeleteSessions implements [store.Remover].
func (s *Store) DeleteSessions(ctx context.Context, sessions ...store.Session) error {
	return writeEach(ctx, s, store.PartSessions, sessions, func(tx *sql.Tx, d *store.Session) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE "+sessionIs+" AND version = ?", append(sessionKey(d), d.Version)...)
		return err
	})
}
