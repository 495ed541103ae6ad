package lifecycle

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/store"
)

// owner is a head, which owns rounds, or a session, which owns all other files.
type owner struct {
	store.Sender
	format store.Format
	id     string
}

func ownerOfHead(h *store.Head) owner       { return owner{h.Sender, store.SessionFlow, h.Conversation} }
func ownerOfSession(d *store.Session) owner { return owner{d.Sender, store.SessionData, d.Session} }

func (docs docSet) owners() (all []owner) {
	for i := range docs.heads {
		all = append(all, ownerOfHead(&docs.heads[i]))
	}
	for i := range docs.sessions {
		all = append(all, ownerOfSession(&docs.sessions[i]))
	}
	return all
}

func (docs docSet) ownedBy(keep func(owner) bool) docSet {
	return docSet{
		where(docs.heads, func(h *store.Head) bool { return keep(ownerOfHead(h)) }),
		where(docs.sessions, func(d *store.Session) bool { return keep(ownerOfSession(d)) }),
	}
}

func (o owner) isEveryInstance() bool { return o.Instance == store.EveryInstance }

func (o owner) files() store.FileQuery {
	return store.FileQuery{Service: o.Service, Instance: o.Instance, Format: o.format, Owner: o.id}
}

// holding sums up files.
type holding struct {
	files             int
	bytes, lastNumber int64
	// lastTime is the greatest row time.
	lastArrival, lastTime time.Time
}

func (h *holding) add(o holding) {
	*h = holding{h.files + o.files, h.bytes + o.bytes, max(h.lastNumber, o.lastNumber), later(h.lastArrival, o.lastArrival), later(h.lastTime, o.lastTime)}
}

// stock is what each owner held when its files were listed.
type stock map[owner]holding

func (st stock) of(docs docSet) (sum holding) {
	for _, o := range docs.owners() {
		sum.add(st[o])
	}
	return sum
}

// stockWorkers is how many listings takeStock has open at once.
const stockWorkers = 8

func takeStock(ctx context.Context, r store.FileReader, docs docSet) (stock, error) {
	owners := docs.owners()
	holdings := make([]holding, len(owners))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stockWorkers)
	for i, o := range owners {
		group.Go(func() error {
			for f, err := range r.Files(ctx, o.files()) {
				if err != nil {
					return fmt.Errorf("list the files of %s: %w", o.id, err)
				}
				one := holding{files: 1, bytes: f.Bytes, lastNumber: f.Number, lastArrival: f.Arrived}
				// A judgment is dated when it was made, which is no activity of the conversation.
				if !f.Opaque() {
					one.lastTime = time.UnixMilli(f.Time)
				}
				holdings[i].add(one)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	st := make(stock, len(owners))
	for i, o := range owners {
		st[o] = holdings[i]
	}
	return st, nil
}
