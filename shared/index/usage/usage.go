// Package usage is the ledger of what was billed. It is filled from files as the other
// derived tables are, but its rows outlive them.
package usage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/store"
)

// Table has one row for each billed call. A higher Version would empty it, and lose the usage
// of removed files, so a later change needs a migration that carries the rows.
var Table = store.Table{Name: store.PartUsage, Version: 2, Rows: store.CallRows}

const (
	// maxModels bounds the models of one file, since a report has a group for each.
	// The calls of any others count under otherModels.
	maxModels   = 100
	otherModels = "(over 100 models in a file)"
	// rowBytes is what a change takes beside its call's id, until it is written.
	rowBytes = 1536
)

// Key returns that of a call's row. Anthropic's ids are unique everywhere, and a fork repeats
// them in another session. Other ids recur in unrelated sessions.
func Key(service, session, id string) string {
	if strings.HasPrefix(id, "msg_") {
		session = ""
	}
	var parts []byte
	for _, part := range [...]string{service, session, id} {
		parts = append(binary.BigEndian.AppendUint64(parts, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(parts)
	return hex.EncodeToString(sum[:16])
}

// Rows holds, for each call's key, what the files read so far change in it.
type Rows struct {
	calls map[string]*pending
	size  int
}

type pending struct {
	service, id string
	changes     []change
}

// change adds a fragment to a call, or withdraws the one that the same copy of a file gave.
type change struct {
	store.Fragment
	withdraw bool
}

// NewRows returns an empty batch.
func NewRows() *Rows { return &Rows{calls: map[string]*pending{}} }

// Add keeps, for each call in a file, the record that outranks the others.
func (rows *Rows) Add(f *store.File, first string) func(*sessiondata.Header, *sessiondata.Record, int64) {
	models, holder, arrived := modelNames{}, store.Holder{Instance: f.Instance, Session: f.Session}, f.Arrived.UnixMicro()
	return func(h *sessiondata.Header, r *sessiondata.Record, at int64) {
		id, figures := billed(h, r)
		if id == "" {
			return
		}
		id, figures.Time, figures.Model = names.Bounded(id), at, models.bounded(figures.Model)
		next := change{store.Fragment{Holder: holder, Seq: f.Number, Row: r.Row, Arrived: arrived, Since: arrived, Figures: figures}, f.Digest != first}
		key := Key(f.Service, f.Session, id)
		p := rows.calls[key]
		if p == nil {
			p = &pending{service: f.Service, id: id}
			rows.calls[key] = p
		} else if last := &p.changes[len(p.changes)-1]; last.withdraw == next.withdraw && sameCopy(&last.Fragment, &next.Fragment) {
			last.Fragment = better(last.Fragment, next.Fragment)
			return
		}
		p.changes = append(p.changes, next)
		rows.size += rowBytes + len(id)
	}
}

// modelNames holds the models of one file.
type modelNames map[string]bool

func (m modelNames) bounded(name string) string {
	if name = names.Bounded(name); name == "" || m[name] {
		return name
	}
	if len(m) == maxModels {
		return otherModels
	}
	m[name] = true
	return name
}

func sameCopy(a, b *store.Fragment) bool {
	return a.Holder == b.Holder && a.Seq == b.Seq && a.Arrived == b.Arrived
}

// better returns a, unless b is a later or more complete record. Either lends the other a model.
func better(a, b store.Fragment) store.Fragment {
	if b.Row != a.Row && b.Outranks(&a) {
		a, b = b, a
	}
	a.Model = cmp.Or(a.Model, b.Model)
	return a
}

// apply keeps what earlier records of the same file gave, since those may have been written already.
func (c change) apply(to *store.Call) {
	i, found := to.Find(c.Holder, c.Seq)
	switch same := found && sameCopy(&to.Fragments[i], &c.Fragment); {
	case same && c.withdraw:
		to.Fragments = slices.Delete(to.Fragments, i, i+1)
	case same:
		c.Expired = to.Fragments[i].Expired
		to.Set(better(c.Fragment, to.Fragments[i]))
	case !c.withdraw:
		to.Set(c.Fragment)
	}
}

// Size estimates the memory of the changes.
func (rows *Rows) Size() int { return rows.size }

// Write merges the changes into the stored calls.
func (rows *Rows) Write(ctx context.Context, w store.TableWriter) error {
	_, err := store.UpdateCalls(ctx, w, slices.Collect(maps.Keys(rows.calls)), func(c *store.Call) bool {
		// A call that looks right is written too, since only the write proves that the read was not stale.
		stored, p := len(c.Fragments) > 0, rows.calls[c.Key]
		for _, change := range p.changes {
			if change.apply(c); !change.withdraw {
				c.Service, c.ID = p.service, p.id
			}
		}
		return stored || len(c.Fragments) > 0
	})
	if err != nil {
		return fmt.Errorf("update calls: %w", err)
	}
	clear(rows.calls)
	rows.size = 0
	return nil
}
