package elastic

import (
	"context"
	"errors"
	"slices"

	"parley/shared/store"
)

// DeleteFiles implements [store.FileWriter].
func (s *Store) DeleteFiles(ctx context.Context, files []store.File) error {
	writes := make([]*write, len(files))
	for i := range files {
		writes[i] = &write{action: remove, ref: s.fileRef(&files[i])}
	}
	return wrap("delete files", s.bulk(ctx, writes))
}

// DeleteRounds implements [store.Remover].
func (s *Store) DeleteRounds(ctx context.Context, heads ...store.Head) error {
	marks := map[ref]store.Version{}
	for i := range heads {
		marks[s.headRef(heads[i].HeadKey)] = heads[i].Version
	}
	return wrap("delete rounds", s.removeAll(ctx, allFiles(store.SessionFlow), ofHeads(heads), marks))
}

// DeleteSessionFiles implements [store.Remover].
func (s *Store) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	marks := map[ref]store.Version{}
	for i := range sessions {
		marks[s.sessionRef(sessions[i].SessionKey)] = sessions[i].Version
	}
	owned := ofSessions(sessions)
	if err := s.removeAll(ctx, allFiles(store.SessionData), owned, marks); err != nil {
		return wrap("delete the files of sessions", err)
	}
	if err := s.removeDerived(ctx, owned, marks); err != nil {
		return err
	}
	for i := range owned {
		owned[i] = owned[i].between("attempts", 0, 0)
	}
	tasks := search{index: backlogIndex, sort: []any{"session", "seq", "service", "instance"}}
	return wrap("delete the tasks of sessions", s.removeAll(ctx, tasks, owned, marks))
}

// ofHeads matches the heads' rounds, in as many filters as that takes.
func ofHeads(heads []store.Head) []filter {
	return slices.Collect(anyOf(heads, func(h store.Head) filter { return filter{}.is("head_id", headID(h.HeadKey)) }))
}

// ofSessions is ofHeads for the sessions' files, rows and tasks.
func ofSessions(sessions []store.Session) []filter {
	return slices.Collect(anyOf(sessions, func(d store.Session) filter { return inSession(d.SessionKey) }))
}

// allFiles searches the files of any number of owners.
func allFiles(format store.Format) search {
	l := layoutOf(format)
	return search{index: l.index, sort: []any{l.owner, l.number, "digest", "service", "instance"}}
}

// maxRemovalPasses bounds how often removeAll lists again what others keep rewriting.
const maxRemovalPasses = 10

// removeAll deletes what any of the filters matches, as long as each document in marks is
// at its version. It lists at least twice, so that one stale answer leaves nothing behind.
func (s *Store) removeAll(ctx context.Context, q search, filters []filter, marks map[ref]store.Version) error {
	if len(filters) == 0 {
		return nil
	}
	for pass, missed := 1, true; missed || pass <= 2; pass++ {
		if pass > maxRemovalPasses {
			return errors.New("other writers kept changing the documents")
		}
		if missed {
			if err := s.refresh(ctx, s.name(q.index)); err != nil {
				return err
			}
		}
		var err error
		if missed, err = s.removeMatching(ctx, q, filters, marks); err != nil {
			return err
		}
	}
	return nil
}

// removeMatching lists a page of documents, confirms the marks, and deletes each document
// at the revision that was listed. So a request that arrives late cannot take a document
// that was stored again. It reports whether any had changed since its listing.
func (s *Store) removeMatching(ctx context.Context, q search, filters []filter, marks map[ref]store.Version) (missed bool, err error) {
	q.fetch = object{"_source": false, "seq_no_primary_term": true}
	var page []*write
	removePage := func() error {
		if len(page) == 0 {
			return nil
		}
		if err := s.confirm(ctx, marks); err != nil {
			return err
		}
		err := s.bulk(ctx, page)
		missed, page = missed || slices.ContainsFunc(page, (*write).conflicted), nil
		return err
	}
	for _, q.where = range filters {
		for h, err := range hits[struct{}](ctx, s, q) {
			if err != nil {
				return missed, err
			}
			page = append(page, &write{action: remove, ref: ref{s.name(q.index), h.ID, h.Routing}, at: h.revision, raced: true})
			if len(page) == maxBulkWrites {
				if err := removePage(); err != nil {
					return missed, err
				}
			}
		}
	}
	err = removePage()
	return missed, err
}

// confirm asks the primary shards, since a get may reach a copy that is cut off and stale.
func (s *Store) confirm(ctx context.Context, marks map[ref]store.Version) error {
	var writes []*write
	for mark := range marks {
		writes = append(writes, &write{action: touch, ref: mark, doc: []byte(`{"doc":{}}`)})
	}
	if err := s.bulk(ctx, writes); err != nil {
		return err
	}
	for _, w := range writes {
		var current store.Version
		if w.result.Error == nil {
			current = w.result.version()
		}
		if current != marks[w.ref] {
			return store.ErrMarkChanged
		}
	}
	return nil
}
