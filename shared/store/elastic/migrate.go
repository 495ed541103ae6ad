package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// startPatience is how long Migrate waits for the shards of a new store.
const startPatience = 30 * time.Second

// pushesNeed lists the indices that every push writes to.
var pushesNeed = []index{filesIndex, roundsIndex, headsIndex, sessionsIndex, backlogIndex}

// Migrate implements [store.Migrator]. It creates the indices that are missing, checks
// the settings of all, and only then writes the format version.
func (s *Store) Migrate(ctx context.Context, remake ...store.Part) (err error) {
	if s.cfg.ReadOnly {
		return wrap("create the schema", errReadOnly)
	}
	s.migrating.Lock()
	defer s.migrating.Unlock()
	return store.Observe(ctx, s.cfg.Observer, "migrate", "schema", func() error {
		_ = retry(ctx, startPatience, func() error {
			err = s.migrate(ctx, remake)
			if starting := refused(err).status == http.StatusServiceUnavailable || errors.Is(err, errPartial); starting && !s.established.Load() {
				return err
			}
			return nil
		})
		return err
	})
}

func (s *Store) migrate(ctx context.Context, remake []index) error {
	v, err := s.survey(ctx)
	if err != nil {
		return wrap("read the format version", err)
	}
	for _, i := range v.shared {
		if mended, err := s.unshareAlias(ctx, i); mended && err == nil {
			delete(v.failing, i)
		}
	}
	if err := cmp.Or(v.failure(viewsNeed...), v.failure(pushesNeed...), v.Unfilled(remake...)); err != nil {
		return err
	}
	created, err := s.supply(ctx, v, remake)
	if err = cmp.Or(s.tune(ctx, v, created), err); err != nil {
		return err
	}
	if err := s.tryWriting(ctx); err != nil {
		return err
	}
	if err := s.noteOutdated(ctx, v); err != nil {
		return err
	}
	if err := s.stamp(ctx, v.meta); err != nil {
		return wrap("write the format version", err)
	}
	s.established.Store(true)
	return nil
}

// supply makes the missing indices, and returns those that this process made. While
// a vital one is lost it makes none, since each would be in the way of a restore.
func (s *Store) supply(ctx context.Context, v *survey, remake []index) (created []index, err error) {
	if !v.established {
		return s.createAll(ctx, v.missing)
	}
	// Pushes go on without the others, and Inspect reports those. A reindex needs all.
	needed := func(i index) bool { return i == metaIndex || slices.Contains(pushesNeed, i) || len(remake) > 0 }
	var lost []index
	for _, i := range v.missing {
		switch why := s.absence(ctx, v, i); {
		case errors.Is(why, store.ErrLost) && (!i.Vital() || slices.Contains(remake, i)):
			lost = append(lost, i)
		case needed(i):
			return nil, why
		}
	}
	// Meta must be there first, to hold the gaps. Derived tables stay last: a template can
	// refuse a table of entries, and its effect on an index made just before shows how.
	if n := slices.Index(lost, metaIndex); n > 0 {
		lost = slices.Concat(lost[n:], lost[:n])
	}
	for _, i := range lost {
		made, err := s.createWithGap(ctx, store.Gap{Part: i, Lost: !s.isNew(v, i)})
		created = append(created, made...)
		if err != nil && needed(i) {
			return created, err
		}
	}
	return created, nil
}

// createWithGap records the gap before the empty index can pass for whole.
func (s *Store) createWithGap(ctx context.Context, g store.Gap) (created []index, err error) {
	record := []*write{s.gapWrite(g)}
	if g.Part == metaIndex {
		created, err = s.createAll(ctx, []index{g.Part})
		return created, cmp.Or(err, s.bulk(ctx, record))
	}
	if err := s.bulk(ctx, record); err != nil {
		return nil, err
	}
	return s.createAll(ctx, []index{g.Part})
}

func (s *Store) createAll(ctx context.Context, missing []index) (created []index, err error) {
	if len(missing) == 0 {
		return nil, nil
	}
	alone := s.dataNodes(ctx) == 1
	var survivors []*described
	if s.established.Load() {
		survivors, _ = s.describe(ctx, s.aliases()...)
	}
	failures := make([]error, len(missing))
	var creating sync.WaitGroup
	for n, i := range missing {
		creating.Go(func() { failures[n] = s.create(ctx, s.backing(i), s.creation(i, alone, true, survivors)) })
	}
	creating.Wait()
	for n, i := range missing {
		failure := failures[n]
		if refused(failure).status == http.StatusBadRequest && !taken(failure) {
			// A template may be at odds with this index. Its effect on the others shows how.
			others, _ := s.describe(ctx, s.aliases()...)
			failure = s.create(ctx, s.backing(i), s.creation(i, alone, true, survivors).apart(others))
		}
		switch {
		case failure == nil:
			created = append(created, i)
		case !taken(failure):
			if refused(failure).status == http.StatusBadRequest {
				failure = fmt.Errorf("%w (if an index template is the cause, keep it off %s-*)", failure, s.cfg.Prefix)
			}
			err = cmp.Or(err, wrap("create the index "+s.name(i), failure))
		default:
			if v, failure := s.survey(ctx); failure == nil && slices.Contains(v.missing, i) {
				err = cmp.Or(err, s.unaliased(i, s.backing(i)))
			}
		}
	}
	return created, err
}

// taken reports whether an index could not be created because it, or its successor, is there.
func taken(err error) bool {
	r := refused(err)
	return r.Type == "resource_already_exists_exception" || strings.Contains(r.Reason, "more than one write index")
}

// creation is the request that creates an index.
type creation struct {
	Aliases  object `json:"aliases,omitempty"`
	Settings object `json:"settings"`
	Mappings object `json:"mappings"`
}

// creation copies shards and replicas from the other indices, since the process that
// makes one later may not have the settings that those were made with.
func (s *Store) creation(i index, alone, aliased bool, survivors []*described) *creation {
	d := s.definitionOf(i)
	// Stating the interval keeps an idle shard from putting off its refreshes.
	c := &creation{Settings: object{shardsKey: d.shards(s.cfg.Shards), "index.refresh_interval": "1s"}, Mappings: d.mappings()}
	for _, r := range rules {
		if r.universal {
			c.Settings[r.key] = r.want
		}
	}
	if len(survivors) > 0 {
		if x := survivors[0]; x.index.Vital() {
			c.Settings[shardsKey] = d.shards(max(s.cfg.Shards, x.number(shardsKey)))
		}
		if n := survivors[0].number(replicasKey); n > 1 {
			c.Settings[replicasKey] = n
		}
	}
	if aliased {
		// An alias has at most one write index, so rivals cannot give it two.
		c.Aliases = object{s.name(i): object{"is_write_index": true}}
	}
	if s.cfg.Replicas != nil {
		maps.Copy(c.Settings, replicas(*s.cfg.Replicas))
	} else if alone {
		c.Mappings["_meta"] = provisional(true)
	}
	return c
}

var zoneCount = regexp.MustCompile(`multiple of total awareness attributes \[(\d+)`)

func (s *Store) create(ctx context.Context, name string, c *creation) error {
	send := func() error { return s.exchange(ctx, esapi.IndicesCreateRequest{Index: name, Body: jsonBody(c)}) }
	err := retry(ctx, writePatience, send)
	// OpenSearch can be told to insist on a copy in each zone.
	if zones := zoneCount.FindStringSubmatch(refused(err).Reason); zones != nil && s.cfg.Replicas == nil {
		n, _ := strconv.Atoi(zones[1])
		maps.Copy(c.Settings, replicas(n-1))
		return retry(ctx, writePatience, send)
	}
	return err
}

// tryWriting shows whether a push would be let in, by writes whose condition cannot hold.
func (s *Store) tryWriting(ctx context.Context) error {
	writes := make([]*write, len(pushesNeed))
	for n, i := range pushesNeed {
		writes[n] = &write{action: replace, ref: ref{s.name(i), formatID, formatID}, at: revision{math.MaxInt64, 1}, doc: []byte("{}"), raced: true}
	}
	if err := s.sendUntilAnswered(ctx, writes); err != nil {
		return fmt.Errorf("try a write: %w", err)
	}
	return s.refresh(ctx, s.name(metaIndex))
}
