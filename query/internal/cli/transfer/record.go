package transfer

import (
	"context"
	"maps"
	"slices"

	"parley/shared/store"
)

// key names the owner of some files: one sender's conversation, or its session.
type key = store.HeadKey

// record is a head or a session. A session has its id in Conversation, and no other list field.
type record struct {
	store.Head
	sdkVersion string
}

func (r *record) stored() bool { return r.Version != "" }

func ofSession(d *store.Session) record {
	return record{store.Head{
		ListRow:      store.ListRow{HeadKey: key{Sender: d.Sender, Conversation: d.Session}},
		FirstArrival: d.FirstArrival, LastArrival: d.LastArrival, Removal: d.Removal, Claimed: d.Claimed, Version: d.Version,
	}, d.SDKVersion}
}

func (r *record) session() store.Session {
	return store.Session{
		SessionKey: sessionKey(r.HeadKey), FirstArrival: r.FirstArrival, LastArrival: r.LastArrival,
		SDKVersion: r.sdkVersion, Removal: r.Removal, Claimed: r.Claimed, Version: r.Version,
	}
}

func sessionKey(k key) store.SessionKey {
	return store.SessionKey{Sender: k.Sender, Session: k.Conversation}
}

func ofHead(h *store.Head) record { return record{Head: *h} }

// get reads the heads that own rounds, or the sessions that own data files.
func get(ctx context.Context, r store.HeadReader, format store.Format, keys []key) ([]record, error) {
	if format == store.SessionFlow {
		heads, err := r.GetHeads(ctx, keys)
		return each(heads, ofHead), err
	}
	sessions, err := r.GetSessions(ctx, each(keys, func(k *key) store.SessionKey { return sessionKey(*k) }))
	return each(sessions, ofSession), err
}

// update is store.UpdateHeads or store.UpdateSessions, in the target.
func (c *copier) update(ctx context.Context, format store.Format, keys []key, change func(*record) bool) error {
	apply := func(r *record) bool {
		changed := change(r)
		if changed {
			c.changed()
		}
		return changed
	}
	if format == store.SessionFlow {
		_, err := store.UpdateHeads(ctx, c.to, keys, func(h *store.Head) bool {
			r := ofHead(h)
			changed := apply(&r)
			*h = r.Head
			return changed
		})
		return err
	}
	_, err := store.UpdateSessions(ctx, c.to, each(keys, func(k *key) store.SessionKey { return sessionKey(*k) }), func(d *store.Session) bool {
		r := ofSession(d)
		changed := apply(&r)
		*d = r.session()
		return changed
	})
	return err
}

// create writes each of the records that the target lacks.
func (c *copier) create(ctx context.Context, format store.Format, records []record) error {
	for batch := range slices.Chunk(records, batchOwners) {
		byKey := map[key]record{}
		for _, r := range batch {
			r.Version = ""
			byKey[r.HeadKey] = r
		}
		err := c.update(ctx, format, slices.Collect(maps.Keys(byKey)), func(r *record) bool {
			if r.stored() {
				return false
			}
			*r = byKey[r.HeadKey]
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// opening is the record as it stands before its first file, without any claim.
func (r *record) opening() record {
	return record{store.Head{
		ListRow:  store.ListRow{HeadKey: r.HeadKey},
		Sessions: r.Sessions, FirstArrival: r.FirstArrival, LastArrival: r.LastArrival, Stage: r.Stage,
	}, r.sdkVersion}
}

// merge takes the source's record and its rounds into the target's. The side with the
// later arrival gives the stage, and without one, a sweep of either does.
func (r *record) merge(from *record, files []store.File) {
	switch r.LastArrival.Compare(from.LastArrival) {
	case -1:
		r.LastArrival, r.Stage, r.sdkVersion = from.LastArrival, from.Stage, from.sdkVersion
	case 0:
		if from.Stage == store.Cold {
			r.Stage = store.Cold
		}
	}
	if from.FirstArrival.Before(r.FirstArrival) {
		r.FirstArrival = from.FirstArrival
	}
	for _, f := range files {
		// A round that the source's head does not count yet belongs to a push that is not over.
		if f.Format == store.SessionFlow && f.Number <= from.Round {
			if f.Number == from.Round {
				f.Summary = from.Summary
			}
			r.Merge(&f)
		}
	}
}

func each[T, U any](all []T, convert func(*T) U) []U {
	converted := make([]U, len(all))
	for i := range all {
		converted[i] = convert(&all[i])
	}
	return converted
}
