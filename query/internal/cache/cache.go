// Package cache saves the query service from repeating work. It remembers results, and
// shares work that is still under way.
package cache

import (
	"container/list"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// entryOverhead is what an entry costs besides its value: the key, the list
// element and the map slot.
const entryOverhead = 256

// Cache keeps the most recently used values within a number of bytes. Values must not
// change once they are put.
type Cache struct {
	*pool
	partition string
}

// pool is the memory that the partitions of a cache share.
type pool struct {
	capacity int64
	lookups  *prometheus.CounterVec
	reserved sync.Map

	mu sync.Mutex
	// used is the size of all entries, and pinned the size of those that are pinned.
	used, pinned int64
	entries      map[fullKey]*entry
	// idle holds the entries that may be evicted, the most recently used first.
	idle    list.List
	flights map[fullKey]*flight
}

type fullKey struct{ partition, key string }

type entry struct {
	key   fullKey
	value any
	size  int64
	// place is in idle, or nil while the entry is pinned.
	place *list.Element
	pins  int
}

// New returns a cache of the given size, and registers its metrics. One of size 0 keeps nothing.
func New(capacity int64, registry prometheus.Registerer) *Cache {
	c := &Cache{pool: &pool{capacity: capacity, entries: map[fullKey]*entry{}, flights: map[fullKey]*flight{}}}
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "parley_cache_bytes",
		Help: "Size of what the cache holds.",
	}, func() float64 { return float64(c.Used()) })
	c.lookups = with.NewCounterVec(prometheus.CounterOpts{
		Name: "parley_cache_lookups_total",
		Help: "Look-ups in the cache, by what was sought and whether it was there.",
	}, []string{"kind", "result"})
	return c
}

// Partition returns a part of the cache that shares its memory and has keys of its own.
// Neither c nor a partition of another name sees them.
func (c *Cache) Partition(name string) *Cache {
	return &Cache{c.pool, c.partition + "/" + name}
}

// Get returns the value under key, if it is kept and is a V. It is for a brief use.
func Get[V any](c *Cache, key string) (V, bool) {
	value, unpin, ok := Pin[V](c, key)
	if ok {
		unpin()
	}
	return value, ok
}

// Pin is Get for a use that may last, such as sending to a slow reader. Evicting the
// value meanwhile would free nothing, so it stays and counts until the caller calls
// unpin, once.
func Pin[V any](c *Cache, key string) (value V, unpin func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[fullKey{c.partition, key}]
	if e != nil {
		value, ok = e.value.(V)
	}
	if !ok {
		return value, nil, false
	}
	e.pins++
	if e.pins == 1 {
		c.idle.Remove(e.place)
		e.place = nil
		c.pinned += e.size
	}
	return value, func() { c.unpin(e) }, true
}

func (p *pool) unpin(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.pins--
	if e.pins > 0 {
		return
	}
	p.pinned -= e.size
	if p.entries[e.key] == e {
		e.place = p.idle.PushFront(e)
	} else {
		p.used -= e.size
	}
}

// Put keeps a value of the given size, unless the key has one already or the pinned
// values leave no room for it.
func (c *Cache) Put(key string, value any, size int64) {
	e := &entry{key: fullKey{c.partition, key}, value: value, size: size + entryOverhead}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[e.key] != nil || c.pinned+e.size > c.capacity {
		return
	}
	for c.used+e.size > c.capacity {
		c.remove(c.idle.Back().Value.(*entry))
	}
	e.place = c.idle.PushFront(e)
	c.entries[e.key] = e
	c.used += e.size
}

// Reserve succeeds for one caller of a key at a time, until that caller calls release.
// When several callers produce the same value, only that one need collect it for Put.
func (c *Cache) Reserve(key string) (release func(), ok bool) {
	full := fullKey{c.partition, key}
	if _, taken := c.reserved.LoadOrStore(full, nil); taken {
		return nil, false
	}
	return func() { c.reserved.Delete(full) }, true
}

// Forget drops the value under key, if there is one.
func (c *Cache) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[fullKey{c.partition, key}]; e != nil {
		c.remove(e)
	}
}

func (p *pool) remove(e *entry) {
	delete(p.entries, e.key)
	if e.place != nil {
		p.idle.Remove(e.place)
		p.used -= e.size
	}
}

// CountLookup adds one look-up of a kind of value to the metric.
func (c *Cache) CountLookup(kind string, hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	c.lookups.WithLabelValues(kind, result).Inc()
}

// Capacity is the size that the cache was given.
func (c *Cache) Capacity() int64 {
	return c.capacity
}

// Used is the size of what all its partitions hold.
func (c *Cache) Used() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}
