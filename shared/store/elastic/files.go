package elastic

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"parley/shared/store"
)

// layout is where the files of one format are kept, and what two of their fields are called.
type layout struct {
	index         index
	owner, number string
}

func layoutOf(f store.Format) layout {
	if f == store.SessionFlow {
		return layout{roundsIndex, "conversation", "round"}
	}
	return layout{filesIndex, "session", "seq"}
}

// routingOf keeps an owner's files on one shard, whichever instance sent them.
func routingOf(service, owner string) string {
	return hashID(service, owner)[:16]
}

func fileID(f *store.File) string {
	return hashID(f.Service, f.Instance, string(f.Format), f.Owner(), strconv.FormatInt(f.Number, 10), f.Digest)
}

func (s *Store) fileRef(f *store.File) ref {
	return ref{s.name(layoutOf(f.Format).index), fileID(f), routingOf(f.Service, f.Owner())}
}

// ownedBy searches for an owner's files, in the order of store.CompareFiles.
func ownedBy(service string, format store.Format, owner string) search {
	l := layoutOf(format)
	return search{
		index:   l.index,
		routing: routingOf(service, owner),
		where:   filter{}.is("service", service).is(l.owner, owner),
		sort:    []any{l.number, "arrived_us", "digest", "instance"},
	}
}

// inRange searches for the files of a query, whatever its Numbers.
func inRange(q *store.FileQuery) search {
	from, through := q.Bounds()
	all := ownedBy(q.Service, q.Format, q.Owner)
	all.where = all.where.equal("instance", q.Instance).between(layoutOf(q.Format).number, from, through)
	return all
}

// TallyFiles implements [store.FileReader].
func (s *Store) TallyFiles(ctx context.Context, q store.FileQuery) (tally store.FileTally, err error) {
	all := inRange(&q)
	metrics := object{"bytes": metricOf("stats", "bytes"), "last": metricOf("max", "arrived_us")}
	err = store.Observe(ctx, s.cfg.Observer, "read", all.index, func() error {
		found, err := aggregateOnce[struct {
			Bytes struct{ Count, Sum float64 }
			Last  metric
		}](ctx, s, []index{all.index}, all.routing, all.where, object{"filter": filter{}.query(), "aggs": metrics})
		if err == nil {
			tally = store.FileTally{Files: int64(found.Bytes.Count), Bytes: int64(found.Bytes.Sum), LastArrival: int64(found.Last.Value)}
		}
		return err
	})
	return tally, wrap("sum up "+s.name(all.index), err)
}

// Files implements [store.FileReader].
func (s *Store) Files(ctx context.Context, q store.FileQuery) iter.Seq2[store.File, error] {
	number := layoutOf(q.Format).number
	all := inRange(&q)
	searches := []search{all}
	if q.Numbers != nil {
		searches = nil
		for numbers := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(q.Numbers))), store.MaxTerms) {
			some := all
			some.where = all.where.and(object{"terms": object{number: numbers}})
			searches = append(searches, some)
		}
	}
	read := s.listedFiles
	if q.Full {
		read = s.fullFiles
	}
	return func(yield func(store.File, error) bool) {
		for _, each := range searches {
			for f, err := range read(ctx, &q, each) {
				if !yield(f, err) || err != nil {
					return
				}
			}
		}
	}
}

func withoutBody() object {
	return object{"excludes": []string{"body"}}
}

func (s *Store) fullFiles(ctx context.Context, _ *store.FileQuery, matching search) iter.Seq2[store.File, error] {
	matching.fetch = object{"_source": withoutBody()}
	return convert(hits[fileDoc](ctx, s, matching), func(h *hit[fileDoc]) store.File { return h.Source.file() })
}

// listedFields is a file's doc values. A text too long to have one is nil.
type listedFields struct {
	Name       []string `json:"name"`
	Kind       []string `json:"kind"`
	Session    []string `json:"session"`
	Bytes      [1]int64 `json:"bytes"`
	Lines      [1]int64 `json:"lines"`
	TimeMS     [1]int64 `json:"time_ms"`
	ThroughSeq [1]int64 `json:"through_seq"`
}

// listedFiles reads doc values alone: to filter a source, the node must load its body.
func (s *Store) listedFiles(ctx context.Context, q *store.FileQuery, matching search) iter.Seq2[store.File, error] {
	fields := []string{"name", "kind", "bytes", "lines", "time_ms"}
	if q.Format == store.SessionFlow {
		fields = append(fields, "session", "through_seq")
	}
	matching.fetch = object{"stored_fields": "_none_", "docvalue_fields": fields}
	return func(yield func(store.File, error) bool) {
		for h, err := range hits[listedFields](ctx, s, matching) {
			var f store.File
			if err == nil {
				f, err = s.listedFile(ctx, q, h)
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func (s *Store) listedFile(ctx context.Context, q *store.FileQuery, h *hit[listedFields]) (store.File, error) {
	d := &h.Fields
	f := store.File{
		Sender: store.Sender{Service: q.Service}, Format: q.Format,
		Bytes: d.Bytes[0], Lines: d.Lines[0], Time: d.TimeMS[0], ThroughSeq: d.ThroughSeq[0],
	}
	var arrived int64
	if err := decodeTuple(h.Sort, &f.Number, &arrived, &f.Digest, &f.Instance); err != nil {
		return f, err
	}
	f.Arrived = fromMicros(arrived)
	if q.Format == store.SessionFlow {
		f.Conversation = q.Owner
	} else {
		f.Session, d.Session = q.Owner, []string{q.Owner}
	}
	if len(d.Name) > 0 && len(d.Kind) > 0 && len(d.Session) > 0 {
		f.Name, f.Kind, f.Session = d.Name[0], d.Kind[0], d.Session[0]
		return f, nil
	}
	docs, err := get[fileDoc](ctx, s, []ref{s.fileRef(&f)})
	if err != nil {
		return f, wrap("read the metadata of files", err)
	}
	if !docs[0].found() {
		return f, wrap("read "+f.Label(), store.ErrGone)
	}
	f.Name, f.Kind, f.Session = docs[0].Source.Name, docs[0].Source.Kind, docs[0].Source.Session
	return f, nil
}

// PutFiles implements [store.FileWriter]. Data files go first, so that no reader sees
// a round before the files that came with it.
func (s *Store) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	writes := make([]*write, len(uploads))
	byFormat := map[store.Format][]*write{}
	for i := range uploads {
		u := &uploads[i]
		writes[i] = &write{action: create, ref: s.fileRef(&u.File), doc: encodeFile(&u.File), body: u.Packed}
		byFormat[u.Format] = append(byFormat[u.Format], writes[i])
	}
	for _, format := range []store.Format{store.SessionData, store.SessionFlow} {
		if err := s.bulkWhatFits(ctx, byFormat[format]); err != nil {
			return nil, wrap("store files in "+s.name(layoutOf(format).index), err)
		}
	}
	stored := make([]store.Stored, len(uploads))
	var repeats []repeat
	for i, w := range writes {
		stored[i] = store.Stored{File: uploads[i].File, Repeat: w.conflicted(), TooLarge: w.oversize}
		stored[i].Arrived = stored[i].Arrived.Truncate(time.Microsecond).UTC()
		if w.conflicted() {
			repeats = append(repeats, repeat{&uploads[i], w, &stored[i]})
		}
	}
	if err := s.settleRepeats(ctx, repeats); err != nil {
		return nil, err
	}
	return stored, nil
}

// LastArrivals implements [store.FileWriter].
func (s *Store) LastArrivals(ctx context.Context, files []store.File) (map[store.Slot]time.Time, error) {
	last := map[store.Slot]time.Time{}
	for _, format := range []store.Format{store.SessionData, store.SessionFlow} {
		l, numbers := layoutOf(format), map[store.Slot][]int64{}
		for i := range files {
			if owner := files[i].Slot(); owner.Format == format {
				owner.Number = 0
				numbers[owner] = append(numbers[owner], files[i].Number)
			}
		}
		for where := range anyOf(slices.Collect(maps.Keys(numbers)), func(owner store.Slot) filter {
			return filter{}.is("service", owner.Service).is(l.owner, owner.Owner).and(object{"terms": object{l.number: numbers[owner]}})
		}) {
			q := search{index: l.index, where: where, sort: []any{"arrived_us", "service", l.owner, l.number, "digest", "instance"}, fetch: object{"stored_fields": "_none_"}}
			for h, err := range hits[struct{}](ctx, s, q) {
				slot, arrived := store.Slot{Format: format}, int64(0)
				if err == nil {
					err = decodeTuple(h.Sort, &arrived, &slot.Service, &slot.Owner, &slot.Number, new(string), new(string))
				}
				if err != nil {
					return nil, err
				}
				last[slot] = fromMicros(arrived)
			}
		}
	}
	return last, nil
}
