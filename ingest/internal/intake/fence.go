package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/format/wire"
	"parley/shared/index"
	"parley/shared/store"
)

// ErrRemoving means that a push met the removal of its session or conversation.
var ErrRemoving = errors.New("a removal is under way")

// fence keeps one push from being acknowledged and then lost to a removal that
// ran beside it. A remover marks a session's document or a head, deletes the files,
// and takes the document away last or leaves it as a tombstone. So if those
// documents exist, unmarked, before the push writes, and are the same ones and
// still unmarked after it, no removal has begun in between.
type fence struct {
	store   Store
	arrived time.Time
	// before is the documents as enter left them.
	before snapshot
	// unmerged holds the heads that advanceHeads had to leave alone.
	unmerged map[store.HeadKey]bool
}

// state is the part of a head or a session that a removal changes.
type state struct {
	removal store.Removal
	// created is FirstArrival, and 0 for an absent document.
	created int64
}

func stateOf(removal store.Removal, firstArrival time.Time) state {
	if firstArrival.IsZero() {
		return state{removal: removal}
	}
	return state{removal, firstArrival.UnixMicro()}
}

type snapshot struct {
	sessions map[store.SessionKey]state
	heads    map[store.HeadKey]state
}

func (s *snapshot) setSessions(sessions []store.Session) {
	s.sessions = make(map[store.SessionKey]state, len(sessions))
	for _, d := range sessions {
		s.sessions[d.SessionKey] = stateOf(d.Removal, d.FirstArrival)
	}
}

func (s *snapshot) setHeads(heads []store.Head) {
	s.heads = make(map[store.HeadKey]state, len(heads))
	for _, h := range heads {
		s.heads[h.HeadKey] = stateOf(h.Removal, h.FirstArrival)
	}
}

// of returns the state of a file's session and head. A data file's head has the zero state.
func (s *snapshot) of(f *store.File) (session, head state) {
	wide := ofEveryInstance(f)
	return s.sessions[f.SessionKey()].under(s.sessions[wide.SessionKey()]), s.heads[f.HeadKey()].under(s.heads[wide.HeadKey()])
}

// ofEveryInstance has the keys under which a file may be barred for its whole service.
func ofEveryInstance(f *store.File) *store.File {
	return &store.File{Sender: f.ServiceWide(), Session: f.Session, Conversation: f.Conversation}
}

// under returns the service-wide state if that is a tombstone, and else the sender's own.
func (s state) under(wide state) state {
	if wide.removal == store.Deleted {
		return wide
	}
	return s
}

// enter records the push's arrival, and rejects the entries that a tombstone bars.
func (f *fence) enter(ctx context.Context, entries []*entry) error {
	sessions, err := f.recordArrivals(ctx, entries)
	if err != nil {
		return err
	}
	f.before.setSessions(sessions)
	heads, err := f.openHeads(ctx, entries)
	if err != nil {
		return err
	}
	f.before.setHeads(heads)
	for _, e := range entries {
		switch session, head := f.before.of(e.file); {
		case head.removal == store.Deleted:
			e.fault = deleted("conversation", e.file.Conversation)
		case session.removal == store.Deleted:
			e.fault = deleted("session", e.file.SessionKey().Session)
		case head.removal != store.Live || session.removal != store.Live:
			return removing(e.file)
		}
	}
	return nil
}

func (f *fence) recordArrivals(ctx context.Context, entries []*entry) ([]store.Session, error) {
	versions, pushed := map[store.SessionKey]string{}, map[store.SessionKey]bool{}
	for _, e := range entries {
		versions[e.file.SessionKey()], pushed[e.file.SessionKey()] = e.record.SDKVersion, true
		if wide := ofEveryInstance(e.file).SessionKey(); !pushed[wide] {
			pushed[wide] = false // Only to be read.
		}
	}
	sessions, err := store.UpdateSessions(ctx, f.store, slices.Collect(maps.Keys(pushed)), func(s *store.Session) bool {
		// Concurrent pushes of a session retry here, and the latest arrival wins.
		if !pushed[s.SessionKey] || s.Removal != store.Live || !s.LastArrival.Before(f.arrived) {
			return false
		}
		s.LastArrival, s.SDKVersion = f.arrived, versions[s.SessionKey]
		if s.Version == "" {
			// Not f.arrived: one push can make this document twice, and the two must differ.
			s.FirstArrival = now()
			s.LastArrival = s.FirstArrival
		}
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("record the arrival: %w", err)
	}
	return sessions, nil
}

// openHeads reads the heads of the push's rounds, and creates those that are
// missing. A head without a round is hidden from readers, but it fences the first
// round like any other, and lets retention find one that a crash left behind.
func (f *fence) openHeads(ctx context.Context, entries []*entry) ([]store.Head, error) {
	wanted := map[store.HeadKey]bool{}
	for _, e := range entries {
		if e.file.Format == store.SessionFlow {
			session, _ := f.before.of(e.file)
			wanted[e.file.HeadKey()] = wanted[e.file.HeadKey()] || session.removal == store.Live
			if wide := ofEveryInstance(e.file).HeadKey(); !wanted[wide] {
				wanted[wide] = false // Only to be read.
			}
		}
	}
	heads, err := store.UpdateHeads(ctx, f.store, slices.Collect(maps.Keys(wanted)), func(h *store.Head) bool {
		if h.Version != "" || !wanted[h.HeadKey] {
			return false
		}
		h.FirstArrival = now()
		h.LastArrival, h.Stage = h.FirstArrival, store.Hot
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("open heads: %w", err)
	}
	return heads, nil
}

// tasks returns the indexer's work for stored data files. None is older than its
// session's document, so the indexer can tell a task that a removal has outdated.
func (f *fence) tasks(data []store.Stored) []store.Task {
	files := make([]store.File, len(data))
	for i := range data {
		files[i] = data[i].File
	}
	tasks := index.Tasks(files, f.arrived)
	for i := range tasks {
		tasks[i].Queued = time.UnixMicro(max(f.arrived.UnixMicro(), f.before.sessions[tasks[i].SessionKey].created))
	}
	return tasks
}

// advanceHeads merges stored rounds into their heads. It takes repeats too, which
// heals a crash between a round and its head.
func (f *fence) advanceHeads(ctx context.Context, stored []store.Stored) error {
	rounds := map[store.HeadKey][]*store.File{}
	for i := range stored {
		key := stored[i].HeadKey()
		rounds[key] = append(rounds[key], &stored[i].File)
	}
	f.unmerged = map[store.HeadKey]bool{}
	_, err := store.UpdateHeads(ctx, f.store, slices.Collect(maps.Keys(rounds)), func(h *store.Head) bool {
		if stateOf(h.Removal, h.FirstArrival) != f.before.heads[h.HeadKey] {
			f.unmerged[h.HeadKey] = true
			return false
		}
		for _, round := range rounds[h.HeadKey] {
			h.Merge(round)
		}
		h.Stage = store.Hot
		if h.LastArrival.Before(f.arrived) {
			h.LastArrival = f.arrived
		}
		return true
	})
	if err != nil {
		return fmt.Errorf("update heads: %w", err)
	}
	return nil
}

// leave looks at the documents again once the entries are written. It rejects and
// deletes the files whose owner has been deleted, and fails if any other removal began.
func (f *fence) leave(ctx context.Context, entries []*entry) error {
	after, err := f.look(ctx)
	if err != nil {
		return fmt.Errorf("check for removals: %w", err)
	}
	var barred []store.File
	var overtaken []*entry
	for _, e := range entries {
		wasSession, wasHead := f.before.of(e.file)
		switch session, head := after.of(e.file); {
		case head.removal == store.Deleted:
			e.fault, barred = deleted("conversation", e.file.Conversation), append(barred, *e.file)
		case session.removal == store.Deleted && e.file.Format == store.SessionData:
			e.fault, barred = deleted("session", e.file.Session), append(barred, *e.file)
		case session != wasSession || head != wasHead || f.unmerged[e.file.HeadKey()]:
			overtaken = append(overtaken, e)
		}
	}
	if len(barred) > 0 {
		if err := f.store.DeleteFiles(ctx, barred); err != nil {
			return fmt.Errorf("take back deleted files: %w", err)
		}
	}
	if len(overtaken) == 0 {
		return nil
	}
	// These files stay, because another push of them may have been acknowledged since the
	// removal ended. Entering again gives them a session and a head, by which retention
	// finds them if the sender never returns.
	if err := f.enter(ctx, overtaken); err != nil {
		return err
	}
	return removing(overtaken[0].file)
}

func (f *fence) look(ctx context.Context) (snapshot, error) {
	var s snapshot
	var reads errgroup.Group
	if len(f.before.heads) > 0 {
		reads.Go(func() error {
			heads, err := f.store.GetHeads(ctx, slices.Collect(maps.Keys(f.before.heads)))
			s.setHeads(heads)
			return err
		})
	}
	sessions, err := f.store.GetSessions(ctx, slices.Collect(maps.Keys(f.before.sessions)))
	s.setSessions(sessions)
	err = cmp.Or(reads.Wait(), err)
	return s, err
}

func deleted(noun, id string) *wire.Fault {
	return &wire.Fault{
		Reason: wire.ReasonDeleted,
		Detail: fmt.Sprintf("the %s %.200q was deleted; parley undelete lets it be pushed again", noun, id),
	}
}

func removing(f *store.File) error {
	return fmt.Errorf("store %.200s: %w", f.Label(), ErrRemoving)
}
