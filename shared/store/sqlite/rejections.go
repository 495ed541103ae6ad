package sqlite

import (
	"context"
	"database/sql"
	"iter"

	"parley/shared/store"
)

func rejectionColumns() columns[store.Rejection] {
	return columns[store.Rejection]{
		`service, instance, file, digest, reason, session, conversation, bytes, detail, arrived_us`,
		func(r *store.Rejection) []any {
			return []any{&r.Service, &r.Instance, &r.File, &r.Digest, &r.Reason, &r.Session, &r.Conversation, &r.Bytes, &r.Detail, micros{&r.Arrived}}
		},
	}
}

const newestRejectionFirst = "ORDER BY arrived_us DESC, service, instance, file, digest, reason"

// Rejections implements [store.RejectionReader].
func (s *Store) Rejections(ctx context.Context, service string) iter.Seq2[store.Rejection, error] {
	return listing[store.Rejection]{
		columns: rejectionColumns(),
		part:    store.PartRejections,
		table:   "rejections",
		where:   filter{}.equal("service", service),
		order:   newestRejectionFirst,
		after: func(where filter, r *store.Rejection) filter {
			return where.and("arrived_us <= ? AND (arrived_us < ? OR (service, instance, file, digest, reason) > (?, ?, ?, ?, ?))",
				micros{&r.Arrived}, micros{&r.Arrived}, r.Service, r.Instance, r.File, r.Digest, r.Reason)
		},
	}.rows(ctx, s)
}

// PutRejections implements [store.RejectionWriter].
func (s *Store) PutRejections(ctx context.Context, rejections []store.Rejection) error {
	if len(rejections) == 0 {
		return nil
	}
	row := rejectionColumns()
	return s.write(ctx, store.PartRejections, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, "REPLACE"+row.into("rejections"))
		if err != nil {
			return err
		}
		defer func() { _ = insert.Close() }()
		for i := range rejections {
			if _, err := insert.ExecContext(ctx, row.fields(&rejections[i])...); err != nil {
				return err
			}
		}
		for _, quota := range store.QuotasOf(rejections) {
			where := filter{}.equal("reason", quota.Reason)
			if quota.Reason == "" {
				where = where.in("reason NOT IN (%s)", store.RefusalReasons)
			}
			trim := "DELETE FROM rejections WHERE id IN (SELECT id FROM rejections " + where.String() + " ORDER BY arrived_us DESC, id DESC LIMIT -1 OFFSET ?)"
			if _, err := tx.ExecContext(ctx, trim, append(where.args, quota.Most)...); err != nil {
				return err
			}
		}
		return nil
	})
}
