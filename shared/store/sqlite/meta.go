package sqlite

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"parley/shared/store"
)

// The keys of the meta table. That of a store.Gap is a prefix and its part, and its value is random.
const (
	oldestKey      = "format_version"
	migratedKey    = "migrated"
	lostPrefix     = "lost-"
	upgradedPrefix = "upgraded-"
)

// meta is all that the meta table holds.
type meta struct {
	store.Status
	// oldest is the oldest format whose builds can serve the store, and migrated that of
	// its last migration. Both are 0 if none is recorded.
	oldest, migrated int
}

func gapKey(g store.Gap) string {
	if g.Lost {
		return lostPrefix + string(g.Part)
	}
	return upgradedPrefix + string(g.Part)
}

func (s *Store) readMeta(ctx context.Context, db querier) (m meta, err error) {
	type row struct {
		key   string
		value int
	}
	rows, err := columns[row]{"key, value", func(r *row) []any { return []any{&r.key, &r.value} }}.all(ctx, db, "meta ORDER BY key")
	for _, r := range rows {
		switch prefix, name, isGap := strings.Cut(r.key, "-"); {
		case isGap:
			m.Gaps = append(m.Gaps, store.Gap{Part: store.Part(name), Lost: prefix+"-" == lostPrefix, Version: store.Version(strconv.Itoa(r.value))})
		case r.key == oldestKey:
			m.oldest = r.value
		case r.key == migratedKey:
			m.migrated = r.value
		}
	}
	m.migrated = max(m.migrated, m.oldest)
	m.Newer, m.Older = m.migrated > s.format, 0 < m.migrated && m.migrated < s.format
	return m, err
}

// Status implements [store.Checker].
func (s *Store) Status(ctx context.Context) (store.Status, error) {
	m, err := read(ctx, s, store.PartMeta, func() (meta, error) { return s.readMeta(ctx, s.readers) })
	return m.Status, err
}

// Inspect implements [store.Checker].
func (s *Store) Inspect(ctx context.Context) ([]store.Problem, error) {
	v, err := read(ctx, s, store.PartMeta, func() (survey, error) { return s.survey(ctx, s.readers) })
	problems := v.Problems()
	for _, p := range s.parts {
		// Check reports the vital ones.
		if o := v.missing[p.Name]; o.kind == "table" && v.oldest > 0 && !p.Name.Vital() && p.Version <= v.migrated {
			problems = append(problems, store.ProblemOf(p.Name.Gone("the table "+o.name), store.ProblemLost))
		}
	}
	return problems, err
}

// CloseGaps implements [store.Migrator].
func (s *Store) CloseGaps(ctx context.Context, gaps []store.Gap) error {
	return writeEach(ctx, s, store.PartMeta, gaps, func(tx *sql.Tx, g *store.Gap) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM meta WHERE key = ? AND value = ?`, gapKey(*g), g.Version)
		return err
	})
}
