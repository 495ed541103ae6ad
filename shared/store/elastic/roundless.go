package elastic

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"parley/shared/store"
)

// keyGroup is a bucket of a grouping by conversation or by session.
type keyGroup struct {
	Key struct {
		senderFields
		Conversation string `json:"conversation"`
		Session      string `json:"session"`
		// Named is one of a head's sessions.
		Named         string `json:"sessions"`
		LastArrivalUS int64  `json:"last_arrival_us"`
	} `json:"key"`
	Count int64 `json:"doc_count"`
}

func (g *keyGroup) session() store.SessionKey {
	return store.SessionKey{Sender: store.Sender(g.Key.senderFields), Session: cmp.Or(g.Key.Session, g.Key.Named)}
}

// Roundless implements [store.Summarizer].
func (s *Store) Roundless(ctx context.Context, in store.Scope) ([]store.RoundlessSession, error) {
	unnamed, err := s.unnamedSessions(ctx, in)
	if err != nil {
		return nil, err
	}
	var roundless []store.RoundlessSession
	for some := range slices.Chunk(unnamed, store.MaxTerms) {
		ids := make([]string, len(some))
		for i := range some {
			ids[i] = some[i].Session
		}
		files := map[store.SessionKey]int64{}
		for g, err := range s.bySession(ctx, filesIndex, inScope(in).in("session", ids).between("seq", 1, math.MaxInt64), "session") {
			if err != nil {
				return nil, err
			}
			files[g.session()] = g.Count
		}
		for _, session := range some {
			if session.DataFiles = files[session.SessionKey]; session.DataFiles > 0 {
				roundless = append(roundless, session)
			}
		}
	}
	return roundless, nil
}

// unnamedSessions returns the intact sessions that no readable head of their sender names.
// A cluster cannot join two indices, so it walks the keys of both, which come in the same order.
func (s *Store) unnamedSessions(ctx context.Context, in store.Scope) (unnamed []store.RoundlessSession, err error) {
	nextNamed, stop := iter.Pull2(s.bySession(ctx, headsIndex, inScope(in).readable(), "sessions"))
	defer stop()
	var named keyGroup
	more := true
	for g, err := range s.bySession(ctx, sessionsIndex, inScope(in).intact(), "session", "last_arrival_us") {
		key := g.session()
		for err == nil && more && compareSessions(named.session(), key) < 0 {
			named, err, more = nextNamed()
		}
		if err != nil {
			return nil, err
		}
		if named.session() != key {
			unnamed = append(unnamed, store.RoundlessSession{SessionKey: key, LastArrival: fromMicros(g.Key.LastArrivalUS)})
		}
	}
	return unnamed, nil
}

func (s *Store) bySession(ctx context.Context, in index, where filter, fields ...string) iter.Seq2[keyGroup, error] {
	return groups[keyGroup](ctx, s, grouping{indices: []index{in}, where: where, by: append([]string{"service", "instance"}, fields...), size: keyPage})
}

func compareSessions(a, b store.SessionKey) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Session, b.Session))
}
