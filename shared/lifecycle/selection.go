package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/shared/store"
)

// Selector names what to delete or undelete. It needs a service, and an instance,
// a conversation or both.
type Selector struct {
	Service, Instance, Conversation string
	// expired are the sessions of which only usage is left, once withExpired has looked.
	expired []store.SessionKey
}

// withExpired adds the sessions that retention has removed, and whose usage still has their names.
func (sel Selector) withExpired(ctx context.Context, r Reader) (Selector, error) {
	if has, err := r.HasLedger(ctx); !has || err != nil {
		return sel, err
	}
	tags := []store.Tag{store.ExpiredFrom(sel.Instance)}
	if sel.Conversation != "" {
		tags = []store.Tag{store.ExpiredIn(sel.Conversation), store.HeldBy(sel.Conversation)}
	}
	seen := map[store.SessionKey]bool{}
	for c, err := range r.Calls(ctx, sel.Service, tags...) {
		if err != nil {
			return sel, fmt.Errorf("read the usage of what has expired: %w", err)
		}
		for _, f := range c.Fragments {
			key := c.KeyOf(f.Holder)
			// A session without a round goes by its own id.
			if f.Expired != nil && !seen[key] && sel.covers(f.Instance) && (sel.Conversation == "" || sel.Conversation == cmp.Or(f.Expired.Conversation, f.Session)) {
				seen[key], sel.expired = true, append(sel.expired, key)
			}
		}
	}
	return sel, nil
}

// ErrNoMatch means that the store has no files, no named usage and no tombstone for a Selector.
var ErrNoMatch = errors.New("nothing matches")

// selection is what a Selector covers now, whatever its marks.
type selection struct {
	docSet
	// spared are the conversation's sessions that another conversation names.
	spared []store.Session
	// sessionIDs are all the conversation's sessions, and ownSessionIDs those that are
	// not spared. Both are empty if the selector has no conversation.
	sessionIDs, ownSessionIDs []string
}

// withSpared returns all the documents that were read.
func (found selection) withSpared() docSet {
	return docSet{found.heads, slices.Concat(found.sessions, found.spared)}
}

func (sel Selector) read(ctx context.Context, r Reader) (selection, error) {
	if sel.Service == "" || sel.Instance == "" && sel.Conversation == "" {
		return selection{}, errors.New("a selector needs a service, and an instance or a conversation")
	}
	read := sel.readConversation
	if sel.Conversation == "" {
		read = sel.readSender
	}
	found, err := read(ctx, r)
	if err == nil && found.size()+len(sel.expired) == 0 {
		err = ErrNoMatch
	}
	return found, err
}

func (sel Selector) readSender(ctx context.Context, r Reader) (found selection, err error) {
	found.sessions, err = store.Collect(r.Sessions(ctx, store.SessionQuery{Service: sel.Service, Instance: sel.Instance}))
	if err != nil {
		return found, fmt.Errorf("read sessions: %w", err)
	}
	heads, err := store.Collect(r.Heads(ctx, store.HeadQuery{Service: sel.Service, Instance: sel.Instance}))
	if err != nil {
		return found, fmt.Errorf("read heads: %w", err)
	}
	// A head that changes between two pages can be on both.
	seen := map[string]bool{}
	for _, h := range heads {
		if !seen[h.Conversation] {
			seen[h.Conversation] = true
			found.heads = append(found.heads, h)
		}
	}
	return found, nil
}

func (sel Selector) readConversation(ctx context.Context, r Reader) (found selection, err error) {
	conversation := ref{sel.Service, sel.Conversation}
	heads, err := readHeads(ctx, r, []ref{conversation})
	if err != nil {
		return found, err
	}
	found.heads = where(heads[conversation], func(h *store.Head) bool { return sel.covers(h.Instance) })
	sessions, err := findSessions(ctx, r, conversation, heads[conversation])
	if err != nil {
		return found, err
	}
	for _, key := range sel.expired {
		sessions = append(sessions, ref{key.Service, key.Session})
	}
	sessions = distinct(sessions)
	snap, err := snapshotSessions(ctx, r, sessions)
	if err != nil {
		return found, err
	}
	for _, session := range sessions {
		stored := where(snap.sessions[session], func(d *store.Session) bool { return sel.covers(d.Instance) })
		found.sessionIDs = append(found.sessionIDs, session.id)
		if len(snap.otherHeads(session, sel.Conversation)) == 0 {
			found.ownSessionIDs = append(found.ownSessionIDs, session.id)
			found.sessions = append(found.sessions, stored...)
			continue
		}
		for _, d := range stored {
			if d.Removal == store.Deleted {
				found.sessions = append(found.sessions, d)
			} else {
				found.spared = append(found.spared, d)
			}
		}
	}
	return found, nil
}

func (sel Selector) covers(instance string) bool {
	return sel.Instance == "" || sel.Instance == instance
}

// findSessions returns a conversation's sessions. Ingest may have crashed between storing
// a round and updating its head, so if a head names no session, the stored rounds are read.
// A conversation that has no head yet is taken to be the session with the same id.
func findSessions(ctx context.Context, r Reader, conversation ref, heads []store.Head) ([]ref, error) {
	if len(heads) == 0 {
		return []ref{conversation}, nil
	}
	sessions := sessionsNamedBy(heads...)
	for _, h := range heads {
		if len(h.Sessions) > 0 {
			continue
		}
		for round, err := range r.Files(ctx, ownerOfHead(&h).files()) {
			if err != nil {
				return nil, fmt.Errorf("list the rounds of conversation %s: %w", h.Conversation, err)
			}
			if round.Session != "" {
				sessions = append(sessions, ref{h.Service, round.Session})
			}
		}
	}
	return distinct(sessions), nil
}

// Plan is what a deletion would remove.
type Plan struct {
	// Heads are the conversations that can be read now.
	Heads []store.Head
	// Spared are the sessions that stay, because another conversation names them.
	Spared []string
	// Sessions counts those that have files.
	Sessions, DataFiles, Rounds int
	Bytes                       int64
	// Expired counts the sessions of which retention has removed files, and kept the usage.
	Expired int
}

// PlanDeletion reports what Delete would remove, and changes nothing. It may fail with ErrNoMatch.
func PlanDeletion(ctx context.Context, r Reader, sel Selector) (Plan, error) {
	sel, err := sel.withExpired(ctx, r)
	if err != nil {
		return Plan{}, err
	}
	found, err := sel.read(ctx, r)
	if err != nil {
		return Plan{}, err
	}
	plan, err := planFor(ctx, r, found.docSet)
	plan.Expired = len(sel.expired)
	for _, d := range found.spared {
		plan.Spared = append(plan.Spared, d.Session)
	}
	plan.Spared = slices.Compact(plan.Spared)
	return plan, err
}

func planFor(ctx context.Context, r Reader, docs docSet) (Plan, error) {
	stock, err := takeStock(ctx, r, docs)
	plan := Plan{
		Heads:  where(docs.heads, (*store.Head).Readable),
		Rounds: stock.of(docSet{heads: docs.heads}).files, DataFiles: stock.of(docSet{sessions: docs.sessions}).files,
		Bytes: stock.of(docs).bytes,
	}
	for o, held := range stock {
		if o.format == store.SessionData && held.files > 0 {
			plan.Sessions++
		}
	}
	return plan, err
}
