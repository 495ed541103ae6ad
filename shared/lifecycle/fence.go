package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/store"
)

// ErrRemoving means that a file met the removal of its session or conversation, and must be sent again.
var ErrRemoving = errors.New("a removal is under way")

// DeletedError means that a tombstone bars a file.
type DeletedError struct {
	// Noun is "conversation" or "session".
	Noun, ID string
}

func (e *DeletedError) Error() string {
	return fmt.Sprintf("the %s %.200q was deleted; parley undelete lets it be pushed again", e.Noun, e.ID)
}

// Arrival is one file of a push.
type Arrival struct {
	File       *store.File
	SDKVersion string
	// Refusal is set by a Fence, to ErrRemoving or a *DeletedError.
	Refusal error
}

// Fence keeps one push from being acknowledged and then lost to a removal that
// ran beside it. A remover marks a session's document or a head, deletes the files,
// and takes the document away last or leaves it as a tombstone. So if those
// documents exist, unmarked, before the push writes, and are the same ones and
// still unmarked after it, no file of the push has been deleted or will be.
//
// Call Enter, store the files that it has not refused, and call Leave. Then
// acknowledge those that still have no Refusal, and call Withdraw before refusing the others.
type Fence struct {
	Store Store
	// Arrived is when the push came, to the microsecond.
	Arrived time.Time
	// Shared is for the files of several pushes, which must not all wait for one's removal.
	Shared bool

	admitted, overtaken []*Arrival
	// before is the documents as Enter left them.
	before records
}

// records holds the documents of a push's files, and those that may bar them for every instance.
type records struct {
	sessions map[store.SessionKey]store.Session
	heads    map[store.HeadKey]store.Head
}

func recordsOf(docs docSet) records {
	r := records{map[store.SessionKey]store.Session{}, map[store.HeadKey]store.Head{}}
	for _, d := range docs.sessions {
		r.sessions[d.SessionKey] = d
	}
	for _, h := range docs.heads {
		r.heads[h.HeadKey] = h
	}
	return r
}

// of returns a file's session, and its head if it is a round.
func (r records) of(f *store.File) docSet {
	docs := docSet{sessions: []store.Session{r.sessions[f.SessionKey()]}}
	if f.Format == store.SessionFlow {
		docs.heads = []store.Head{r.heads[f.HeadKey()]}
	}
	return docs
}

// ofEveryInstance has the keys under which a file may be barred for its whole service.
func ofEveryInstance(f *store.File) *store.File {
	return &store.File{Sender: f.ServiceWide(), Format: f.Format, Session: f.Session, Conversation: f.Conversation}
}

func (r records) refusal(f *store.File) error {
	docs := r.of(f)
	docs.add(r.of(ofEveryInstance(f)))
	switch tombstones := docs.marked(store.Deleted); {
	case len(tombstones.heads) > 0:
		return &DeletedError{"conversation", f.Conversation}
	case len(tombstones.sessions) > 0:
		return &DeletedError{"session", f.SessionKey().Session}
	case docs.where(mark.underWay).size() > 0:
		return ErrRemoving
	}
	return nil
}

// Enter records the arrivals, and refuses those whose documents are marked. Unless the
// fence is Shared, it first settles any removal that has held them up for too long.
func (f *Fence) Enter(ctx context.Context, arrivals []*Arrival) error {
	docs, err := f.open(ctx, arrivals, false)
	if err != nil {
		return err
	}
	if abandoned := docs.where(mark.abandoned); abandoned.size() > 0 && !f.Shared {
		if _, err := settle(ctx, f.Store, abandoned); err != nil && !errors.Is(err, store.ErrContended) {
			return fmt.Errorf("settle an interrupted removal: %w", err)
		}
		if docs, err = f.open(ctx, arrivals, false); err != nil {
			return err
		}
	}
	f.before = recordsOf(docs)
	for _, a := range arrivals {
		if a.Refusal = f.before.refusal(a.File); a.Refusal == nil {
			f.admitted = append(f.admitted, a)
		}
	}
	return nil
}

// Began is when the session's present document was made. It needs Enter.
func (f *Fence) Began(key store.SessionKey) time.Time {
	return f.before.sessions[key].FirstArrival
}

// open reads the files' documents, and makes those that are missing. A head without a
// round is hidden from readers, but it fences the first round like any other, and lets
// retention find one that a crash left behind. A round that is not stored, and that its
// session refuses, gets none.
func (f *Fence) open(ctx context.Context, arrivals []*Arrival, stored bool) (docs docSet, err error) {
	if docs.sessions, err = f.recordArrivals(ctx, arrivals); err != nil {
		return docs, fmt.Errorf("record the arrival: %w", err)
	}
	sessions, wanted := recordsOf(docs), map[store.HeadKey]bool{}
	for _, a := range arrivals {
		if a.File.Format == store.SessionFlow {
			wanted[a.File.HeadKey()] = wanted[a.File.HeadKey()] || stored || sessions.refusal(a.File) == nil
			if wide := ofEveryInstance(a.File).HeadKey(); !wanted[wide] {
				wanted[wide] = false // Only to be read.
			}
		}
	}
	docs.heads, err = store.UpdateHeads(ctx, f.Store, slices.Collect(maps.Keys(wanted)), func(h *store.Head) bool {
		if h.Version != "" || !wanted[h.HeadKey] {
			return false
		}
		h.FirstArrival = now()
		h.LastArrival, h.Stage = h.FirstArrival, store.Hot
		return true
	})
	if err != nil {
		return docs, fmt.Errorf("open heads: %w", err)
	}
	return docs, nil
}

func (f *Fence) recordArrivals(ctx context.Context, arrivals []*Arrival) ([]store.Session, error) {
	versions, pushed := map[store.SessionKey]string{}, map[store.SessionKey]bool{}
	for _, a := range arrivals {
		versions[a.File.SessionKey()], pushed[a.File.SessionKey()] = a.SDKVersion, true
		if wide := ofEveryInstance(a.File).SessionKey(); !pushed[wide] {
			pushed[wide] = false // Only to be read.
		}
	}
	return store.UpdateSessions(ctx, f.Store, slices.Collect(maps.Keys(pushed)), func(s *store.Session) bool {
		// Concurrent pushes of a session retry here, and the latest arrival wins.
		if !pushed[s.SessionKey] || s.Removal != store.Live || !s.LastArrival.Before(f.Arrived) {
			return false
		}
		s.LastArrival, s.SDKVersion = f.Arrived, versions[s.SessionKey]
		if s.Version == "" {
			// Not f.Arrived: one push can make this document twice, and the two must differ.
			s.FirstArrival = now()
			s.LastArrival = s.FirstArrival
		}
		return true
	})
}

// Leave merges the stored rounds into their heads, and looks at the documents again. It
// refuses the files whose documents have changed.
func (f *Fence) Leave(ctx context.Context, rounds []store.Stored) error {
	unmerged, err := f.advanceHeads(ctx, rounds)
	if err != nil {
		return fmt.Errorf("update heads: %w", err)
	}
	after, err := f.look(ctx)
	if err != nil {
		return fmt.Errorf("check for removals: %w", err)
	}
	f.overtaken = slices.DeleteFunc(slices.Clone(f.admitted), func(a *Arrival) bool {
		session, head := a.File.SessionKey(), a.File.HeadKey()
		return after.refusal(a.File) == nil && !unmerged[head] &&
			after.sessions[session].FirstArrival.Equal(f.before.sessions[session].FirstArrival) &&
			after.heads[head].FirstArrival.Equal(f.before.heads[head].FirstArrival)
	})
	for _, a := range f.overtaken {
		a.Refusal = ErrRemoving
	}
	return nil
}

// Withdraw gives the files that Leave has refused their final Refusal, and takes back those that were deleted.
func (f *Fence) Withdraw(ctx context.Context) error {
	if len(f.overtaken) == 0 {
		return nil
	}
	if err := persist(ctx, func() error { return f.withdraw(ctx) }); err != nil {
		return fmt.Errorf("take back deleted files: %w", err)
	}
	return nil
}

// advanceHeads takes repeats too, which heals a crash between a round and its head. It
// returns the heads that it had to leave alone.
func (f *Fence) advanceHeads(ctx context.Context, stored []store.Stored) (unmerged map[store.HeadKey]bool, err error) {
	rounds := map[store.HeadKey][]*store.File{}
	for i := range stored {
		key := stored[i].HeadKey()
		rounds[key] = append(rounds[key], &stored[i].File)
	}
	unmerged = map[store.HeadKey]bool{}
	_, err = store.UpdateHeads(ctx, &presumed{f.Store, f.before.heads}, slices.Collect(maps.Keys(rounds)), func(h *store.Head) bool {
		if h.Removal != store.Live || !h.FirstArrival.Equal(f.before.heads[h.HeadKey].FirstArrival) {
			unmerged[h.HeadKey] = true
			return false
		}
		for _, round := range rounds[h.HeadKey] {
			h.Merge(round)
		}
		h.Stage, h.LastArrival = store.Hot, later(h.LastArrival, f.Arrived)
		return true
	})
	return unmerged, err
}

// presumed spares an update its first read. A head that has changed since fails its write, and is then read.
type presumed struct {
	store.HeadUpdater
	heads map[store.HeadKey]store.Head
}

func (p *presumed) GetHeads(ctx context.Context, keys []store.HeadKey) (heads []store.Head, err error) {
	if p.heads == nil {
		return p.HeadUpdater.GetHeads(ctx, keys)
	}
	for _, key := range keys {
		heads = append(heads, p.heads[key])
	}
	p.heads = nil
	return heads, nil
}

func (f *Fence) look(ctx context.Context) (_ records, err error) {
	var docs docSet
	var reads errgroup.Group
	if len(f.before.heads) > 0 {
		reads.Go(func() (err error) {
			docs.heads, err = f.Store.GetHeads(ctx, slices.Collect(maps.Keys(f.before.heads)))
			return err
		})
	}
	docs.sessions, err = f.Store.GetSessions(ctx, slices.Collect(maps.Keys(f.before.sessions)))
	err = cmp.Or(reads.Wait(), err)
	return recordsOf(docs), err
}

// withdraw is one attempt to refuse files that are already stored.
//
// Without a tombstone a file stays, because another push of it may have been acknowledged
// since the removal ended. Opening again gives it a session and a head, by which retention
// finds it if the sender never returns. Under a final mark, the push becomes a remover,
// because the one that set the mark may have listed the files already.
func (f *Fence) withdraw(ctx context.Context) error {
	docs, err := f.open(ctx, f.overtaken, true)
	if err != nil {
		return err
	}
	current, barred := recordsOf(docs), map[owner]bool{}
	for _, a := range f.overtaken {
		a.Refusal = cmp.Or(current.refusal(a.File), ErrRemoving)
	}
	expiring, err := markAll(ctx, f.Store, docs.marked(store.Expiring), same)
	if err == nil {
		_, err = settle(ctx, f.Store, expiring)
	}
	if err != nil {
		return err
	}
	// Rewriting the tombstones for every instance proves that they outlasted the read
	// above, and makes whoever lifts them see the documents that it found.
	wide := docs.marked(store.Deleted).ownedBy(owner.isEveryInstance)
	if _, err := markAll(ctx, f.Store, wide, same); err != nil {
		return err
	}
	for _, o := range docs.marked(store.Deleted).owners() {
		barred[o] = true
	}
	own := docs.ownedBy(func(o owner) bool {
		return !o.isEveryInstance() && (barred[o] || barred[owner{o.ServiceWide(), o.format, o.id}])
	})
	tombstones, err := markAll(ctx, f.Store, own, func(m mark) mark {
		if m.removal == store.Deleted {
			return m
		}
		return mark{store.Deleted, now()}
	})
	if err != nil {
		return err
	}
	held, err := empty(ctx, f.Store, tombstones)
	if err == nil && held.size() < tombstones.size() {
		// The process that has taken over may die, and the push must not be answered before its files are gone.
		return store.ErrContended
	}
	return err
}
