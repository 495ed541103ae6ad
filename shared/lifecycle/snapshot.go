package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/shared/store"
)

// ref identifies a conversation or a session under every instance of its service.
type ref struct{ service, id string }

func conversationOf(h *store.Head) ref { return ref{h.Service, h.Conversation} }
func sessionOf(d *store.Session) ref   { return ref{d.Service, d.Session} }

// sessionsNamedBy returns the sessions that the heads name, sorted. If a round names
// no session, ingest records it in a session that has the conversation's id.
func sessionsNamedBy(heads ...store.Head) (sessions []ref) {
	for i := range heads {
		h := &heads[i]
		if len(h.Sessions) == 0 {
			sessions = append(sessions, conversationOf(h))
		}
		for _, id := range h.Sessions {
			sessions = append(sessions, ref{h.Service, id})
		}
	}
	return distinct(sessions)
}

func distinct(refs []ref) []ref {
	slices.SortFunc(refs, func(a, b ref) int { return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.id, b.id)) })
	return slices.Compact(refs)
}

// snapshot holds what the store returned for some conversations and sessions,
// tombstones included. It takes several reads, so it is not atomic.
type snapshot struct {
	// heads has each conversation's heads, sorted by instance.
	heads map[ref][]store.Head
	// sessions has each session's documents, one for each instance.
	sessions map[ref][]store.Session
	// headsNaming has, for each session, the heads that name it.
	headsNaming map[ref][]store.Head
}

// snapshotConversations reads the conversations' heads, and then the sessions that they name.
func snapshotConversations(ctx context.Context, r Reader, conversations []ref) (*snapshot, error) {
	heads, err := readHeads(ctx, r, conversations)
	if err != nil {
		return nil, err
	}
	var named []ref
	for _, c := range conversations {
		named = append(named, sessionsNamedBy(heads[c]...)...)
	}
	snap, err := snapshotSessions(ctx, r, named)
	if err != nil {
		return nil, err
	}
	snap.heads = heads
	return snap, nil
}

func readHeads(ctx context.Context, r Reader, conversations []ref) (map[ref][]store.Head, error) {
	heads := map[ref][]store.Head{}
	for service, ids := range byService(conversations) {
		for h, err := range r.Heads(ctx, store.HeadQuery{Service: service, Conversations: ids}) {
			if err != nil {
				return nil, fmt.Errorf("read heads: %w", err)
			}
			heads[conversationOf(&h)] = append(heads[conversationOf(&h)], h)
		}
	}
	for _, list := range heads {
		slices.SortFunc(list, func(a, b store.Head) int { return cmp.Compare(a.Instance, b.Instance) })
	}
	return heads, nil
}

func readSessions(ctx context.Context, r Reader, sessions []ref) (map[ref][]store.Session, error) {
	docs := map[ref][]store.Session{}
	for service, ids := range byService(sessions) {
		for d, err := range r.Sessions(ctx, store.SessionQuery{Service: service, Sessions: ids}) {
			if err != nil {
				return nil, fmt.Errorf("read sessions: %w", err)
			}
			docs[sessionOf(&d)] = append(docs[sessionOf(&d)], d)
		}
	}
	return docs, nil
}

// snapshotSessions reads the sessions first, and then the heads that name them. Ingest
// acknowledges no push to a claimed session, so for a session that was read as claimed,
// this order finds the head of every acknowledged push.
func snapshotSessions(ctx context.Context, r Reader, sessions []ref) (*snapshot, error) {
	docs, err := readSessions(ctx, r, sessions)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{sessions: docs, headsNaming: map[ref][]store.Head{}}
	for service, ids := range byService(sessions) {
		for _, q := range []store.HeadQuery{{Service: service, Sessions: ids}, {Service: service, Conversations: ids}} {
			if err := snap.addHeadsNaming(ctx, r, q); err != nil {
				return nil, err
			}
		}
	}
	return snap, nil
}

func (snap *snapshot) addHeadsNaming(ctx context.Context, r Reader, q store.HeadQuery) error {
	for h, err := range r.Heads(ctx, q) {
		if err != nil {
			return fmt.Errorf("read heads: %w", err)
		}
		// The query by conversation id is only for the heads that list no session.
		if q.Conversations != nil && len(h.Sessions) > 0 {
			continue
		}
		for _, session := range sessionsNamedBy(h) {
			snap.headsNaming[session] = append(snap.headsNaming[session], h)
		}
	}
	return nil
}

// byService yields the refs' ids in lists that fit a query.
func byService(refs []ref) func(func(service string, ids []string) bool) {
	return func(yield func(string, []string) bool) {
		ids := map[string][]string{}
		for _, s := range distinct(slices.Clone(refs)) {
			ids[s.service] = append(ids[s.service], s.id)
		}
		for service, all := range ids {
			for some := range slices.Chunk(all, store.MaxTerms) {
				if !yield(service, some) {
					return
				}
			}
		}
	}
}

// otherHeads returns the heads of other conversations that name the session and
// are not being removed. The session must stay while there is one.
func (snap *snapshot) otherHeads(session ref, conversation string) []store.Head {
	return where(snap.headsNaming[session], func(h *store.Head) bool { return h.Conversation != conversation && h.Removal.Intact() })
}

// ownSessions returns the documents, under every instance, of the sessions that the
// heads name and no other conversation needs.
func (snap *snapshot) ownSessions(conversation string, heads []store.Head) (own []store.Session) {
	for _, session := range sessionsNamedBy(heads...) {
		if len(snap.otherHeads(session, conversation)) == 0 {
			own = append(own, snap.sessions[session]...)
		}
	}
	return own
}
