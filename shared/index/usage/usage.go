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

const (
	// maxModels bounds the models of one file, since a report has a group for each.
	// The calls of any others count under otherModels.
	maxModels   = 100
	otherModels = "(over 100 models in a file)"
	// rowBytes is what a change takes beside its call's id, until it is written.
	rowBytes = 1024
)

// Rows holds, for each call, what the files read so far change in it.
type Rows struct {
	changes map[store.CallKey][]change
	size    int
}

// change adds a fragment to a call, or withdraws the one that the same copy of a file gave.
type change struct {
	store.Fragment
	withdraw bool
}

// NewRows returns an empty batch.
func NewRows() *Rows { return &Rows{changes: map[store.CallKey][]change{}} }

// Add keeps, for each call in a file, the record that outranks the others.
func (rows *Rows) Add(f *store.File, first string) func(*sessiondata.Header, *sessiondata.Record, int64) {
	models := modelNames{}
	return func(_ *sessiondata.Header, r *sessiondata.Record, at int64) {
		if !r.Call.HasText() {
			return
		}
		next := change{store.Fragment{Seq: f.Number, Row: r.Row, Arrived: f.Arrived.UnixMicro(), Time: at, Model: models.of(r)}, f.Digest != first}
		if tokens, ok := r.Tokens(); ok && r.HasFlag("finished") {
			next.Finished, next.Tokens = true, store.Tokens(tokens)
		}
		key := store.CallKey{SessionKey: f.SessionKey(), ID: names.Bounded(r.Call.Text())}
		changes := rows.changes[key]
		if n := len(changes); n > 0 && changes[n-1].withdraw == next.withdraw && sameCopy(&changes[n-1].Fragment, &next.Fragment) {
			changes[n-1].Fragment = better(changes[n-1].Fragment, next.Fragment)
			return
		}
		rows.changes[key] = append(changes, next)
		rows.size += rowBytes + len(key.ID)
	}
}

// modelNames holds the models of one file.
type modelNames map[string]bool

func (m modelNames) of(r *sessiondata.Record) string {
	name := names.Bounded(r.Model.Text())
	if name == "" || m[name] {
		return name
	}
	if len(m) == maxModels {
		return otherModels
	}
	m[name] = true
	return name
}

func sameCopy(a, b *store.Fragment) bool { return a.Seq == b.Seq && a.Arrived == b.Arrived }

// better returns the fragment that outranks the other, with the other's model if it has none.
func better(a, b store.Fragment) store.Fragment {
	if b.Outranks(&a) {
		a, b = b, a
	}
	a.Model = cmp.Or(a.Model, b.Model)
	return a
}

// apply keeps what earlier records of the same file gave, since those may have been written already.
func (c change) apply(to *store.Call) {
	i := slices.IndexFunc(to.Fragments, func(f store.Fragment) bool { return sameCopy(&f, &c.Fragment) })
	switch {
	case i >= 0 && c.withdraw:
		to.Set(c.Seq, nil)
	case i >= 0:
		to.Fragments[i] = better(c.Fragment, to.Fragments[i])
	case !c.withdraw:
		to.Set(c.Seq, &c.Fragment)
	}
}

// Size estimates the memory of the changes.
func (rows *Rows) Size() int { return rows.size }

// Write merges the changes into the stored calls.
func (rows *Rows) Write(ctx context.Context, w store.TableWriter) error {
	_, err := store.UpdateCalls(ctx, w, slices.Collect(maps.Keys(rows.changes)), func(c *store.Call) bool {
		// A call that looks right is written too, since only the write proves that the read was not stale.
		stored := len(c.Fragments) > 0
		for _, change := range rows.changes[c.CallKey] {
			change.apply(c)
		}
		return stored || len(c.Fragments) > 0
	})
	if err != nil {
		return fmt.Errorf("update calls: %w", err)
	}
	clear(rows.changes)
	rows.size = 0
	return nil
}
