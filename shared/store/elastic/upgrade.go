package elastic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// migration is a change of layout. It makes the indices that it picks anew, under names
// that end in its number, and the indexer fills them. It never picks a vital one.
type migration struct {
	number   int
	rebuilds func(*definition) bool
}

var migrations = []migration{
	// Entries are routed by session, on half the shards, so that a file's rows make one
	// segment. The backlog hides its tasks from the indexers of format 1.
	{2, func(d *definition) bool { return d.holdsEntries || d.index == backlogIndex }},
}

// awaitRequests gives the requests that are under way the time to finish.
func awaitRequests(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(2 * time.Second):
		return nil
	}
}

var versionSuffix = regexp.MustCompile(`-v(\d+)(-[0-9a-f]{8})?$`)

// versionOf reads an index's version from its name.
func versionOf(name string) int {
	match := versionSuffix.FindStringSubmatch(name)
	if match == nil {
		return 1
	}
	version, _ := strconv.Atoi(match[1])
	return version
}

func (x *described) outdated() bool {
	return versionOf(x.name) < x.version
}

// noteOutdated records a gap for each index of an earlier version. It goes on serving
// until the indexer has queued the work of filling its successor.
func (s *Store) noteOutdated(ctx context.Context, v *survey) error {
	var writes []*write
	for _, i := range v.outdated {
		if !slices.ContainsFunc(v.Gaps, func(g store.Gap) bool { return g.Part == i }) {
			writes = append(writes, s.gapWrite(store.Gap{Part: i}))
		}
	}
	return wrap("record the indices to upgrade", s.bulk(ctx, writes))
}

// unshareAlias mends an alias that names two versions, as it does when pods of two
// releases have made a lost index again at the same moment. It reports whether it did.
func (s *Store) unshareAlias(ctx context.Context, i index) (bool, error) {
	all, err := s.describe(ctx, s.name(i))
	if err != nil || !slices.ContainsFunc(all, (*described).outdated) {
		return false, err
	}
	if err := s.bulk(ctx, []*write{s.gapWrite(store.Gap{Part: i})}); err != nil {
		return false, err
	}
	return true, s.renew(ctx, i)
}

// Renew implements [store.Migrator].
func (s *Store) Renew(ctx context.Context, parts ...store.Part) error {
	s.migrating.Lock()
	defer s.migrating.Unlock()
	for _, i := range parts {
		if err := s.renew(ctx, i); err != nil {
			return wrap("upgrade the index "+s.name(i), err)
		}
	}
	return nil
}

// renew moves the alias in one step, so no pod ever finds it missing. Rivals choose
// the same names, and the second move changes nothing.
func (s *Store) renew(ctx context.Context, i index) error {
	all, err := s.describe(ctx, s.aliases()...)
	if err != nil {
		return err
	}
	var moves []object
	var old, fresh *described
	for _, x := range all {
		switch {
		case x.index != i:
		case x.outdated():
			old = x
			moves = append(moves, object{"remove": object{"index": x.name, "alias": s.name(i)}})
		default:
			fresh = x
		}
	}
	if old == nil {
		return nil
	}
	if fresh == nil {
		if fresh, err = s.createSuccessor(ctx, old, all); err != nil {
			return err
		}
	}
	// A reader that has just found the backlog empty is about to read the table.
	if i != backlogIndex {
		if err := awaitRequests(ctx); err != nil {
			return err
		}
	}
	if err := s.moveAlias(ctx, fresh, moves...); err != nil {
		// A rival that was first has taken the alias off the old index, or dropped that.
		if now, _ := s.describe(ctx, s.name(i)); len(now) != 1 || now[0].outdated() {
			return err
		}
		return nil
	}
	s.cfg.Observer.Changed(fmt.Sprintf("moved the alias %s from %s to %s", s.name(i), old.name, fresh.name))
	return nil
}

// createSuccessor makes an index that is fit to take over from old, without the alias.
func (s *Store) createSuccessor(ctx context.Context, old *described, others []*described) (*described, error) {
	if err := s.recentFailure(); err != nil {
		return nil, err
	}
	c := s.creation(old.index, s.dataNodes(ctx) == 1, false, others)
	fresh, err := s.createSound(ctx, s.backing(old.index), c)
	switch {
	case fresh != nil && fresh.fault() != "":
		fresh, err = s.createApart(ctx, old, c, append(others, fresh))
	case refused(err).status == http.StatusBadRequest:
		// A template may be at odds with this index. Its effect on the others shows how.
		fresh, err = s.createApart(ctx, old, c, others)
	}
	if err != nil {
		return nil, err
	}
	s.setReplicas(ctx, []*described{fresh}, []index{fresh.index})
	return fresh, s.putSettings(ctx, fresh.mends(), fresh.name)
}

// moveAlias gives an index its alias, and does the other actions in the same step.
func (s *Store) moveAlias(ctx context.Context, to *described, actions ...object) error {
	actions = append(actions, object{"add": object{"index": to.name, "alias": s.name(to.index), "is_write_index": true}})
	return s.exchange(ctx, esapi.IndicesUpdateAliasesRequest{Body: jsonBody(object{"actions": actions})})
}

// CloseGaps implements [store.Migrator].
func (s *Store) CloseGaps(ctx context.Context, gaps []store.Gap) error {
	if err := s.dropReplaced(ctx, gaps); err != nil {
		return wrap("drop the replaced indices", err)
	}
	_, err := deleteVersioned(ctx, s, gaps, func(g *store.Gap) (ref, store.Version) { return s.gapRef(g.Part), g.Version })
	return wrap("close gaps", err)
}

func (s *Store) dropReplaced(ctx context.Context, gaps []store.Gap) error {
	var patterns, names []string
	for _, g := range gaps {
		if s.definitionOf(g.Part).version > 1 {
			patterns = append(patterns, s.anyVersion(g.Part)+"*")
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	all, err := s.describe(ctx, patterns...)
	for _, x := range all {
		ours := versionSuffix.ReplaceAllString(x.name, "") == s.name(x.index)
		if _, serving := x.Aliases[s.name(x.index)]; ours && x.outdated() && !serving {
			names = append(names, x.name)
		}
	}
	if len(names) == 0 {
		return err
	}
	if err := awaitRequests(ctx); err != nil {
		return err
	}
	for _, name := range names {
		switch err := s.exchange(ctx, esapi.IndicesDeleteRequest{Index: []string{name}}); {
		case err == nil:
			s.cfg.Observer.Changed("dropped " + name)
		case !errors.Is(err, store.ErrNoSchema): // A rival may have been first.
			return err
		}
	}
	return nil
}
