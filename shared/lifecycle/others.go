package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"parley/shared/store"
)

// OtherInstances returns, by conversation, the instances that keep their copy of what a
// deletion for one instance covers. A session that no round names counts as a conversation.
func OtherInstances(ctx context.Context, r Reader, sel Selector) (map[string][]string, error) {
	if sel.Instance == "" {
		return nil, nil
	}
	sel, err := sel.withExpired(ctx, r)
	if err != nil {
		return nil, err
	}
	found, err := sel.read(ctx, r)
	if err != nil && !errors.Is(err, ErrNoMatch) {
		return nil, err
	}
	named := map[ref]bool{}
	for _, session := range sessionsNamedBy(found.heads...) {
		named[session] = true
	}
	var ids []ref
	for i := range found.heads {
		ids = append(ids, conversationOf(&found.heads[i]))
	}
	for i := range found.sessions {
		if session := sessionOf(&found.sessions[i]); !named[session] {
			ids = append(ids, session)
		}
	}
	heads, err := readHeads(ctx, r, ids)
	if err != nil {
		return nil, err
	}
	snap, err := snapshotSessions(ctx, r, ids)
	if err != nil {
		return nil, err
	}
	others := map[string][]string{}
	note := func(id string, from store.Sender, mark store.Removal) {
		if from.Instance != sel.Instance && mark.Intact() && !slices.Contains(others[id], from.Instance) {
			others[id] = append(others[id], from.Instance)
		}
	}
	for _, c := range ids {
		for _, h := range heads[c] {
			note(c.id, h.Sender, h.Removal)
		}
		// An instance may have sent data files and no round.
		if len(snap.otherHeads(c, c.id)) == 0 {
			for _, d := range snap.sessions[c] {
				note(c.id, d.Sender, d.Removal)
			}
		}
	}
	_, sessions := found.keys()
	return others, expiredTwins(ctx, r, sel, slices.Concat(sessions, sel.expired), func(id string, from store.Sender) { note(id, from, store.Live) })
}

// expiredTwins tells note of each sender that holds a call under the id of one of the sessions,
// where its files or the selected instance's have expired. Only the ledger knows of those.
func expiredTwins(ctx context.Context, r Reader, sel Selector, sessions []store.SessionKey, note func(conversation string, from store.Sender)) error {
	if has, err := r.HasLedger(ctx); !has || err != nil {
		return err
	}
	for some := range slices.Chunk(sessions, removalBatch) {
		var tags []store.Tag
		for _, key := range some {
			tags = append(tags, store.HeldBy(key.Session))
		}
		for c, err := range r.Calls(ctx, sel.Service, tags...) {
			if err != nil {
				return err
			}
			for _, f := range c.Fragments {
				names := f.Expired
				if own, held := c.Find(store.Holder{Instance: sel.Instance, Session: f.Session}, f.Seq); held {
					names = cmp.Or(names, c.Fragments[own].Expired)
				}
				if names != nil && slices.Contains(tags, store.HeldBy(f.Session)) {
					note(cmp.Or(names.Conversation, f.Session), c.KeyOf(f.Holder).Sender)
				}
			}
		}
	}
	return nil
}
