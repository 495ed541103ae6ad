package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// replacePause spares the cluster an index that is created and deleted at every try.
const replacePause = 10 * time.Second

// describe returns those of the indices or aliases that exist, in the order of the schema.
func (s *Store) describe(ctx context.Context, names ...string) (all []*described, err error) {
	var answer map[string]*described
	err = retry(ctx, readPatience, func() error {
		return s.do(ctx, esapi.IndicesGetRequest{Index: names, FlatSettings: new(true), IgnoreUnavailable: new(true)}, &answer)
	})
	if err != nil {
		return nil, wrap("read the settings of the indices", err)
	}
	for _, d := range s.schema {
		for name, x := range answer {
			if _, aliased := x.Aliases[s.name(d.index)]; aliased || strings.HasPrefix(name, s.anyVersion(d.index)) {
				x.definition, x.name = d, name
				all = append(all, x)
			}
		}
	}
	return all, nil
}

func (s *Store) putSettings(ctx context.Context, settings object, names ...string) error {
	if len(names) == 0 || len(settings) == 0 {
		return nil
	}
	err := s.exchange(ctx, esapi.IndicesPutSettingsRequest{Index: names, Body: jsonBody(settings)})
	if err == nil {
		s.cfg.Observer.Changed(fmt.Sprintf("set %s on %s", encode(settings), strings.Join(names, ", ")))
	}
	return err
}

// tune reads the indices back, and mends them. One that cannot be mended is ErrUnsafe.
func (s *Store) tune(ctx context.Context, v *survey, created []index) error {
	all, err := s.describe(ctx, s.aliases()...)
	if refused(err).status == http.StatusForbidden {
		return nil // Inspect reports it.
	} else if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(x *described) bool { return v.failing[x.index] != nil })
	s.setReplicas(ctx, all, created)
	for _, x := range all {
		if err := s.addFields(ctx, x); err != nil {
			return err
		}
		// An index of another version has another mapping, and is for its own build to check.
		if fault := x.fault(); fault != "" && versionOf(x.name) == x.version {
			fresh, err := s.replaceEmpty(ctx, x, all)
			if err != nil {
				return fmt.Errorf("%w: the index %s has %s, and %w", store.ErrUnsafe, x.name, fault, err)
			}
			s.cfg.Observer.Changed(fmt.Sprintf("replaced the empty index %s, which had %s, with %s", x.name, fault, fresh.name))
			x = fresh
			s.setReplicas(ctx, []*described{x}, []index{x.index})
		}
		if err := s.putSettings(ctx, x.mends(), x.name); err != nil {
			return fmt.Errorf("%w: the index %s needs %s: %w", store.ErrUnsafe, x.name, encode(x.mends()), err)
		}
	}
	return nil
}

// addFields maps the added fields that an index lacks. Earlier builds ignore them.
func (s *Store) addFields(ctx context.Context, x *described) error {
	ours, lacking := x.properties(), map[string]object{}
	for field := range strings.FieldsSeq(x.added) {
		if x.Mappings.Properties != nil && x.Mappings.Properties[field] == nil {
			lacking[field] = ours[field]
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	if err := s.exchange(ctx, esapi.IndicesPutMappingRequest{Index: []string{x.name}, Body: jsonBody(object{"properties": lacking})}); err != nil {
		return wrap("add fields to the index "+x.name, err)
	}
	maps.Copy(x.Mappings.Properties, lacking)
	s.cfg.Observer.Changed(fmt.Sprintf("added the fields %s to %s", x.added, x.name))
	return nil
}

// replaceEmpty puts a sound index in the place of one that holds nothing.
func (s *Store) replaceEmpty(ctx context.Context, old *described, others []*described) (*described, error) {
	if err := cmp.Or(s.confirmEmpty(ctx, old), s.recentFailure()); err != nil {
		return nil, err
	}
	fresh, err := s.createApart(ctx, old, s.creation(old.index, s.dataNodes(ctx) == 1, false, nil), others)
	if err != nil {
		return nil, err
	}
	// A pod of an earlier release may be writing to it.
	err = s.exchange(ctx, esapi.IndicesAddBlockRequest{Index: []string{old.name}, Block: "write"})
	if err == nil {
		err = s.confirmEmpty(ctx, old)
	}
	if err != nil {
		return nil, err
	}
	return fresh, wrap("cannot be replaced", s.moveAlias(ctx, fresh, object{"remove_index": object{"index": old.name}}))
}

func (s *Store) confirmEmpty(ctx context.Context, x *described) error {
	if err := s.refresh(ctx, x.name); err != nil {
		return err
	}
	switch empty, err := s.isEmpty(ctx, x.name); {
	case err != nil, empty:
		return err
	case x.index.Vital(), x.kept:
		return errors.New("holds documents; unless that can be undone, export what can be read, and push it to a new --index-prefix")
	}
	return errors.New("holds documents; delete the index, and ingest fills a new one")
}

// createApart makes a successor for old that overrules what templates have done to the others.
//
// It is named after the old one's UUID. So rivals agree on the name, and one that has
// stalled cannot delete an index that has taken pushes since.
func (s *Store) createApart(ctx context.Context, old *described, c *creation, others []*described) (*described, error) {
	name := s.backing(old.index) + "-" + hashID(old.setting("index.uuid"))[:8]
	made, err := s.createSound(ctx, name, c.apart(others))
	if err != nil {
		s.unreplaced.at, s.unreplaced.err = time.Now(), err
	}
	return made, err
}

// recentFailure is that of a createApart within replacePause.
func (s *Store) recentFailure() error {
	if time.Since(s.unreplaced.at) < replacePause {
		return s.unreplaced.err
	}
	return nil
}

// createSound deletes the index again if a template has spoilt it, and then returns its description with an error.
func (s *Store) createSound(ctx context.Context, name string, c *creation) (*described, error) {
	if err := s.create(ctx, name, c); err != nil && !taken(err) {
		return nil, wrap("no index can be made in its place", err)
	}
	made, err := s.describe(ctx, name)
	if len(made) == 0 {
		return nil, cmp.Or(err, errors.New("its successor is gone"))
	}
	fault := made[0].fault()
	if fault == "" {
		// If a rival has made it, its shards may still be starting.
		return made[0], retry(ctx, startPatience, func() error {
			_, err := s.isEmpty(ctx, name)
			return err
		})
	}
	return made[0], cmp.Or(s.exchange(ctx, esapi.IndicesDeleteRequest{Index: []string{name}}),
		fmt.Errorf("an index template gives every new one %s; keep the template off %s-*", fault, s.cfg.Prefix))
}
