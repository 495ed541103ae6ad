// Package access is the only holder of the store in the query service. A Gate turns a
// caller into a Reader, and every read goes through one. Whatever a Reader returns:
//
//   - is within the caller's grant, and is not being removed;
//   - has passed the caller's hide policy and has its secrets masked, if it comes from a file's bytes;
//   - was read within the memory limit;
//   - is in the audit log, if it is a conversation's content or is derived from that.
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/query/internal/cache"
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

// Reader is the store as one caller may see it. It is safe for concurrent use.
type Reader struct {
	gate  *Gate
	grant *auth.Grant
	hide  withhold.Names
	// rules are those in force when the request came. mask is the same, or nil once they are revealed.
	rules, mask *secrets.Rules
}

// Reader returns the reader of a caller, from whom the names in hide are withheld.
func (g *Gate) Reader(grant *auth.Grant, hide withhold.Names) *Reader {
	r := &Reader{gate: g, grant: grant, hide: hide}
	if g.settings.Secrets != nil {
		r.rules = g.settings.Secrets()
		r.mask = r.rules
	}
	return r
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

// audit logs who read what. The details are pairs of a key and a value.
func (r *Reader) audit(purpose, service, instance string, details ...any) {
	if r.mask != r.rules {
		details = append(details, "revealed", true)
	}
	r.gate.log.Info().Str("token", r.grant.Name).Str("read", purpose).
		Str("service", service).Str("instance", instance).Fields(details).Msg("read")
}
