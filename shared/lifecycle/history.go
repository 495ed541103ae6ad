package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/shared/store"
)

// Decided holds the heads and sessions whose removal has been decided. Each has the
// mark that it will end with, Expiring or Deleted, even if the store still has its claim.
type Decided struct {
	Heads    []store.Head
	Sessions []store.Session
}

// ReadDecided reads those of a service, or of all services if it is empty. It changes nothing.
func ReadDecided(ctx context.Context, r store.HeadReader, service string) (Decided, error) {
	var docs docSet
	for h, err := range r.Heads(ctx, store.HeadQuery{Service: service}) {
		if err != nil {
			return Decided{}, fmt.Errorf("read heads: %w", err)
		}
		if h.Removal != store.Live {
			docs.heads = append(docs.heads, h)
		}
	}
	for d, err := range r.Sessions(ctx, store.SessionQuery{Service: service}) {
		if err != nil {
			return Decided{}, fmt.Errorf("read sessions: %w", err)
		}
		if d.Removal != store.Live {
			docs.sessions = append(docs.sessions, d)
		}
	}
	decided := decisions(docs)
	final := func(m mark) store.Removal {
		if m.removal == store.Claimed {
			return decided[idOf(m.claimed)]
		}
		return m.removal
	}
	for i := range docs.heads {
		docs.heads[i].Removal = final(markOfHead(&docs.heads[i]))
	}
	for i := range docs.sessions {
		docs.sessions[i].Removal = final(markOfSession(&docs.sessions[i]))
	}
	docs = docs.marked(store.Expiring, store.Deleted)
	return Decided{docs.heads, docs.sessions}, nil
}

// Deletion is a past deletion, in a form that any store can apply. It names all that it
// covers, so it takes nothing that its sender has started since.
type Deletion struct {
	Service string `json:"service"`
	// Instance may be store.EveryInstance.
	Instance string `json:"instance"`
	// Conversation is empty for a session that no deleted conversation names.
	Conversation string `json:"conversation,omitempty"`
	// Sessions leaves out those that were spared. It is never nil.
	Sessions []string `json:"sessions"`
}

// Deletions returns the fewest deletions that bar what the tombstones do, sorted.
func (all Decided) Deletions() (list []Deletion) {
	tombstones := docSet{all.Heads, all.Sessions}.marked(store.Deleted)
	barred, listed := map[owner]bool{}, map[owner]bool{}
	for _, o := range tombstones.owners() {
		barred[o] = true
	}
	needsLine := func(o owner) bool {
		return !listed[o] && (o.isEveryInstance() || !barred[owner{o.ServiceWide(), o.format, o.id}])
	}
	for _, h := range tombstones.heads {
		if !needsLine(ownerOfHead(&h)) {
			continue
		}
		listed[ownerOfHead(&h)] = true
		d := Deletion{h.Service, h.Instance, h.Conversation, []string{}}
		for _, session := range sessionsNamedBy(h) {
			if o := (owner{h.Sender, store.SessionData, session.id}); barred[o] {
				listed[o] = true
				d.Sessions = append(d.Sessions, session.id)
			}
		}
		list = append(list, d)
	}
	for _, d := range tombstones.sessions {
		if needsLine(ownerOfSession(&d)) {
			list = append(list, Deletion{d.Service, d.Instance, "", []string{d.Session}})
		}
	}
	slices.SortFunc(list, func(a, b Deletion) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Conversation, b.Conversation), slices.Compare(a.Sessions, b.Sessions))
	})
	return list
}
