package transfer

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/lifecycle"
	"parley/shared/store"
)

// These bound a batch, whose owners share their writes. One owner always passes.
const (
	batchOwners = 1000
	batchBytes  = 64 << 20
)

// readers is how many listings, or reads of bodies, are open at once.
const readers = 8

type ownerLister interface {
	Owners(ctx context.Context, in ...store.Part) iter.Seq2[store.Owner, error]
}

// listing is the source's conversations or its sessions, without those that it is removing.
type listing struct {
	format store.Format
	owners []key
	bytes  map[key]int64
}

func (c *copier) listConversations(ctx context.Context, decided lifecycle.Decided) (listing, error) {
	return c.list(ctx, store.SessionFlow, map[key]int64{}, each(decided.Heads, ofHead), store.PartRounds, store.PartHeads)
}

func (c *copier) listSessions(ctx context.Context, decided lifecycle.Decided) (listing, error) {
	bytes := map[key]int64{}
	for d, err := range c.from.Sessions(ctx, store.SessionQuery{}) {
		if err != nil {
			return listing{}, fmt.Errorf("read sessions: %w", err)
		}
		bytes[ofSession(&d).HeadKey] = 0
	}
	return c.list(ctx, store.SessionData, bytes, each(decided.Sessions, ofSession), store.PartFiles)
}

func (c *copier) list(ctx context.Context, format store.Format, bytes map[key]int64, going []record, in ...store.Part) (listing, error) {
	for o, err := range c.from.Owners(ctx, in...) {
		if err != nil {
			return listing{}, fmt.Errorf("list the %s: %w", in[0], err)
		}
		bytes[key{Sender: o.Sender, Conversation: o.Name}] = o.Bytes
	}
	for _, r := range going {
		delete(bytes, r.HeadKey)
	}
	// A conversation's instances are adjacent, so that they show together.
	owners := slices.SortedFunc(maps.Keys(bytes), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Conversation, b.Conversation), cmp.Compare(a.Instance, b.Instance))
	})
	return listing{format, owners, bytes}, nil
}

// owner is one conversation or session, as both stores have it.
type owner struct {
	from, to record
	// barred is true if the target has deleted it, for its instance or for all, and deleted is when.
	barred  bool
	deleted time.Time
	// expired is what the target's retention has removed, unless the source knows of that.
	expired store.Expiry
	// wanted are the source's files that the target should hold, and missing those that it lacks.
	wanted, missing []store.File
	// held counts the target's files.
	held int
}

func (c *copier) readOwners(ctx context.Context, format store.Format, keys []key) ([]owner, error) {
	from, err := get(ctx, c.from, format, keys)
	if err != nil {
		return nil, err
	}
	wide := each(keys, func(k *key) key { return wideKey(*k) })
	to, err := get(ctx, c.to, format, slices.Concat(keys, wide))
	if err != nil {
		return nil, err
	}
	expiryKeys := each(keys, func(k *key) store.ExpiryKey {
		return store.ExpiryKey{Service: k.Service, Format: format, Owner: k.Conversation}
	})
	known, err := c.from.GetExpiries(ctx, expiryKeys)
	if err != nil {
		return nil, err
	}
	expired, err := c.to.GetExpiries(ctx, expiryKeys)
	if err != nil {
		return nil, err
	}
	owners := make([]owner, len(keys))
	for i := range owners {
		owners[i] = owner{from: from[i], to: to[i]}
		for _, r := range []record{to[len(keys)+i], to[i]} {
			if r.Removal == store.Deleted && !owners[i].barred {
				owners[i].barred = true
				owners[i].deleted = r.Claimed
			}
		}
		// Files without a record are what a removal in the source has left.
		if expired[i].Exceeds(known[i]) || !from[i].stored() {
			owners[i].expired = expired[i]
		}
	}
	return owners, nil
}

// openAll gives the target a record for each owner of which it has removed nothing.
func (c *copier) openAll(ctx context.Context, l listing) error {
	for keys := range slices.Chunk(l.owners, batchOwners) {
		owners, err := c.readOwners(ctx, l.format, keys)
		if err != nil {
			return err
		}
		var absent []record
		for _, o := range owners {
			if o.from.stored() && o.from.Removal.Intact() && !o.to.stored() && !o.barred && o.expired.At.Before(o.from.LastArrival) {
				absent = append(absent, o.from.opening())
			}
		}
		if err := c.create(ctx, l.format, absent); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyAll(ctx context.Context, l listing) error {
	for keys := range store.Batches(l.owners, batchOwners, batchBytes, func(k key) int64 { return l.bytes[k] }) {
		if err := c.copyBatch(ctx, l.format, keys); err != nil {
			return err
		}
		c.note(func() { c.progress.Done += len(keys) })
	}
	return nil
}

func (c *copier) copyBatch(ctx context.Context, format store.Format, keys []key) error {
	owners, err := c.compareAll(ctx, format, keys)
	if err != nil {
		return err
	}
	var (
		absent  []record
		missing []store.File
		strays  []lifecycle.Deletion
	)
	merging := map[key]*owner{}
	for i := range owners {
		switch o := &owners[i]; {
		case o.barred && o.held > 0:
			strays = append(strays, deletionOf(format, &o.to))
		case o.barred, o.expired.Through > 0 && len(o.wanted)+o.held == 0:
		case o.to.Removal != store.Live && len(o.missing) > 0:
			c.changed()
			c.fault(o.to.Sender, fmt.Errorf("the target is removing %s; let 'parley sweep' finish that", o.to.Conversation))
		default:
			if !o.to.stored() {
				absent = append(absent, o.from.opening())
			}
			missing, merging[o.to.HeadKey] = append(missing, o.missing...), o
		}
	}
	// These files were copied while the target deleted their owner.
	if err := c.replay(ctx, strays); err != nil {
		return err
	}
	if err := c.create(ctx, format, absent); err != nil {
		return err
	}
	gone, err := c.copyFiles(ctx, missing)
	if err != nil {
		return err
	}
	for _, k := range gone {
		delete(merging, k)
	}
	return c.update(ctx, format, slices.Collect(maps.Keys(merging)), func(r *record) bool {
		if !r.stored() || r.Removal != store.Live {
			return false
		}
		before := *r
		r.Sessions = slices.Clone(r.Sessions)
		r.merge(&merging[r.HeadKey].from, merging[r.HeadKey].wanted)
		return !reflect.DeepEqual(*r, before)
	})
}

// compareAll reads the owners and lists their files. It leaves out those that the source began to remove.
func (c *copier) compareAll(ctx context.Context, format store.Format, keys []key) ([]owner, error) {
	owners, err := c.readOwners(ctx, format, keys)
	if err != nil {
		return nil, err
	}
	group, listing := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i := range owners {
		group.Go(func() error { return c.compare(listing, format, &owners[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A listing is whole if no removal had begun by its end.
	after, err := get(ctx, c.from, format, keys)
	if err != nil {
		return nil, err
	}
	var whole []owner
	for i, o := range owners {
		if !after[i].Removal.Intact() || !after[i].FirstArrival.Equal(o.from.FirstArrival) {
			c.changed()
			continue
		}
		if !o.from.stored() {
			if len(o.wanted) == 0 {
				continue
			}
			// Retention finds files through their record, so the target gets one.
			o.from.FirstArrival, o.from.LastArrival = o.wanted[0].Arrived, o.wanted[len(o.wanted)-1].Arrived
			if format == store.SessionFlow {
				o.from.Stage = store.Hot
			}
		}
		whole = append(whole, o)
	}
	return whole, nil
}

func (c *copier) compare(ctx context.Context, format store.Format, o *owner) error {
	type identity struct {
		number int64
		digest string
	}
	q := store.FileQuery{Service: o.to.Service, Instance: o.to.Instance, Format: format, Owner: o.to.Conversation}
	held := map[identity]store.File{}
	for f, err := range c.to.Files(ctx, q) {
		if err != nil {
			return err
		}
		held[identity{f.Number, f.Digest}] = f
	}
	o.held = len(held)
	// A listing of every field is slower, so it is made only for an owner that needs it.
	q.Full = len(held) == 0 && !o.barred
	files, err := store.Collect(c.from.Files(ctx, q))
	isMissing := func(f store.File) bool {
		_, there := held[identity{f.Number, f.Digest}]
		return !there && !o.barred && (f.Number > o.expired.Through || f.Arrived.After(o.expired.At))
	}
	if err == nil && !q.Full && slices.ContainsFunc(files, isMissing) {
		q.Full = true
		files, err = store.Collect(c.from.Files(ctx, q))
	}
	if err != nil {
		return err
	}
	if o.barred && slices.ContainsFunc(files, func(f store.File) bool { return f.Arrived.After(o.deleted) }) {
		c.fault(o.to.Sender, fmt.Errorf("the target has deleted %s, and the source has received it since; undelete it in the one, or delete it in the other", q.Owner))
	}
	c.note(func() {
		for _, f := range files {
			switch kept, there := held[identity{f.Number, f.Digest}]; {
			case isMissing(f):
				o.wanted, o.missing = append(o.wanted, f), append(o.missing, f)
			case there && !o.barred:
				o.wanted = append(o.wanted, kept)
				c.result.Held.add(&f)
			default:
				c.result.Removed.add(&f)
			}
		}
	})
	return nil
}
