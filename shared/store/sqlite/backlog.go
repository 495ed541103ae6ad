package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"strings"
	"time"

	"parley/shared/store"
)

const taskIs = sessionIs + ` AND seq = ?`

// trueDue undoes what the trigger backlog_shifts_due adds.
const trueDue = `due_us - (1 << 62)`

func taskColumns() columns[store.Task] {
	return columns[store.Task]{
		`service, instance, session, seq, bytes, queued_us, due_us, attempts, strikes, set_aside, version`,
		func(t *store.Task) []any {
			return []any{&t.Service, &t.Instance, &t.Session, &t.Seq, &t.Bytes, micros{&t.Queued}, micros{&t.Due}, &t.Attempts, &t.Strikes, &t.SetAside, &t.Version}
		},
	}
}

// storedTask is taskColumns for reading.
func storedTask() columns[store.Task] {
	row := taskColumns()
	row.names = strings.Replace(row.names, "due_us", trueDue, 1)
	return row
}

func inScope(in store.Scope) filter {
	return filter{}.in("service IN (%s)", in.Services).in("instance IN (%s)", in.Instances).in("session IN (%s)", in.Sessions)
}

func putTask(ctx context.Context, tx *prepared, t store.Task, next store.Version) (bool, error) {
	row := taskColumns()
	t.Version = next
	_, err := tx.ExecContext(ctx, "REPLACE"+row.into("backlog"), row.fields(&t)...)
	return true, err
}

// PutTasks implements [store.BacklogWriter].
func (s *Store) PutTasks(ctx context.Context, tasks []store.Task) ([]store.Version, error) {
	size := func(t store.Task) int64 { return int64(len(t.Session)) }
	return putMany(ctx, s, store.PartBacklog, tasks, size, func(tx *prepared, t store.Task, next store.Version) (bool, error) {
		return putTask(ctx, tx, t, next)
	})
}

// DueTasks implements [store.BacklogWriter].
func (s *Store) DueTasks(ctx context.Context, now time.Time, limit int) ([]store.Task, error) {
	return storedTask().read(ctx, s, store.PartBacklog, `backlog WHERE `+trueDue+` <= ? ORDER BY queued_us, session, seq LIMIT ?`, now.UnixMicro(), limit)
}

// SwapTasks implements [store.BacklogWriter].
func (s *Store) SwapTasks(ctx context.Context, tasks []store.Task) ([]store.Version, error) {
	return putVersioned(ctx, s, store.PartBacklog, tasks, func(tx *prepared, t store.Task, next store.Version) (bool, error) {
		if ok, err := isAt(ctx, tx, t.Version, "backlog WHERE "+taskIs, t.Service, t.Instance, t.Session, t.Seq); !ok {
			return false, err
		}
		return putTask(ctx, tx, t, next)
	})
}

// DeleteTasks implements [store.BacklogWriter].
func (s *Store) DeleteTasks(ctx context.Context, tasks []store.Task) error {
	return writeEach(ctx, s, store.PartBacklog, tasks, func(tx *sql.Tx, t *store.Task) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM backlog WHERE "+taskIs+" AND version = ?", t.Service, t.Instance, t.Session, t.Seq, t.Version)
		return err
	})
}

// Backlogs implements [store.BacklogReader].
func (s *Store) Backlogs(ctx context.Context, in store.Scope) iter.Seq2[store.Backlog, error] {
	return listing[store.Backlog]{
		columns: columns[store.Backlog]{
			`service, instance, sum(seq > 0 AND set_aside = ''), sum(seq = 0), sum(set_aside != '')`,
			func(b *store.Backlog) []any {
				return []any{&b.Service, &b.Instance, &b.Files, &b.Sessions, &b.SetAside}
			},
		},
		part: store.PartBacklog,
		// Query serves a store that ingest has yet to upgrade. The join supplies the column only if the table lacks it.
		table: "backlog NATURAL LEFT JOIN (SELECT '' AS set_aside)",
		where: inScope(in),
		order: bySender,
		after: func(where filter, b *store.Backlog) filter { return afterSender(where, b.Sender) },
	}.rows(ctx, s)
}

// SetAside implements [store.BacklogReader].
func (s *Store) SetAside(ctx context.Context, in store.Scope) iter.Seq2[store.Task, error] {
	return listing[store.Task]{
		columns: storedTask(),
		part:    store.PartBacklog,
		table:   "backlog",
		where:   inScope(in).and("set_aside != ''"),
		order:   "ORDER BY session, seq, service, instance",
		after: func(where filter, t *store.Task) filter {
			return where.and("(session, seq, service, instance) > (?, ?, ?, ?)", t.Session, t.Seq, t.Service, t.Instance)
		},
	}.rows(ctx, s)
}
