package transfer

import (
	"context"
	"slices"
	"time"

	"parley/shared/lifecycle"
	"parley/shared/store"
)

// copyExpiries removes no file from the target. That is left to its own retention.
func (c *copier) copyExpiries(ctx context.Context) error {
	var batch []store.Expiry
	flush := func() error {
		held, err := c.to.GetExpiries(ctx, each(batch, func(e *store.Expiry) store.ExpiryKey { return e.ExpiryKey }))
		if err != nil {
			return err
		}
		var newer []store.Expiry
		for i, e := range batch {
			if e.Exceeds(held[i]) {
				newer = append(newer, e)
				c.changed()
			}
		}
		batch = nil
		return c.to.PutExpiries(ctx, newer)
	}
	for e, err := range c.from.Expiries(ctx) {
		if batch = append(batch, e); err == nil && len(batch) == batchOwners {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

// copyRejections calls for no further pass, since a target that has its fill of newer ones drops them again.
func (c *copier) copyRejections(ctx context.Context) error {
	identity := func(r store.Rejection) [5]string { return [5]string{r.Service, r.Instance, r.File, r.Digest, r.Reason} }
	held := map[[5]string]time.Time{}
	for r, err := range c.to.Rejections(ctx, "") {
		if err != nil {
			return err
		}
		held[identity(r)] = r.Arrived
	}
	all, err := store.Collect(store.NoneIfAbsent(c.from.Rejections(ctx, "")))
	if err != nil {
		return err
	}
	return c.to.PutRejections(ctx, slices.DeleteFunc(all, func(r store.Rejection) bool { return !r.Arrived.After(held[identity(r)]) }))
}

// copyDeletions applies the source's deletions to the target, but none of which the target
// has had an arrival since. It applies them in every pass, because tombstones do not show
// whether a run that was killed had emptied them.
func (c *copier) copyDeletions(ctx context.Context, all []lifecycle.Deletion) error {
	ours, err := lifecycle.ReadCovered(ctx, c.from, all)
	if err != nil {
		return err
	}
	theirs, err := lifecycle.ReadCovered(ctx, c.to, all)
	if err != nil {
		return err
	}
	var due []lifecycle.Deletion
	var heads, sessions []record
	for i, d := range all {
		ourHeads, ourSessions := each(ours[i].Heads, ofHead), each(ours[i].Sessions, ofSession)
		switch {
		case !slices.ContainsFunc(slices.Concat(ourHeads, ourSessions), func(r record) bool { return r.Removal != store.Live }):
			// The source has lifted it since.
		case outlives(each(theirs[i].Heads, ofHead), ourHeads), outlives(each(theirs[i].Sessions, ofSession), ourSessions):
			c.result.Conflicts = append(c.result.Conflicts, d)
		default:
			due, heads, sessions = append(due, d), append(heads, ourHeads...), append(sessions, ourSessions...)
		}
	}
	c.result.Deletions = len(due)
	// The source's own tombstones keep their arrivals, which the replay would not know.
	noTombstone := func(r record) bool { return r.Removal != store.Deleted }
	if err := c.create(ctx, store.SessionFlow, slices.DeleteFunc(heads, noTombstone)); err != nil {
		return err
	}
	if err := c.create(ctx, store.SessionData, slices.DeleteFunc(sessions, noTombstone)); err != nil {
		return err
	}
	return c.replay(ctx, due)
}

// outlives reports whether one of the target's records has had an arrival that the source's has
// not. It overlooks the record that a push leaves when a tombstone for every instance rejects it.
func outlives(theirs, ours []record) bool {
	return slices.ContainsFunc(theirs, func(r record) bool {
		barred := slices.ContainsFunc(theirs, func(wide record) bool { return wide.HeadKey == wideKey(r.HeadKey) })
		known := slices.ContainsFunc(ours, func(o record) bool { return o.HeadKey == r.HeadKey && !o.LastArrival.Before(r.LastArrival) })
		return r.Removal.Intact() && !barred && !known
	})
}

func (c *copier) replay(ctx context.Context, list []lifecycle.Deletion) error {
	if len(list) == 0 {
		return nil
	}
	plan, err := lifecycle.PlanReplay(ctx, c.to, list)
	if err == nil && plan.Rounds+plan.DataFiles > 0 {
		c.result.Deleted = true
	}
	if err != nil {
		return err
	}
	return lifecycle.Replay(ctx, c.to, list, func(int, int) {})
}

func deletionOf(format store.Format, r *record) lifecycle.Deletion {
	if format == store.SessionFlow {
		return lifecycle.Deletion{Service: r.Service, Instance: r.Instance, Conversation: r.Conversation}
	}
	return lifecycle.Deletion{Service: r.Service, Instance: r.Instance, Sessions: []string{r.Conversation}}
}

func wideKey(k key) key { return key{Sender: k.ServiceWide(), Conversation: k.Conversation} }
