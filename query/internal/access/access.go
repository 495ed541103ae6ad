// Package access is the only holder of the store in the query service. A Gate turns a
// caller into a Reader, and every read goes through one. Whatever a Reader returns:
//
//   - is within the caller's grant, and is not being removed;
//   - has passed the caller's hide policy and has its secrets masked, if it comes from a file's bytes;
//   - was read within the memory limit;
//   - is recorded for the audit log, by the Reader itself or through [Reader.Disclose].
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/query/internal/cache"
	"parley/query/internal/people"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/secrets"
	"parley/shared/store"
)

// Settings bounds the reads.
type Settings struct {
	// Window bounds a page of bodies.
	Window store.Window
	// RebuildBytes is the budget for rebuilding one provider body.
	RebuildBytes   int64
	CacheBytes     int64
	AdmissionBytes int64
	// MaxViewBytes bounds the memory that one conversation may take.
	MaxViewBytes int64
	// ColdAfter is not zero when the operator moves conversations to the cold stage.
	ColdAfter time.Duration
	// Secrets gives the rules that are in force. If it is nil, nothing is masked.
	Secrets func() *secrets.Rules
	// People gives the people file as it is now. If it is nil, nobody is known.
	People func() *people.Directory
	// PeopleRejected, if not nil, reports whether the file's last edit is not in force.
	PeopleRejected func() bool
}

// Gate holds the store, and the memory that all readers share.
type Gate struct {
	store    store.Reader
	settings Settings
	log      zerolog.Logger
	memory   *MemoryLimiter
	// streams is the memory of exports and of large reads of files. They last as long as
	// their clients like, so no other read waits for it.
	streams *lane
	// cache holds stored bodies by digest, which only this package may see. Each policy
	// has a partition of it.
	cache   *cache.Cache
	corrupt prometheus.Counter
}

// NewGate returns a gate to the store, and registers its metrics and the cache's.
func NewGate(s store.Reader, settings Settings, log zerolog.Logger, registry prometheus.Registerer) *Gate {
	if settings.People == nil {
		settings.People = func() *people.Directory { return new(people.Directory) }
	}
	quarter := settings.AdmissionBytes / 4
	return &Gate{
		store:    s,
		settings: settings,
		log:      log,
		memory:   limiterOf(quarter, 2*quarter),
		streams:  newLane(quarter),
		cache:    cache.New(settings.CacheBytes, registry),
		corrupt: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "parley_query_corrupt_files_total", Help: "Times that a read left out a file that is corrupt in the store.",
		}),
	}
}

// Reader is the store as the caller of one request may see it. It is safe for concurrent use.
type Reader struct {
	gate   *Gate
	caller *auth.Caller
	// grant is what the caller reaches with the permission need.
	need  auth.Permission
	grant *auth.Grant
	hide  withhold.Names
	// people and rules are those in force when the request came. mask is rules, or nil once they are revealed.
	people      *people.Directory
	rules, mask *secrets.Rules
	trail       *trail
	// spellings has the name under which the request shows each project, by its people.Key.
	spellings *sync.Map
}

// Reader returns the reader for a request that needs a permission. The names in hide are
// withheld from it.
func (g *Gate) Reader(caller *auth.Caller, need auth.Permission, hide withhold.Names) *Reader {
	r := &Reader{gate: g, caller: caller, need: need, hide: hide, people: g.settings.People(), trail: &trail{}, spellings: new(sync.Map)}
	if g.settings.Secrets != nil {
		r.rules = g.settings.Secrets()
		r.mask = r.rules
	}
	r.grant = r.grantFor(need)
	return r
}

// CheckPerson refuses a person who has left, whatever the provider and the rules say.
func (g *Gate) CheckPerson(id *auth.Identity) error {
	if p := g.settings.People().Named(id.Name); p != nil && p.Left {
		return fmt.Errorf("%w: the people file says that %s has left", auth.ErrForbidden, id.Name)
	}
	return nil
}

// HoldsSecret reports whether the rules in force find a secret in the text.
func (g *Gate) HoldsSecret(text string) bool {
	return g.settings.Secrets != nil && g.settings.Secrets().Find([]byte(text)) != nil
}

// policy is equal for two readers only if every read gives them the same answer.
func (r *Reader) policy() string {
	return fmt.Sprintf("%q %q %s", r.grant.Scope(), r.hide, r.mask.ID())
}

// Cache returns the partition that this reader shares with those of the same policy.
func (r *Reader) Cache() *cache.Cache {
	return r.gate.cache.Partition(r.policy())
}

// Tag returns the entity tag of one version of an answer under this reader's policy.
// It is the same in every process.
func (r *Reader) Tag(version string) string {
	sum := sha256.Sum256([]byte(r.policy() + version))
	return hex.EncodeToString(sum[:16])
}

// Check returns nil when the store can be read.
func (r *Reader) Check(ctx context.Context) error {
	return r.gate.store.Check(ctx)
}

// CanMatch reports whether the reader could find anything in the service under the
// other names. An empty name stands for any.
func (r *Reader) CanMatch(service string, names ...string) bool {
	return (service == "" || r.grant.AllowsService(service)) && storable(service) && storable(names...)
}

// storable reports whether anything could be stored under these names. Other names
// match nothing, and a store might refuse to look for them.
func storable(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return len(name) > store.MaxKeyBytes || !utf8.ValidString(name)
	})
}
