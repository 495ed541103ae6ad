package elastic

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"parley/shared/store"
)

// oversizeTerm stands for all the terms of an entry that the cluster refuses for its
// size. Every search yields such an entry, and the reader holds it to its file.
const oversizeTerm = "entry:oversize"

type entryDoc struct {
	sessionFields
	Seq    int64  `json:"seq"`
	Row    int64  `json:"row"`
	Digest string `json:"digest"`
	Time   string `json:"time,omitempty"`
	TimeMS int64  `json:"time_ms"`
	// Uses is pairs of an id and a name. As keys, the ids would have to be field names.
	Uses  [][2]string `json:"uses,omitempty"`
	Terms string      `json:"terms"`
}

func (d *entryDoc) entry() store.Entry {
	e := store.Entry{SeqKey: store.SeqKey{SessionKey: d.key(), Seq: d.Seq}, Row: d.Row, Digest: d.Digest, Time: d.TimeMS, Uses: map[string]string{}}
	for _, use := range d.Uses {
		e.Uses[use[0]] = use[1]
	}
	return e
}

func matchingEntries(where filter) search {
	q := search{index: searchIndex, where: where}
	for _, field := range []string{"time_ms", "seq", "row", "session", "service", "instance"} {
		q.sort = append(q.sort, descending(field))
	}
	return q
}

// Entries implements [store.IndexReader].
func (s *Store) Entries(ctx context.Context, q store.EntryQuery) iter.Seq2[store.Entry, error] {
	var where filter
	for _, phrase := range q.Phrases {
		where = where.and(object{"match_phrase": object{"terms": strings.Join(phrase, " ")}})
	}
	for _, choice := range q.Choices {
		where = where.in("terms", choice)
	}
	either := object{"bool": object{"should": []object{where.query(), filter{}.is("terms", oversizeTerm).query()}}}
	matching := matchingEntries(inScope(q.Scope).within("time_ms", &q.Span).and(either))
	matching.expect = q.PageSize
	if a := q.After; a != nil {
		matching.after = []any{a.Time, a.Seq, a.Row, a.Session, a.Service, a.Instance}
	}
	return convert(hits[entryDoc](ctx, s, matching), func(h *hit[entryDoc]) store.Entry { return h.Source.entry() })
}

// PutEntries implements [store.IndexWriter].
func (s *Store) PutEntries(ctx context.Context, entries []store.Entry) error {
	writes := make([]*write, len(entries))
	for i := range entries {
		e := &entries[i]
		d := entryDoc{sessionFieldsOf(e.SessionKey), e.Seq, e.Row, e.Digest, dateOfMillis(e.Time), e.Time, nil, e.Terms}
		for id, name := range e.Uses {
			d.Uses = append(d.Uses, [2]string{id, name})
		}
		// The ids of a file share all but their ends, which the index stores once.
		id := s.taskRef(e.SeqKey).ID[:32] + strconv.FormatInt(e.Row, 16)
		writes[i] = &write{action: replace, ref: ref{Index: s.name(searchIndex), ID: id}, doc: encode(&d)}
	}
	if err := s.bulkWhatFits(ctx, writes); err != nil {
		return wrap("write search entries", err)
	}
	var smaller []store.Entry
	for i, e := range entries {
		switch {
		case writes[i].oversize == nil:
			continue
		case e.Terms != oversizeTerm:
			e.Terms = oversizeTerm
		case len(e.Uses) > 0:
			e.Uses = nil
		default:
			return wrap("write search entries", writes[i].oversize)
		}
		smaller = append(smaller, e)
	}
	if len(smaller) == 0 {
		return nil
	}
	return s.PutEntries(ctx, smaller)
}

// DeleteEntries implements [store.IndexWriter].
func (s *Store) DeleteEntries(ctx context.Context, key store.SeqKey, keepDigest string) error {
	other := object{"bool": object{"must_not": object{"term": object{"digest": keepDigest}}}}
	where := inSession(key.SessionKey).between("seq", key.Seq, key.Seq).and(other)
	return wrap("delete search entries", s.removeFresh(ctx, matchingEntries(where)))
}

// DeleteDerived implements [store.IndexWriter].
func (s *Store) DeleteDerived(ctx context.Context, key store.SessionKey) error {
	return wrap("delete what was derived from session "+key.Session, s.removeFresh(ctx, matchingEntries(inSession(key)), matchingCalls(inSession(key))))
}

// removeFresh also finds what a writer that died left unrefreshed. It looks twice,
// since nothing would lead a later run to what one stale answer had left out.
func (s *Store) removeFresh(ctx context.Context, searches ...search) error {
	for _, q := range searches {
		if err := s.refresh(ctx, s.name(q.index)); err != nil {
			return err
		}
		for range 2 {
			if err := s.removeMatching(ctx, q); err != nil {
				return err
			}
		}
	}
	return nil
}
