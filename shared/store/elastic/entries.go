package elastic

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"parley/shared/store"
)

func entriesIndex() definition {
	return definition{
		holdsEntries: true, rowOrder: newestEntryFirst(), unkept: "terms",
		keywords: "service instance session digest", longs: "seq row time_ms",
		others: map[string]object{
			"terms": {"type": "text", "analyzer": "whitespace", "norms": false}, "uses": opaque,
			// This refuses the entries of format 1, whose time is in ISO 8601. They have no routing,
			// so each could come to stand on two shards.
			"time": {"type": "date", "format": "epoch_millis"},
		},
	}
}

type entryDoc struct {
	sessionFields
	Seq    int64  `json:"seq"`
	Row    int64  `json:"row"`
	Digest string `json:"digest"`
	Time   string `json:"time"`
	TimeMS int64  `json:"time_ms"`
	// Values is pairs of a key and a value, since the keys must not become field names.
	Values [][2]string `json:"uses,omitempty"`
	Terms  string      `json:"terms"`
}

func (d *entryDoc) entry() store.Entry {
	e := store.Entry{SeqKey: store.SeqKey{SessionKey: d.key(), Seq: d.Seq}, Row: d.Row, Digest: d.Digest, Time: d.TimeMS, Values: map[string]string{}}
	for _, pair := range d.Values {
		e.Values[pair[0]] = pair[1]
	}
	return e
}

func newestEntryFirst() (order []any) {
	for _, field := range []string{"time_ms", "seq", "row", "session", "service", "instance"} {
		order = append(order, descending(field))
	}
	return order
}

// Entries implements [store.EntryReader].
func (s *Store) Entries(ctx context.Context, table store.Part, q store.EntryQuery) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		q := q
		for e, err := range s.entries(ctx, table, q, prefixQuery) {
			if strings.Contains(refused(err).Reason, "allow_expensive_queries") {
				s.entries(ctx, table, q, expandedPrefixQuery)(yield)
				return
			}
			if q.After = &e; !yield(e, err) {
				return
			}
		}
	}
}

func prefixQuery(beginning string) object { return object{"prefix": object{"terms": beginning}} }

// expandedPrefixQuery is for a cluster that refuses prefixQuery. It never leaves a term
// out: the cluster refuses it too if it has more of them than a query may have clauses.
func expandedPrefixQuery(beginning string) object {
	const aboveAnyClauseLimit = 1 << 20
	return object{"match_phrase_prefix": object{"terms": object{"query": beginning, "max_expansions": aboveAnyClauseLimit}}}
}

func (s *Store) entries(ctx context.Context, table store.Part, q store.EntryQuery, begins func(string) object) iter.Seq2[store.Entry, error] {
	var where filter
	for _, beginning := range q.Beginnings {
		where = where.and(begins(beginning))
	}
	for _, phrase := range q.Phrases {
		where = where.and(object{"match_phrase": object{"terms": strings.Join(phrase, " ")}})
	}
	for _, choice := range q.Choices {
		where = where.in("terms", choice)
	}
	either := object{"bool": object{"should": []object{where.query(), filter{}.is("terms", store.AnyTerms).query()}}}
	matching := search{index: table, where: inScope(q.Scope).within("time_ms", &q.Span).and(either), sort: newestEntryFirst(), expect: q.PageSize}
	if a := q.After; a != nil {
		matching.after = []any{a.Time, a.Seq, a.Row, a.Session, a.Service, a.Instance}
	}
	return convert(hits[entryDoc](ctx, s, matching), func(h *hit[entryDoc]) store.Entry { return h.Source.entry() })
}

// PutEntries implements [store.EntryWriter].
func (s *Store) PutEntries(ctx context.Context, table store.Part, entries []store.Entry) error {
	writes := make([]*write, len(entries))
	for i := range entries {
		e := &entries[i]
		d := entryDoc{sessionFieldsOf(e.SessionKey), e.Seq, e.Row, e.Digest, strconv.FormatInt(e.Time, 10), e.Time, nil, e.Terms}
		for key, value := range e.Values {
			d.Values = append(d.Values, [2]string{key, value})
		}
		// The ids of a file share all but their ends, which the index stores once.
		id := s.taskRef(e.SeqKey).ID[:32] + strconv.FormatInt(e.Row, 16)
		writes[i] = &write{action: replace, ref: ref{s.name(table), id, routingOf(e.Service, e.Session)}, doc: encode(&d)}
	}
	if err := s.bulkWhatFits(ctx, writes); err != nil {
		return wrap("write entries to "+s.name(table), err)
	}
	var smaller []store.Entry
	for i, e := range entries {
		switch {
		case writes[i].oversize == nil:
			continue
		case e.Terms != store.AnyTerms:
			e.Terms = store.AnyTerms
		case len(e.Values) > 0:
			e.Values = nil
		default:
			return wrap("write entries to "+s.name(table), writes[i].oversize)
		}
		smaller = append(smaller, e)
	}
	if len(smaller) == 0 {
		return nil
	}
	return s.PutEntries(ctx, table, smaller)
}

// DeleteEntries implements [store.EntryWriter].
func (s *Store) DeleteEntries(ctx context.Context, table store.Part, key store.SeqKey, keepDigest string) error {
	others := inSession(key.SessionKey).between("seq", key.Seq, key.Seq).not(object{"term": object{"digest": keepDigest}})
	return wrap("delete entries from "+s.name(table), s.removeAll(ctx, search{index: table, sort: newestEntryFirst()}, []filter{others}, nil))
}
