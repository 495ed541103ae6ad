package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"slices"
	"strings"

	"parley/shared/store"
)

// rowKind has the statements that all derived tables need, for one store.RowKind.
type rowKind struct {
	// keyed is the table that has the columns service, instance and session.
	keyed string
	// deletions each take a session's key and a limit.
	deletions []string
}

var rowKinds = map[store.RowKind]rowKind{
	store.EntryRows: {"{T}entry_files", []string{
		`DELETE FROM {T}entries WHERE id IN (SELECT e.id FROM {T}entry_files f JOIN {T}entries e ON e.file = f.id WHERE ` + sessionIs + ` LIMIT ?)`,
		`DELETE FROM {T}entry_files WHERE id IN (SELECT id FROM {T}entry_files WHERE ` + sessionIs + ` LIMIT ?)`,
	}},
	store.CallRows:    {"calls", nil},
	store.ProjectRows: {"projects", []string{`DELETE FROM projects WHERE rowid IN (SELECT rowid FROM projects WHERE ` + sessionIs + ` LIMIT ?)`}},
}

// deleteRows bounds one transaction of DeleteDerived, so that pushes get through.
const deleteRows = 4000

// DeleteDerived implements [store.TableWriter].
func (s *Store) DeleteDerived(ctx context.Context, keys ...store.SessionKey) error {
	owners := make([]owner, len(keys))
	for i, key := range keys {
		owners[i].key = []any{key.Service, key.Instance, key.Session}
	}
	return s.deleteDerived(ctx, owners)
}

func (s *Store) deleteDerived(ctx context.Context, owners []owner) error {
	for _, t := range s.options.Tables {
		for _, statement := range rowKinds[t.Rows].deletions {
			if err := s.deleteBySession(ctx, t.Name, inTable(t.Name, statement), owners); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteBySession repeats a deletion for each session until it finds no more rows.
func (s *Store) deleteBySession(ctx context.Context, part store.Part, statement string, owners []owner) error {
	for len(owners) > 0 {
		err := s.write(ctx, part, func(tx *sql.Tx) error {
			for left := int64(deleteRows); left > 0 && len(owners) > 0; {
				if err := owners[0].confirm(ctx, tx); err != nil {
					return err
				}
				n, err := changed(tx.ExecContext(ctx, statement, append(slices.Clip(owners[0].key), left)...))
				if err != nil {
					return err
				}
				if n < left {
					owners = owners[1:]
				}
				left -= n
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Owners implements [store.Rebuilder].
func (s *Store) Owners(ctx context.Context, in ...store.Part) iter.Seq2[store.Owner, error] {
	const ofFiles = `SELECT service, instance, owner, bytes FROM files WHERE format = `
	selects := map[store.Part]string{
		store.PartFiles: ofFiles + `'sd'`, store.PartRounds: ofFiles + `'sf'`,
		store.PartHeads: `SELECT service, instance, conversation AS owner, 0 AS bytes FROM heads`,
	}
	for _, t := range s.options.Tables {
		selects[t.Name] = inTable(t.Name, `SELECT service, instance, session AS owner, 0 AS bytes FROM `+rowKinds[t.Rows].keyed)
	}
	var union []string
	for _, part := range in {
		union = append(union, selects[part])
	}
	row := columns[store.Owner]{`service, instance, owner, sum(bytes)`, func(o *store.Owner) []any { return []any{&o.Service, &o.Instance, &o.Name, &o.Bytes} }}
	return whole(ctx, s, in[0], row, "("+strings.Join(union, " UNION ALL ")+") GROUP BY 1, 2, 3 ORDER BY 1, 2, 3")
}
