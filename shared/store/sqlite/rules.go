package sqlite

import (
	"context"
	"errors"

	"parley/shared/store"
)

func rulesColumns() columns[store.SecretRules] {
	return columns[store.SecretRules]{"id, file, queued, version", func(r *store.SecretRules) []any { return []any{&r.ID, &r.File, &r.Queued, &r.Version} }}
}

// SecretRules implements [store.RulesReader]. A store of format 1 has no table for them.
func (s *Store) SecretRules(ctx context.Context) (store.SecretRules, error) {
	rows, err := rulesColumns().read(ctx, s, store.PartMeta, "secret_rules")
	if len(rows) > 0 {
		return rows[0], err
	}
	if errors.Is(err, store.ErrNoSchema) {
		_, err = s.Status(ctx)
	}
	return store.SecretRules{}, err
}

// PutSecretRules implements [store.RulesWriter].
func (s *Store) PutSecretRules(ctx context.Context, r store.SecretRules) (store.Version, error) {
	versions, err := putVersioned(ctx, s, store.PartMeta, []store.SecretRules{r}, func(tx *prepared, r store.SecretRules, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, r.Version, "secret_rules"); !ok {
			return false, err
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO secret_rules VALUES (1, ?, ?, ?, ?)`, r.ID, r.File, r.Queued, next)
		return err == nil, err
	})
	if err != nil {
		return "", err
	}
	return versions[0], nil
}
