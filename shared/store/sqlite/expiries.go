package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"parley/shared/store"
)

func expiryColumns() columns[store.Expiry] {
	return columns[store.Expiry]{
		`service, format, owner, through, expired_us`,
		func(e *store.Expiry) []any { return []any{&e.Service, &e.Format, &e.Owner, &e.Through, micros{&e.At}} },
	}
}

func expiryKey(e *store.Expiry) []any { return []any{e.Service, e.Format, e.Owner} }

// GetExpiries implements [store.ExpiryReader].
func (s *Store) GetExpiries(ctx context.Context, keys []store.ExpiryKey) ([]store.Expiry, error) {
	expiries := make([]store.Expiry, len(keys))
	for i, key := range keys {
		expiries[i].ExpiryKey = key
	}
	_, err := expiryColumns().fill(ctx, s, store.PartExpiries, expiries, "expiries WHERE service = ? AND format = ? AND owner = ?", expiryKey)
	if err != nil && !errors.Is(err, store.ErrNoSchema) {
		return nil, err
	}
	return expiries, nil
}

// Expiries implements [store.ExpiryReader].
func (s *Store) Expiries(ctx context.Context) iter.Seq2[store.Expiry, error] {
	return store.NoneIfAbsent(listing[store.Expiry]{
		columns: expiryColumns(),
		part:    store.PartExpiries,
		table:   "expiries",
		order:   "ORDER BY service, format, owner",
		after: func(where filter, e *store.Expiry) filter {
			return where.and("(service, format, owner) > (?, ?, ?)", expiryKey(e)...)
		},
	}.rows(ctx, s))
}

// PutExpiries implements [store.ExpiryWriter].
func (s *Store) PutExpiries(ctx context.Context, expiries []store.Expiry) error {
	row := expiryColumns()
	raise := "INSERT" + row.into("expiries") + ` ON CONFLICT DO UPDATE SET through = excluded.through, expired_us = excluded.expired_us
		WHERE (excluded.through, excluded.expired_us) > (through, expired_us)`
	return writeEach(ctx, s, store.PartExpiries, expiries, func(tx *sql.Tx, e *store.Expiry) (err error) {
		if e.Through > 0 {
			_, err = tx.ExecContext(ctx, raise, row.fields(e)...)
		}
		return err
	})
}
