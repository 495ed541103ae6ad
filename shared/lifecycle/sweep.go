package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"parley/shared/store"
)

// Sweep is one pass of retention over a store.
type Sweep struct {
	Store Store
	// Service is empty for every service.
	Service string
	// A conversation moves to the cold stage if it has been idle since before ColdBefore,
	// and is removed if since before DeleteBefore. A zero time turns that step off.
	ColdBefore, DeleteBefore time.Time
	// ByActivity counts idle time from the last time in a conversation's files, and
	// not from their last arrival.
	ByActivity bool
	// DryRun reports the changes and makes none.
	DryRun bool
	// OnChange is told of each change once it is decided.
	OnChange func(Change)
	// OnProgress is told how many heads and sessions have been looked at.
	OnProgress func(examined int)
}

// Action is what a sweep does to a conversation or a session.
type Action int

// The actions.
const (
	// Cooled moves a conversation to the cold stage.
	Cooled Action = iota
	// Expired removes a conversation.
	Expired
	// ExpiredSession removes a session that no conversation names.
	ExpiredSession
	// Resumed finishes a removal that another run began.
	Resumed
)

// Change is one action of a sweep.
type Change struct {
	Action  Action
	Service string
	// ID is the conversation's or the session's.
	ID        string
	IdleSince time.Time
	// Bytes is the size of the files that Expired or ExpiredSession removes.
	Bytes int64
}

// backfillPause is how long a conversation must have had no arrival before its activity
// can remove it. Its recent files may be on their way.
const backfillPause = 10 * time.Second

// sweeper is the state of a Sweep.
type sweeper struct {
	Sweep
	// started tells the marks that were there before from those of a rival that is running.
	started time.Time
	// lastClaim gives each removal a time of its own.
	lastClaim time.Time
	examined  int
	// contended is set once the sweep has had to give up on a conversation.
	contended error
	// wouldGo is what a dry run has found to remove so far.
	wouldGo struct{ conversations, sessions map[ref]bool }
}

// Run sweeps the store. Whatever the settings, it also settles the removals that were
// under way when it started, and deletes any file that a crash has left under a tombstone.
func (s Sweep) Run(ctx context.Context) error {
	w := &sweeper{Sweep: s, started: now()}
	w.wouldGo.conversations, w.wouldGo.sessions = map[ref]bool{}, map[ref]bool{}
	var tombstones docSet
	// These filters pass a document of all that the sweep must change, and may pass others.
	err := scan(ctx, w, w.Store.Heads(ctx, store.HeadQuery{Service: w.Service}), w.readConversations, func(h *store.Head) (ref, bool) {
		if h.Removal == store.Deleted {
			tombstones.heads = append(tombstones.heads, *h)
		}
		since := h.LastArrival
		if latest := time.UnixMilli(h.Latest); w.ByActivity && latest.Before(since) {
			since = latest
		}
		due := since.Before(w.DeleteBefore) || h.Stage != store.Cold && since.Before(w.ColdBefore)
		return conversationOf(h), markOfHead(h).underWay() || h.Removal == store.Live && due
	})
	if err != nil {
		return err
	}
	err = scan(ctx, w, w.Store.Sessions(ctx, store.SessionQuery{Service: w.Service}), w.readSessions, func(d *store.Session) (ref, bool) {
		if d.Removal == store.Deleted {
			tombstones.sessions = append(tombstones.sessions, *d)
		}
		due := d.LastArrival.Before(w.DeleteBefore) || w.ByActivity && !w.DeleteBefore.IsZero()
		return sessionOf(d), markOfSession(d).underWay() || d.Removal == store.Live && due
	})
	for batch := range tombstones.batches() {
		if err == nil && !w.DryRun {
			_, err = empty(ctx, w.Store, batch)
		}
	}
	return errors.Join(err, w.contended)
}

// scan sweeps the conversations or sessions that mayChange picks, a batch at a time.
func scan[D any](ctx context.Context, w *sweeper, docs iter.Seq2[D, error], read reader, mayChange func(*D) (ref, bool)) error {
	var batch []ref
	// The scan meets each once for every instance.
	picked := map[ref]bool{}
	for d, err := range docs {
		if err != nil {
			return fmt.Errorf("scan the store: %w", err)
		}
		if w.examined++; w.examined%removalBatch == 0 {
			w.OnProgress(w.examined)
		}
		if r, ok := mayChange(&d); ok && !picked[r] {
			picked[r], batch = true, append(batch, r)
		}
		if len(batch) == removalBatch {
			if err := w.sweepBatch(ctx, batch, read); err != nil {
				return err
			}
			batch = nil
		}
	}
	return w.sweepBatch(ctx, batch, read)
}

// sweepBatch reads again and retries what another process changes meanwhile.
func (w *sweeper) sweepBatch(ctx context.Context, batch []ref, read reader) error {
	err := persist(ctx, func() error {
		candidates, err := read(ctx, distinct(batch))
		if err != nil {
			return err
		}
		retry, err := w.apply(ctx, candidates, read)
		if err == nil && len(retry) > 0 {
			batch, err = retry, store.ErrContended
		}
		return err
	})
	if errors.Is(err, store.ErrContended) {
		w.contended, err = err, nil
	}
	return err
}

// due reports whether the candidate has been idle since before the cutoff.
func (w *sweeper) due(c *candidate, cutoff time.Time) bool {
	return !c.kept && (c.lastArrival.Before(cutoff) || c.idleSince.Before(cutoff) && c.lastArrival.Before(w.started))
}

// apply makes the change that each candidate is due, and returns those that must be read again.
func (w *sweeper) apply(ctx context.Context, candidates []*candidate, read reader) (retry []ref, err error) {
	var toSettle, toRemove, toCool []*candidate
	for _, c := range candidates {
		marks := c.where(mark.underWay).marks()
		switch {
		case slices.ContainsFunc(marks, func(m mark) bool { return m.claimed.After(w.started) && !m.abandoned() }):
			// That remover is running. Two that took each other's work would never finish.
		case len(marks) > 0 && (!w.DryRun || c.marked(store.Expiring).size() > 0):
			toSettle = append(toSettle, c)
		case w.due(c, w.DeleteBefore):
			toRemove = append(toRemove, c)
		case w.due(c, w.ColdBefore) && len(hotHeads(c)) > 0:
			toCool = append(toCool, c)
		}
	}
	if w.DryRun {
		w.report(Resumed, toSettle)
		w.report(Cooled, toCool)
		w.pretendRemoved(slices.Concat(toSettle, toRemove))
		_, err := w.reportRemoved(ctx, toRemove)
		return nil, err
	}
	if err := w.settle(ctx, toSettle); err != nil {
		return nil, err
	}
	notCooled, err := w.cool(ctx, toCool)
	if err == nil {
		err = w.awaitBackfills(ctx, toRemove)
	}
	if err != nil {
		return nil, err
	}
	notRemoved, err := w.remove(ctx, toRemove, read)
	return slices.Concat(refsOf(toSettle), notCooled, notRemoved), err
}

// settle ends other runs' removals. What those leave of a candidate may still be due.
func (w *sweeper) settle(ctx context.Context, candidates []*candidate) error {
	var marked docSet
	for _, c := range candidates {
		marked.add(c.where(mark.underWay))
	}
	finished, err := settle(ctx, w.Store, marked)
	if err != nil {
		return err
	}
	gone := finished.owners()
	w.report(Resumed, slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		return !slices.ContainsFunc(c.owners(), func(o owner) bool { return slices.Contains(gone, o) })
	}))
	return nil
}

// awaitBackfills waits until each candidate's last arrival is a backfillPause ago. One
// that has another meanwhile cannot be claimed, and is then no longer due.
func (w *sweeper) awaitBackfills(ctx context.Context, candidates []*candidate) error {
	var last time.Time
	for _, c := range candidates {
		if !c.lastArrival.Before(w.DeleteBefore) {
			last = later(last, c.lastArrival)
		}
	}
	select {
	case <-time.After(time.Until(last.Add(backfillPause))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func hotHeads(c *candidate) []store.Head {
	return where(c.heads, func(h *store.Head) bool { return h.Readable() && h.Stage != store.Cold })
}

// cool moves the conversations to the cold stage, and returns those with a head that
// has changed since it was read.
func (w *sweeper) cool(ctx context.Context, candidates []*candidate) (changed []ref, err error) {
	var hot []store.Head
	for _, c := range candidates {
		hot = append(hot, hotHeads(c)...)
	}
	cooled, err := compareAndSwap(ctx, w.Store, hot, w.Store.PutHeads, func(h *store.Head) *store.Version {
		h.Stage = store.Cold
		return &h.Version
	}, func(before []store.Head, err error) { tell(w.Store, EffectCold, docSet{heads: before}, err == nil) })
	if err != nil {
		return nil, err
	}
	done := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		return !docSet{heads: hotHeads(c)}.update(docSet{heads: cooled})
	})
	w.report(Cooled, done)
	return refsOf(except(candidates, done)), nil
}

func (w *sweeper) report(action Action, candidates []*candidate) {
	for _, c := range candidates {
		w.OnChange(Change{Action: action, Service: c.service, ID: c.id, IdleSince: c.idleSince})
	}
}

// reportRemoved lists the candidates' files, to report their size.
func (w *sweeper) reportRemoved(ctx context.Context, candidates []*candidate) (stock, error) {
	var all docSet
	for _, c := range candidates {
		all.add(c.docSet)
	}
	stock, err := takeStock(ctx, w.Store, all)
	if err != nil {
		return nil, err
	}
	for _, c := range candidates {
		action := Expired
		if len(c.heads) == 0 {
			action = ExpiredSession
		}
		w.OnChange(Change{action, c.service, c.id, c.idleSince, stock.of(c.docSet).bytes})
	}
	return stock, nil
}

// pretendRemoved lets a dry run find the sessions that these removals would leave without a conversation.
func (w *sweeper) pretendRemoved(candidates []*candidate) {
	for _, c := range candidates {
		if len(c.heads) > 0 {
			w.wouldGo.conversations[c.ref] = true
		}
		for i := range c.sessions {
			w.wouldGo.sessions[sessionOf(&c.sessions[i])] = true
		}
	}
}
