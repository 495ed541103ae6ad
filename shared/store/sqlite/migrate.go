package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"parley/shared/store"
)

// Migrate implements [store.Migrator]. All that it changes is one transaction.
func (s *Store) Migrate(ctx context.Context, remake ...store.Part) error {
	if s.options.ReadOnly {
		return fmt.Errorf("create the schema: %s was opened read-only", s.path)
	}
	if err := createPrivate(s.path); err != nil {
		return fmt.Errorf("create the store: %w", err)
	}
	if err := s.checkSpace(); err != nil {
		return err
	}
	// A sound store is only read, so that a look at it never waits behind a write.
	v, err := s.survey(ctx, s.readers)
	if s.writable.Load() && err == nil && len(v.missing)+len(v.unclaimed) == 0 && v.migrated >= s.format && s.vitalLoss(&v, remake...) == nil {
		return nil
	}
	err = s.do(ctx, "migrate", "schema", func() error {
		if err := s.useWAL(ctx); err != nil {
			return err
		}
		return s.transact(ctx, func(tx *sql.Tx) error { return s.migrate(ctx, tx, remake) })
	})
	s.writable.Store(err == nil)
	return err
}

func (s *Store) migrate(ctx context.Context, tx *sql.Tx, remake []store.Part) error {
	v, err := s.survey(ctx, tx)
	if err != nil {
		return err
	}
	if err := s.vitalLoss(&v, remake...); err != nil {
		return err
	}
	// This is no script, since it cannot be repeated, and a lost meta table leaves the format unknown.
	for _, table := range v.unclaimed {
		if _, err := tx.ExecContext(ctx, "ALTER TABLE "+table+" ADD COLUMN claimed_us INTEGER"); err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
	}
	for _, p := range s.parts {
		if err := s.migratePart(ctx, tx, p, &v); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO meta VALUES (?, ?), (?, ?) ON CONFLICT DO UPDATE SET value = max(value, excluded.value)`,
		oldestKey, store.OldestCompatible, migratedKey, s.format)
	if err == nil {
		store.ReportUpgrade(s.options.Observer, v.migrated, s.format)
	}
	return err
}

// migratePart changes a part in place where it can, and else makes it anew with a gap.
func (s *Store) migratePart(ctx context.Context, tx *sql.Tx, p part, v *survey) error {
	lacked, gone := v.missing[p.Name]
	if p.Name == store.PartUsage && v.hasLedger {
		// No file would give its kept rows again, so it is only mended.
		_, err := tx.ExecContext(ctx, p.script(0, s.format))
		return err
	}
	// Without the meta table, nothing tells which format the other parts have.
	unknown := v.migrated == 0 && !p.Name.Vital() && p.script(0, 1) != "" && p.script(1, s.format) != ""
	outdated := p.Version > max(v.migrated, 1)
	if !gone && !outdated && !unknown {
		_, err := tx.ExecContext(ctx, p.script(max(v.migrated, 1), s.format))
		return err
	}
	for _, o := range slices.Backward(p.objects(s.format)) {
		if _, err := tx.ExecContext(ctx, "DROP "+o.kind+" IF EXISTS "+o.name); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, p.script(0, s.format)); err != nil || v.empty {
		return err
	}
	s.options.Observer.Changed(fmt.Sprintf("made the tables of %s anew", p.Name))
	_, err := tx.ExecContext(ctx, `REPLACE INTO meta VALUES (?, random())`, gapKey(store.Gap{Part: p.Name, Lost: lacked.kind == "table" && !outdated}))
	return err
}

// Renew implements [store.Migrator]. It has nothing to do, as Migrate leaves no part outdated.
func (*Store) Renew(context.Context, ...store.Part) error { return nil }

// createPrivate makes an empty file that only its owner can read, as transcripts
// hold secrets. It never opens an existing one: closing that would drop the locks
// that this process holds on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *Store) useWAL(ctx context.Context) error {
	return whenFree(ctx, isBusy, func() error {
		_, err := s.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		return err
	})
}
