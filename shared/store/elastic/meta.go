package elastic

import (
	"context"

	"parley/shared/store"
)

// The meta index holds the two formats, the secret rules, and a document for each store.Gap.
const (
	formatID   = "format"
	migratedID = "migrated"
)

// metaDoc is any document of the meta index but the rules. That of a gap has a format unless its part was lost.
type metaDoc struct {
	Format int `json:"format_version,omitempty"`
}

// meta is what the meta index says of the schema.
type meta struct {
	store.Status
	// oldest is the oldest format whose builds can serve the store, or 0 if none is recorded.
	oldest int
	// migrated is the format of the last migration, and migratedAt the revision of its document.
	migrated   int
	migratedAt revision
}

func (m *meta) stamped() bool { return m.oldest > 0 }

func (s *Store) metaRef(id string) ref {
	return ref{Index: s.name(metaIndex), ID: id}
}

func (s *Store) gapRef(i index) ref {
	return s.metaRef("lost-" + string(i))
}

// gapWrite gives the gap a new version, so that a filling that began earlier does not close it.
func (s *Store) gapWrite(g store.Gap) *write {
	doc := metaDoc{s.format}
	if g.Lost {
		doc = metaDoc{}
	}
	return &write{action: replace, ref: s.gapRef(g.Part), doc: encode(doc)}
}

func (s *Store) metaRefs() []ref {
	gaps := refsOf(s.schema, func(d definition) ref { return s.gapRef(d.index) })
	return append([]ref{s.metaRef(formatID), s.metaRef(migratedID)}, gaps...)
}

// metaOf takes the documents of metaRefs.
func (s *Store) metaOf(docs []fetched[metaDoc]) meta {
	m := meta{oldest: docs[0].Source.Format, migrated: max(docs[0].Source.Format, docs[1].Source.Format)}
	if docs[1].found() {
		m.migratedAt = docs[1].revision
	}
	m.Newer, m.Older = m.migrated > s.format, 0 < m.migrated && m.migrated < s.format
	for n, doc := range docs[2:] {
		if doc.found() {
			m.Gaps = append(m.Gaps, store.Gap{Part: s.schema[n].index, Lost: doc.Source.Format == 0, Version: doc.version()})
		}
	}
	return m
}

func (s *Store) readMeta(ctx context.Context) (meta, error) {
	docs, err := get[metaDoc](ctx, s, s.metaRefs())
	if err != nil {
		return meta{}, wrap("read "+s.name(metaIndex), err)
	}
	return s.metaOf(docs), nil
}

// Status implements [store.Checker].
func (s *Store) Status(ctx context.Context) (store.Status, error) {
	m, err := s.readMeta(ctx)
	return m.Status, err
}

// stamp records this build's formats. The condition keeps it from lowering a rival's.
func (s *Store) stamp(ctx context.Context, m meta) (err error) {
	for m.migrated < s.format {
		w := &write{action: replace, ref: s.metaRef(migratedID), at: m.migratedAt, doc: encode(metaDoc{s.format}), raced: true}
		if m.migratedAt == (revision{}) {
			w.action = create
		}
		if err := s.bulk(ctx, []*write{w}); err != nil {
			return err
		}
		if !w.conflicted() {
			store.ReportUpgrade(s.cfg.Observer, m.migrated, s.format)
		}
		if m, err = s.readMeta(ctx); err != nil {
			return err
		}
	}
	if m.stamped() {
		return nil
	}
	return s.bulk(ctx, []*write{{action: create, ref: s.metaRef(formatID), doc: encode(metaDoc{store.OldestCompatible})}})
}
