package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"parley/shared/store"
)

// fileIs selects one file, given its identity.
const fileIs = `service = ? AND format = ? AND owner = ? AND number = ? AND instance = ? AND digest = ?`

// selectBody gives NULL for a file that has lost its body.
const selectBody = `SELECT body FROM files LEFT JOIN bodies ON file = id WHERE ` + fileIs

func identity(f *store.File) []any {
	return []any{f.Service, f.Format, f.Owner(), f.Number, f.Instance, f.Digest}
}

// listedFile is what Files gives without Full.
func listedFile() columns[store.File] {
	return columns[store.File]{
		`service, instance, format, session, conversation, number, digest, name, bytes, lines, time_ms, arrived_us, through_seq, kind`,
		func(f *store.File) []any {
			return []any{
				&f.Service, &f.Instance, (*string)(&f.Format), &f.Session, &f.Conversation, &f.Number, &f.Digest,
				&f.Name, &f.Bytes, &f.Lines, &f.Time, micros{&f.Arrived}, &f.ThroughSeq, &f.Kind,
			}
		},
	}
}

func fullFile() columns[store.File] {
	listed := listedFile()
	return columns[store.File]{
		listed.names + `, path, format_version, stream, run, from_time_ms, through_time_ms, ` + summaryNames,
		func(f *store.File) []any {
			attributes := []any{&f.Path, &f.FormatVersion, &f.Stream, &f.Run, &f.FromTime, &f.ThroughTime}
			return slices.Concat(listed.fields(f), attributes, summaryFields(&f.Summary))
		},
	}
}

// Files implements [store.FileReader].
func (s *Store) Files(ctx context.Context, q store.FileQuery) iter.Seq2[store.File, error] {
	where := filter{}.and("service = ? AND format = ? AND owner = ?", q.Service, q.Format, q.Owner).
		// The plus keeps the planner off the index by sender, which is far less selective.
		equal("+instance", q.Instance)
	from, through := q.Bounds()
	if q.Through != 0 {
		where = where.and("number <= ?", through)
	}
	if q.Numbers != nil {
		where = where.and("number IN (SELECT value FROM json_each(?))", jsonList[int64]{&q.Numbers})
	}
	l := listing[store.File]{
		columns: listedFile(),
		part:    store.PartFiles,
		table:   "files",
		where:   where.and("number >= ?", from),
		order:   "ORDER BY number, arrived_us, digest, instance",
		// The bound replaces From, so that each page starts where it should in the index.
		after: func(_ filter, f *store.File) filter {
			return where.and("number >= ?", f.Number).
				and("(number, arrived_us, digest, instance) > (?, ?, ?, ?)", f.Number, micros{&f.Arrived}, f.Digest, f.Instance)
		},
	}
	if q.Full {
		l.columns = fullFile()
	}
	return l.rows(ctx, s)
}

// TallyFiles implements [store.FileReader].
func (s *Store) TallyFiles(ctx context.Context, q store.FileQuery) (store.FileTally, error) {
	from, through := q.Bounds()
	return read(ctx, s, store.PartFiles, func() (tally store.FileTally, err error) {
		err = s.readers.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(bytes), 0), coalesce(max(arrived_us), 0) FROM files
			WHERE service = ? AND format = ? AND owner = ? AND number BETWEEN ? AND ? AND ? IN ('', +instance)`,
			q.Service, q.Format, q.Owner, from, through, q.Instance).Scan(&tally.Files, &tally.Bytes, &tally.LastArrival)
		return tally, err
	})
}

// Bodies implements [store.FileReader]. A page is one file, which fits any window.
func (s *Store) Bodies(ctx context.Context, files []store.File, _ store.Window) iter.Seq2[store.Body, error] {
	return func(yield func(store.Body, error) bool) {
		if len(files) == 0 {
			return
		}
		readers := s.bulkReaders
		if store.IsSmallRead(files) {
			readers = s.readers
		}
		query, err := read(ctx, s, store.PartFiles, func() (*sql.Stmt, error) {
			return readers.PrepareContext(ctx, selectBody)
		})
		if err != nil {
			yield(store.Body{}, err)
			return
		}
		defer func() { _ = query.Close() }()
		for _, f := range files {
			packed, err := read(ctx, s, store.PartFiles, func() (packed []byte, err error) {
				err = query.QueryRowContext(ctx, identity(&f)...).Scan(&packed)
				if errors.Is(err, sql.ErrNoRows) {
					return nil, fmt.Errorf("%s: %w", f.Label(), store.ErrGone)
				}
				return packed, err
			})
			if err != nil {
				yield(store.Body{}, err)
				return
			}
			s.options.Observer.BodyRead(len(packed))
			if !yield(store.Body{File: f, Packed: packed}, nil) {
				return
			}
		}
	}
}

// PutFiles implements [store.FileWriter].
func (s *Store) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	if len(uploads) == 0 {
		return nil, nil
	}
	full := fullFile()
	row := columns[store.File]{"owner, " + full.names, func(f *store.File) []any { return append([]any{f.Owner()}, full.fields(f)...) }}
	stored := make([]store.Stored, len(uploads))
	err := s.write(ctx, store.PartFiles, func(tx *sql.Tx) error {
		statements, insert := &prepared{on: tx}, "INSERT"+row.into("files")+" ON CONFLICT DO NOTHING RETURNING id"
		for i := range uploads {
			stored[i].File = uploads[i].File
			f := &stored[i].File
			f.Arrived = f.Arrived.Truncate(time.Microsecond).UTC()
			var id int64
			err := statements.QueryRowContext(ctx, insert, row.fields(f)...).Scan(&id)
			stored[i].Repeat = errors.Is(err, sql.ErrNoRows)
			if stored[i].Repeat {
				if _, err = full.one(ctx, tx, f, "files WHERE "+fileIs, identity(f)...); err == nil {
					stored[i].Repaired, err = repair(ctx, tx, &uploads[i])
				}
			} else if err == nil {
				_, err = statements.ExecContext(ctx, `INSERT INTO bodies VALUES (?, ?)`, id, []byte(uploads[i].Packed))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", f.Label(), err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}

// repair replaces the body of a stored file, if that is corrupt.
func repair(ctx context.Context, tx *sql.Tx, u *store.Upload) (repaired bool, err error) {
	var stored []byte
	if err := tx.QueryRowContext(ctx, selectBody, identity(&u.File)...).Scan(&stored); err != nil || !u.Repairs(stored) {
		return false, err
	}
	_, err = tx.ExecContext(ctx, `REPLACE INTO bodies SELECT id, ? FROM files WHERE `+fileIs, append([]any{[]byte(u.Packed)}, identity(&u.File)...)...)
	return err == nil, err
}

// LastArrivals implements [store.FileWriter].
func (s *Store) LastArrivals(ctx context.Context, files []store.File) (map[store.Slot]time.Time, error) {
	return read(ctx, s, store.PartFiles, func() (map[store.Slot]time.Time, error) { return s.lastArrivals(ctx, files) })
}

func (s *Store) lastArrivals(ctx context.Context, files []store.File) (map[store.Slot]time.Time, error) {
	const query = `SELECT max(arrived_us) FROM files WHERE service = ? AND format = ? AND owner = ? AND number = ?`
	last := map[store.Slot]time.Time{}
	for i := range files {
		slot, arrived := files[i].Slot(), sql.NullInt64{}
		if err := s.lookups.QueryRowContext(ctx, query, slot.Service, slot.Format, slot.Owner, slot.Number).Scan(&arrived); err != nil {
			return nil, err
		}
		if arrived.Valid {
			last[slot] = time.UnixMicro(arrived.Int64).UTC()
		}
	}
	return last, nil
}

// RoundsIn implements [store.Summarizer].
func (s *Store) RoundsIn(ctx context.Context, keys []store.HeadKey, span store.Span) ([]store.ListRow, error) {
	return read(ctx, s, store.PartRounds, func() ([]store.ListRow, error) { return s.roundsIn(ctx, keys, span) })
}

func (s *Store) roundsIn(ctx context.Context, keys []store.HeadKey, span store.Span) ([]store.ListRow, error) {
	row := columns[store.ListRow]{
		`number, digest, arrived_us, time_ms, max(time_ms) OVER (), ` + summaryNames,
		func(r *store.ListRow) []any {
			return append([]any{&r.Round, &r.Digest, micros{&r.Arrived}, &r.Time, &r.Latest}, summaryFields(&r.Summary)...)
		},
	}
	var listRows []store.ListRow
	seen := make(map[store.HeadKey]bool, len(keys))
	for _, key := range keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		listRow := store.ListRow{HeadKey: key}
		found, err := row.one(ctx, s.readers, &listRow,
			`files WHERE service = ? AND format = 'sf' AND owner = ? AND number >= 1 AND +instance = ? AND time_ms BETWEEN ? AND ?
			ORDER BY number DESC, arrived_us, digest LIMIT 1`,
			key.Service, key.Conversation, key.Instance, span.From, span.To)
		if err != nil {
			return nil, err
		}
		if found {
			listRows = append(listRows, listRow)
		}
	}
	return listRows, nil
}
