package elastic

import (
	"context"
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
func (s *Store) DeleteRounds(ctx context.Context, keys ...store.HeadKey) error {
	owned := anyOf(keys, func(key store.HeadKey) filter { return filter{}.is("head_id", headID(key)) })
	return wrap("delete rounds", s.removeAll(ctx, allFiles(store.SessionFlow), slices.Collect(owned)...))
}

// DeleteSessionFiles implements [store.Remover].
func (s *Store) DeleteSessionFiles(ctx context.Context, keys ...store.SessionKey) error {
	owned := slices.Collect(anyOf(keys, inSession))
	if err := s.removeAll(ctx, allFiles(store.SessionData), owned...); err != nil {
		return wrap("delete the files of sessions", err)
	}
	if err := s.DeleteDerived(ctx, keys...); err != nil {
		return err
	}
	for _, where := range owned {
		if err := s.deleteUntouchedTasks(ctx, where); err != nil {
			return err
		}
	}
	return nil
}

// allFiles searches the files of any number of owners.
func allFiles(format store.Format) search {
	l := layoutOf(format)
	return search{index: l.index, sort: []any{l.owner, l.number, "digest", "service", "instance"}}
}

// removeAll deletes what the search finds under any of the filters. It refreshes first,
// to find what a writer that died has left. It searches twice, since nothing would lead
// a later run to a document that one stale answer had left out.
func (s *Store) removeAll(ctx context.Context, q search, filters ...filter) error {
	if len(filters) == 0 {
		return nil
	}
	if err := s.refresh(ctx, s.name(q.index)); err != nil {
		return err
	}
	for range 2 {
		if err := s.removeMatching(ctx, q, filters); err != nil {
			return err
		}
	}
	return nil
}

// removeMatching deletes a page at a time. Unlike a delete by query it stops with its
// caller, and learns the outcome for each document.
func (s *Store) removeMatching(ctx context.Context, q search, filters []filter) error {
	q.fetch = object{"_source": false}
	var writes []*write
	for _, q.where = range filters {
		for h, err := range hits[struct{}](ctx, s, q) {
			if err != nil {
				return err
			}
			writes = append(writes, &write{action: remove, ref: ref{s.name(q.index), h.ID, h.Routing}})
			if len(writes) == maxBulkWrites {
				if err := s.bulk(ctx, writes); err != nil {
					return err
				}
				writes = nil
			}
		}
	}
	return s.bulk(ctx, writes)
}
