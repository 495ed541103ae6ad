package access

import (
	"context"
	"fmt"

	"parley/shared/store"
)

// Owners says which conversation owns each session. The owner is the conversation with
// the lowest id among those of the same sender whose rounds name the session. If there
// is none, it is the lowest among those of the service's other instances, since their
// documents take in this sender's files too.
type Owners struct {
	// lowest has an entry for each sender, and one with an empty instance for the whole service.
	lowest map[store.SessionKey]string
	// marked holds the sessions that a head of their sender names while it is being removed.
	marked map[store.SessionKey]bool
}

func newOwners() *Owners {
	return &Owners{lowest: map[store.SessionKey]string{}, marked: map[store.SessionKey]bool{}}
}

// Owners reads the matching heads, and returns the owners of the sessions that they name.
func (r *Reader) Owners(ctx context.Context, q store.HeadQuery) (*Owners, error) {
	owners := newOwners()
	if !r.CanMatch(q.Service, q.Instance) {
		return owners, nil
	}
	for h, err := range r.gate.store.Heads(ctx, q) {
		if err != nil {
			return nil, fmt.Errorf("read heads: %w", err)
		}
		switch {
		case !h.Removal.Intact():
			for _, session := range h.Sessions {
				owners.marked[store.SessionKey{Sender: h.Sender, Session: session}] = true
			}
		case r.seesHead(&h):
			owners.add(&h)
		}
	}
	return owners, nil
}

func (o *Owners) add(h *store.Head) {
	for _, session := range h.Sessions {
		for _, sender := range []store.Sender{h.Sender, {Service: h.Service}} {
			key := store.SessionKey{Sender: sender, Session: session}
			if lowest := o.lowest[key]; lowest == "" || h.Conversation < lowest {
				o.lowest[key] = h.Conversation
			}
		}
	}
}

// Of returns the conversation that owns a session, or "" if none does.
func (o *Owners) Of(key store.SessionKey) string {
	if !o.NamedBySender(key) {
		key.Instance = ""
	}
	return o.lowest[key]
}

// NamedBySender reports whether a conversation of the session's own sender names it.
func (o *Owners) NamedBySender(key store.SessionKey) bool {
	return o.lowest[key] != ""
}

// removed reports whether only conversations that are being removed name the session,
// so that it is removed with them.
func (o *Owners) removed(key store.SessionKey) bool {
	return o.marked[key] && o.Of(key) == ""
}
