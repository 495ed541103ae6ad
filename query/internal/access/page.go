package access

import (
	"context"
	"maps"
	"slices"

	"parley/query/api"
	"parley/shared/store"
)

// Once the first batch of entries has not filled a page, batches double between these
// sizes. A file with very many entries that give no row is then read few times.
const (
	leastBatch = 100
	mostBatch  = 16_000
)

// Fill gathers the rows that the query's entries give, until it has at least want, or all.
func Fill[Row any](ctx context.Context, x *Index, q store.EntryQuery, want int, rowsOf func([]store.Entry) ([]Row, error)) ([]Row, error) {
	rows, batch := []Row{}, leastBatch/2
	err := x.Entries(ctx, q, func(entries []store.Entry) (int, error) {
		found, err := rowsOf(entries)
		if rows = append(rows, found...); len(rows) >= want {
			return 0, err
		}
		batch = min(2*batch, mostBatch)
		return max(want-len(rows), batch), err
	})
	return rows, err
}

// DiscloseRows discloses the rows of a page, and fills in the person and the project of each.
func DiscloseRows[Row any](ctx context.Context, r *Reader, as string, rows []Row, of func(*Row) (Disclosure, *api.Whose, *string)) error {
	given, sessions := make([]Disclosure, len(rows)), map[store.SessionKey]bool{}
	for i := range rows {
		given[i], _, _ = of(&rows[i])
		sessions[store.SessionKey{Sender: given[i].Sender, Session: given[i].Session}] = true
	}
	r.Disclose(as, given...)
	projects, err := r.Projects(ctx, slices.Collect(maps.Keys(sessions)))
	for i := range rows {
		d, whose, project := of(&rows[i])
		*whose, *project = r.Whose(d.Sender), projects[store.SessionKey{Sender: d.Sender, Session: d.Session}]
	}
	return err
}
