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

// The meta index holds the format's version, and a document for each store.Loss.
const formatID = "format"

type formatDoc struct {
	Version int64 `json:"format_version"`
}

func (s *Store) lossRef(i index) ref {
	return ref{Index: s.name(metaIndex), ID: "lost-" + string(i)}
}

// survey is the state of the schema, as far as the read privilege shows it.
type survey struct {
	stamped bool
	// established means that the schema was complete before the survey began, so
	// that a missing index is lost and not just yet to be made.
	established bool
	missing     []index
	failing     map[index]error
	losses      []store.Loss
}

// survey asks every index for the format document in one request. The meta index
// has it, and the others show by their answer whether they exist.
func (s *Store) survey(ctx context.Context) (*survey, error) {
	v := &survey{established: s.established.Load(), failing: map[index]error{}}
	definitions := schema()
	var refs []ref
	for _, d := range definitions {
		refs = append(refs, ref{s.name(d.index), formatID, ""}, s.lossRef(d.index))
		if d.routed {
			refs[len(refs)-2].Routing = formatID
		}
	}
	if err := s.confirmMaster(ctx); err != nil {
		return nil, err
	}
	docs, err := getOnce[formatDoc](ctx, s.do, refs)
	if err != nil {
		return nil, err
	}
	for n, d := range definitions {
		doc, loss := &docs[2*n], &docs[2*n+1]
		switch failure := doc.err(); {
		case errors.Is(failure, store.ErrNoSchema):
			v.missing = append(v.missing, d.index)
		case strings.Contains(refused(failure).Reason, "more than one index"):
			v.failing[d.index] = fmt.Errorf("%w: the alias %s names several indices, as after a rollover; point it at the oldest alone, "+
				"and have senders push again what came since", store.ErrUnsafe, s.name(d.index))
		case failure != nil:
			v.failing[d.index] = wrap("read "+s.name(d.index), failure)
		case doc.Source.Version > store.FormatVersion:
			return nil, fmt.Errorf("%w: it is version %d, and this build reads up to %d", store.ErrNewerFormat, doc.Source.Version, store.FormatVersion)
		case doc.found():
			v.stamped = true
		}
		if loss.found() {
			v.losses = append(v.losses, store.Loss{Part: d.index, Version: loss.version()})
		} else if failure := loss.err(); failure != nil && !errors.Is(failure, store.ErrNoSchema) {
			v.failing[metaIndex] = wrap("read "+s.name(metaIndex), failure)
		}
	}
	if v.established {
		return v, nil
	}
	if used, err := s.hasBeenUsed(ctx, v); err != nil || !used {
		return v, err
	}
	if s.established.Store(true); len(v.missing) > 0 {
		return s.survey(ctx)
	}
	return v, nil
}

// hasBeenUsed tells a store that has lost its version too from one that is being made.
func (s *Store) hasBeenUsed(ctx context.Context, v *survey) (bool, error) {
	for _, d := range schema() {
		if !v.stamped && len(v.missing) > 0 && !slices.Contains(v.missing, d.index) && v.failing[d.index] == nil {
			if empty, err := s.isEmpty(ctx, s.name(d.index)); err != nil || !empty {
				return err == nil, err
			}
		}
	}
	return v.stamped, nil
}

// isEmpty overlooks the format document, which Migrate writes again.
func (s *Store) isEmpty(ctx context.Context, name string) (bool, error) {
	var answer results[struct{}]
	query := object{"bool": object{"must_not": object{"ids": object{"values": []string{formatID}}}}}
	req := s.searchRequest("", object{"size": 0, "track_total_hits": 1, "query": query})
	req.Index = []string{name}
	if err := s.read(ctx, req, &answer); err != nil {
		return false, err
	}
	return answer.Hits.Total.Value == 0, answer.check()
}

// viewsNeed lists the indices without which no conversation can be read.
var viewsNeed = []index{filesIndex, roundsIndex, headsIndex, sessionsIndex, metaIndex}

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
	req := esapi.FieldCapsRequest{Index: []string{s.backing(i) + "*"}, Fields: []string{"_index"}}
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

// Check implements [store.Reader]. It does not retry, as a probe asks about this moment.
func (s *Store) Check(ctx context.Context) error {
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
	if err == nil && !v.stamped {
		err = fmt.Errorf("there is no format version in %s: %w", s.name(metaIndex), store.ErrNoSchema)
	}
	if err = cmp.Or(err, store.Unfilled(v.losses)); err == nil || errors.Is(err, store.ErrLost) {
		s.lost.Store(err != nil)
	}
	return err
}

// Losses implements [store.Reader].
func (s *Store) Losses(ctx context.Context) (losses []store.Loss, err error) {
	definitions := schema()
	docs, err := get[struct{}](ctx, s, refsOf(definitions, func(d definition) ref { return s.lossRef(d.index) }))
	for n := range docs {
		if docs[n].found() {
			losses = append(losses, store.Loss{Part: definitions[n].index, Version: docs[n].version()})
		}
	}
	return losses, wrap("look for losses", err)
}

// ClearLosses implements [store.Writer].
func (s *Store) ClearLosses(ctx context.Context, losses []store.Loss) error {
	_, err := deleteVersioned(ctx, s, losses, func(l *store.Loss) (ref, store.Version) { return s.lossRef(l.Part), l.Version })
	return wrap("clear losses", err)
}
