package elastic

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"parley/shared/store"
)

type expiryDoc struct {
	Service   string       `json:"service"`
	Format    store.Format `json:"format"`
	Owner     string       `json:"owner"`
	Through   int64        `json:"through"`
	Expired   string       `json:"expired,omitempty"`
	ExpiredUS int64        `json:"expired_us"`
}

func (d *expiryDoc) expiry() store.Expiry {
	return store.Expiry{ExpiryKey: store.ExpiryKey{Service: d.Service, Format: d.Format, Owner: d.Owner}, Through: d.Through, At: fromMicros(d.ExpiredUS)}
}

func (s *Store) expiryRef(key store.ExpiryKey) ref {
	return ref{Index: s.name(expiriesIndex), ID: hashID(key.Service, string(key.Format), key.Owner)}
}

// GetExpiries implements [store.ExpiryReader].
func (s *Store) GetExpiries(ctx context.Context, keys []store.ExpiryKey) ([]store.Expiry, error) {
	docs, err := get[expiryDoc](ctx, s, refsOf(keys, s.expiryRef))
	if err != nil && !errors.Is(err, store.ErrNoSchema) {
		return nil, wrap("read expiries", err)
	}
	expiries := make([]store.Expiry, len(keys))
	for i, key := range keys {
		expiries[i].ExpiryKey = key
		if err == nil && docs[i].found() {
			expiries[i] = docs[i].Source.expiry()
		}
	}
	return expiries, nil
}

// Expiries implements [store.ExpiryReader].
func (s *Store) Expiries(ctx context.Context) iter.Seq2[store.Expiry, error] {
	all := search{index: expiriesIndex, sort: []any{"service", "format", "owner"}}
	return store.NoneIfAbsent(convert(hits[expiryDoc](ctx, s, all), func(h *hit[expiryDoc]) store.Expiry { return h.Source.expiry() }))
}

var errExpiryRaced = fmt.Errorf("%w: other writers kept changing the same documents", store.ErrOverloaded)

// PutExpiries implements [store.ExpiryWriter].
func (s *Store) PutExpiries(ctx context.Context, expiries []store.Expiry) error {
	highest := map[store.ExpiryKey]store.Expiry{}
	for _, e := range expiries {
		if e.Through > 0 && e.Exceeds(highest[e.ExpiryKey]) {
			highest[e.ExpiryKey] = e
		}
	}
	keys := slices.Collect(maps.Keys(highest))
	return wrap("record what retention removes", retry(ctx, writePatience, func() error {
		docs, err := get[expiryDoc](ctx, s, refsOf(keys, s.expiryRef))
		if err != nil {
			return err
		}
		var writes []*write
		for i, key := range keys {
			e := highest[key]
			if !e.Exceeds(docs[i].Source.expiry()) {
				continue
			}
			doc := expiryDoc{e.Service, e.Format, e.Owner, e.Through, dateOf(e.At), e.At.UnixMicro()}
			w := &write{action: create, ref: s.expiryRef(key), doc: encode(doc)}
			if docs[i].found() {
				w.action, w.at, w.raced = replace, docs[i].revision, true
			}
			writes = append(writes, w)
		}
		if err := s.bulk(ctx, writes); err != nil || !slices.ContainsFunc(writes, (*write).conflicted) {
			return err
		}
		return errExpiryRaced
	}))
}
