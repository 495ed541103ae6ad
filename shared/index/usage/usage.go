// Package usage is the derived table of model calls and their tokens.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/store"
)

// Table has one row for each call of a session.
var Table = store.Table{Name: store.PartUsage, Version: 1, Rows: store.CallRows}

// Rows holds each call's fragments by seq. A nil fragment withdraws its seq.
type Rows map[store.CallKey]map[int64]*store.Fragment

// NewRows returns an empty batch.
func NewRows() Rows { return Rows{} }

// Add keeps, for each call in a file, the record that outranks the others.
func (rows Rows) Add(f *store.File, first string) func(*sessiondata.Header, *sessiondata.Record, int64) {
	return func(_ *sessiondata.Header, r *sessiondata.Record, at int64) {
		if !r.Call.HasText() {
			return
		}
		key := store.CallKey{SessionKey: f.SessionKey(), ID: names.Bounded(r.Call.Text())}
		if rows[key] == nil {
			rows[key] = map[int64]*store.Fragment{}
		}
		if f.Digest != first {
			rows[key][f.Number] = nil
			return
		}
		next := &store.Fragment{Seq: f.Number, Row: r.Row, Arrived: f.Arrived.UnixMicro(), Time: at, Model: names.Bounded(r.Model.Text())}
		if tokens, ok := r.Tokens(); ok && r.HasFlag("finished") {
			next.Finished, next.Tokens = true, store.Tokens(tokens)
		}
		if other := rows[key][f.Number]; other != nil {
			if other.Outranks(next) {
				next, other = other, next
			}
			next.Model = cmp.Or(next.Model, other.Model)
		}
		rows[key][f.Number] = next
	}
}

// Write merges the fragments into the stored calls.
func (rows Rows) Write(ctx context.Context, w store.TableWriter) error {
	_, err := store.UpdateCalls(ctx, w, slices.Collect(maps.Keys(rows)), func(c *store.Call) bool {
		// A call that looks right is written too, since only the write proves that the read was not stale.
		changed := len(c.Fragments) > 0
		for seq, fragment := range rows[c.CallKey] {
			changed = c.Set(seq, fragment) || changed
		}
		return changed
	})
	if err != nil {
		return fmt.Errorf("update calls: %w", err)
	}
	return nil
}
