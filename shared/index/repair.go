package index

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"parley/shared/store"
)

// restoreSessions makes each lost session document again from the files that list gives,
// and returns all the documents. It lists only after it has found a document absent,
// since a remover deletes the document last.
func (r *run) restoreSessions(ctx context.Context, keys []store.SessionKey, list func(store.SessionKey) ([]store.File, error)) ([]store.Session, error) {
	docs, err := r.store.GetSessions(ctx, keys)
	if err != nil {
		return nil, err
	}
	var restored []store.Session
	for _, d := range docs {
		if d.Version != "" {
			continue
		}
		files, err := list(d.SessionKey)
		if err != nil {
			return nil, err
		}
		if len(files) > 0 {
			d.FirstArrival, d.LastArrival = arrivals(files)
			restored = append(restored, d)
		}
	}
	versions, err := r.store.PutSessions(ctx, restored)
	r.advance(func(p *Progress) {
		p.Repaired += len(slices.DeleteFunc(versions, func(v store.Version) bool { return v == "" }))
	})
	return docs, err
}

func arrivals(files []store.File) (first, last time.Time) {
	byArrival := func(a, b store.File) int { return a.Arrived.Compare(b.Arrived) }
	return slices.MinFunc(files, byArrival).Arrived, slices.MaxFunc(files, byArrival).Arrived
}

// conversations rebuilds heads, and the documents of the sessions that only their rounds name.
func (r *run) conversations(ctx context.Context, conversations []store.Owner) error {
	keys := make([]store.HeadKey, len(conversations))
	for i, o := range conversations {
		keys[i] = store.HeadKey{Sender: o.Sender, Conversation: o.Name}
	}
	var listing error
	repaired := map[store.HeadKey]bool{}
	namedBy := map[store.SessionKey]store.HeadKey{}
	// The rounds are listed after each read of the head, so a push that adds one either shows here or wins the write.
	_, err := store.UpdateHeads(ctx, r.store, keys, func(h *store.Head) bool {
		delete(repaired, h.HeadKey)
		if h.Removal != store.Live || listing != nil {
			return false
		}
		var rounds []store.File
		rounds, listing = r.rounds(ctx, h.HeadKey)
		for i := range rounds {
			namedBy[rounds[i].SessionKey()] = h.HeadKey
		}
		if listing == nil && refold(h, rounds) {
			repaired[h.HeadKey] = true
		}
		return repaired[h.HeadKey]
	})
	if err = cmp.Or(err, listing); err != nil {
		return err
	}
	_, err = r.restoreSessions(ctx, slices.Collect(maps.Keys(namedBy)), func(key store.SessionKey) ([]store.File, error) { return r.rounds(ctx, namedBy[key]) })
	r.advance(func(p *Progress) {
		p.Conversations += len(keys)
		p.Repaired += len(repaired)
	})
	return err
}

func (r *run) rounds(ctx context.Context, key store.HeadKey) ([]store.File, error) {
	q := store.FileQuery{Service: key.Service, Instance: key.Instance, Format: store.SessionFlow, Owner: key.Conversation, Full: true}
	return listTwice(func() ([]store.File, error) { return store.Collect(r.store.Files(ctx, q)) })
}

// refold sets a head's derived fields from all its rounds, and reports whether they differed.
func refold(h *store.Head, rounds []store.File) bool {
	fresh := store.Head{ListRow: store.ListRow{HeadKey: h.HeadKey}}
	for i := range rounds {
		fresh.Merge(&rounds[i])
	}
	same := h.Round == 0 && fresh.Round == 0 || reflect.DeepEqual(h.ListRow, fresh.ListRow) && h.Earliest == fresh.Earliest
	if h.Version == "" && len(rounds) > 0 {
		h.FirstArrival, h.LastArrival = arrivals(rounds)
		h.Stage = store.Hot
	} else if same && slices.Equal(h.Sessions, fresh.Sessions) {
		return false
	}
	h.ListRow, h.Earliest, h.Sessions = fresh.ListRow, fresh.Earliest, fresh.Sessions
	return true
}
