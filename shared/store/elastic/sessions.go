package elastic

import (
	"context"
	"iter"

	"parley/shared/store"
)

type sessionDoc struct {
	senderFields
	Session string `json:"session"`
	arrivalFields
	SDKVersion string        `json:"sdk_version,omitempty"`
	Removal    store.Removal `json:"removal,omitempty"`
	claimedFields
	signature
}

func (d *sessionDoc) session(r revision) store.Session {
	return store.Session{
		SessionKey:   store.SessionKey{Sender: store.Sender(d.senderFields), Session: d.Session},
		FirstArrival: fromMicros(d.FirstArrivalUS), LastArrival: fromMicros(d.LastArrivalUS),
		SDKVersion: d.SDKVersion, Removal: d.Removal, Claimed: d.claimed(), Version: r.version(),
	}
}

func (s *Store) sessionRef(key store.SessionKey) ref {
	return ref{Index: s.name(sessionsIndex), ID: hashID(key.Service, key.Instance, key.Session)}
}

// Sessions implements [store.HeadReader].
func (s *Store) Sessions(ctx context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	return convert(hits[sessionDoc](ctx, s, search{
		index: sessionsIndex,
		where: filter{}.equal("service", q.Service).equal("instance", q.Instance).in("session", q.Sessions),
		sort:  []any{"service", "instance", "session"},
		fetch: object{"seq_no_primary_term": true},
	}), func(h *hit[sessionDoc]) store.Session { return h.Source.session(h.revision) })
}

// GetSessions implements [store.HeadReader].
func (s *Store) GetSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	docs, err := get[sessionDoc](ctx, s, refsOf(keys, s.sessionRef))
	if err != nil {
		return nil, wrap("read sessions", err)
	}
	sessions := make([]store.Session, len(keys))
	for i := range docs {
		sessions[i].SessionKey = keys[i]
		if docs[i].found() {
			sessions[i] = docs[i].Source.session(docs[i].revision)
		}
	}
	return sessions, nil
}

// ConfirmSessions implements [store.Rebuilder]. Any copy may answer a get, but only
// the primary an update.
func (s *Store) ConfirmSessions(ctx context.Context, keys []store.SessionKey) ([]store.Session, error) {
	writes := make([]*write, len(keys))
	for i, key := range keys {
		writes[i] = &write{action: touch, ref: s.sessionRef(key), doc: []byte(`{"doc":{},"_source":true}`)}
	}
	if err := s.bulk(ctx, writes); err != nil {
		return nil, wrap("confirm sessions", err)
	}
	sessions := make([]store.Session, len(keys))
	for i, w := range writes {
		sessions[i].SessionKey = keys[i]
		if w.result.Error == nil {
			var d sessionDoc
			if err := decode(w.result.Get.Source, &d); err != nil {
				return nil, wrap("confirm sessions", err)
			}
			sessions[i] = d.session(w.result.revision)
		}
	}
	return sessions, nil
}

// PutSessions implements [store.HeadWriter].
func (s *Store) PutSessions(ctx context.Context, sessions []store.Session) ([]store.Version, error) {
	versions, err := putVersioned(ctx, s, sessions, func(d *store.Session, sig signature) swap {
		return swap{s.sessionRef(d.SessionKey), d.Version, &sessionDoc{
			senderFields: senderFields(d.Sender), Session: d.Session,
			arrivalFields: arrivals(d.FirstArrival, d.LastArrival),
			SDKVersion:    d.SDKVersion, Removal: d.Removal, claimedFields: claimedAt(d.Claimed), signature: sig,
		}}
	})
	return versions, wrap("write sessions", err)
}

// DeleteSessions implements [store.Remover].
func (s *Store) DeleteSessions(ctx context.Context, sessions ...store.Session) error {
	_, err := deleteVersioned(ctx, s, sessions, func(d *store.Session) (ref, store.Version) {
		return s.sessionRef(d.SessionKey), d.Version
	})
	return wrap("delete sessions", err)
}
