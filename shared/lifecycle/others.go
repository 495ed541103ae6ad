package lifecycle

import (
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
	return others, nil
}
