package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// survey is the state of the schema, as far as the read privilege shows it.
type survey struct {
	meta
	// established means that the schema was complete before the survey began, so
	// that a missing index is lost and not just yet to be made.
	established bool
	// shared lists the aliases that name several indices.
	missing, outdated, shared []index
	failing                   map[index]error
}

// survey reads the meta index, and in the same request asks every other for a document.
// They show by their answers whether they exist, and under which name.
func (s *Store) survey(ctx context.Context) (*survey, error) {
	v := &survey{established: s.established.Load(), failing: map[index]error{}}
	probes := refsOf(s.schema, func(d definition) ref {
		if d.routed {
			return ref{s.name(d.index), formatID, formatID}
		}
		return ref{Index: s.name(d.index), ID: formatID}
	})
	if err := s.confirmMaster(ctx); err != nil {
		return nil, err
	}
	docs, err := getOnce[metaDoc](ctx, s.do, append(probes, s.metaRefs()...))
	if err != nil {
		return nil, err
	}
	for n, d := range s.schema {
		switch failure := docs[n].err(); {
		case errors.Is(failure, store.ErrNoSchema):
			v.missing = append(v.missing, d.index)
		case strings.Contains(refused(failure).Reason, "more than one index"):
			v.shared = append(v.shared, d.index)
			v.failing[d.index] = fmt.Errorf("%w: the alias %s names several indices, as after a rollover; point it at the oldest alone, "+
				"and have senders push again what came since", store.ErrUnsafe, s.name(d.index))
		case failure != nil:
			v.failing[d.index] = wrap("read "+s.name(d.index), failure)
		case versionOf(docs[n].Index) < d.version:
			v.outdated = append(v.outdated, d.index)
		}
	}
	docs = docs[len(probes):]
	for i := range docs {
		if failure := docs[i].err(); failure != nil && !errors.Is(failure, store.ErrNoSchema) {
			v.failing[metaIndex] = cmp.Or(v.failing[metaIndex], wrap("read "+s.name(metaIndex), failure))
		}
	}
	v.meta = s.metaOf(docs)
	if err := store.CheckFormat(v.oldest, s.format); err != nil {
		return nil, err
	}
	if v.established {
		return v, nil
	}
	if used, err := s.hasBeenUsed(ctx, v); err != nil || !used {
		return v, err
	}
	s.established.Store(true)
	if len(v.missing) > 0 {
		return s.survey(ctx)
	}
	return v, nil
}

// hasBeenUsed tells a store that has lost its version too from one that is being made.
func (s *Store) hasBeenUsed(ctx context.Context, v *survey) (bool, error) {
	for _, d := range s.schema {
		if !v.stamped() && len(v.missing) > 0 && !slices.Contains(v.missing, d.index) && v.failing[d.index] == nil {
			if empty, err := s.isEmpty(ctx, s.name(d.index)); err != nil || !empty {
				return err == nil, err
			}
		}
	}
	return v.stamped(), nil
}

// isEmpty overlooks the documents of meta that ingest writes again.
func (s *Store) isEmpty(ctx context.Context, name string) (bool, error) {
	var answer results[struct{}]
	query := object{"bool": object{"must_not": object{"ids": object{"values": []string{formatID, migratedID, rulesID}}}}}
	req := s.searchRequest("", object{"size": 0, "track_total_hits": 1, "query": query})
	req.Index = []string{name}
	if err := s.read(ctx, req, &answer); err != nil {
		return false, err
	}
	return answer.Hits.Total.Value == 0, answer.check()
}

// viewsNeed lists the indices without which no conversation can be read.
var viewsNeed = []index{filesIndex, roundsIndex, headsIndex, sessionsIndex, metaIndex}

// isNew reports whether the index is one that an upgrade has yet to add.
func (s *Store) isNew(v *survey, i index) bool {
	return v.stamped() && s.definitionOf(i).version > v.migrated
}

// failure is the first error of any of the indices.
func (v *survey) failure(of ...index) (err error) {
	for _, i := range of {
		err = cmp.Or(err, v.failing[i])
	}
	return err
}

// absence says why an alias is missing.
func (s *Store) absence(ctx context.Context, v *survey, i index) error {
	// This is the one listing of indices that the read privilege allows.
	var answer struct{ Indices []string }
	req := esapi.FieldCapsRequest{Index: []string{s.anyVersion(i) + "*"}, Fields: []string{"_index"}}
	switch err := s.do(ctx, req, &answer); {
	case err != nil:
		return wrap("look for the index behind "+s.name(i), err)
	case len(answer.Indices) > 0:
		// A rival may have made both since the survey.
		if again, err := s.survey(ctx); err != nil || slices.Contains(again.missing, i) {
			return cmp.Or(err, s.unaliased(i, answer.Indices[0]))
		}
	case v.established:
		return i.Gone("the index " + s.name(i))
	}
	return fmt.Errorf("there is no index %s: %w", s.name(i), store.ErrNoSchema)
}

func (s *Store) unaliased(i index, name string) error {
	return fmt.Errorf("%w: the index %s exists without its alias %s; add the alias", store.ErrUnsafe, name, s.name(i))
}

// Check implements [store.Checker]. It does not retry, as a probe asks about this moment.
func (s *Store) Check(ctx context.Context) error {
	return store.Observe(ctx, s.cfg.Observer, "check", "schema", func() error { return s.check(ctx) })
}

func (s *Store) check(ctx context.Context) error {
	v, err := s.survey(ctx)
	if err != nil {
		return wrap("read the format version", err)
	}
	err = v.failure(viewsNeed...)
	for _, i := range v.missing {
		if err == nil && slices.Contains(viewsNeed, i) {
			err = s.absence(ctx, v, i)
		}
	}
	if err == nil && !v.stamped() {
		err = fmt.Errorf("there is no format version in %s: %w", s.name(metaIndex), store.ErrNoSchema)
	}
	err = cmp.Or(err, v.Unfilled())
	if err == nil || errors.Is(err, store.ErrLost) {
		s.lost.Store(err != nil)
	}
	return err
}
