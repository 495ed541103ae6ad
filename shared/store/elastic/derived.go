package elastic

import (
	"context"
	"iter"
	"slices"

	"parley/shared/store"
)

// sessionFields is the key that every task and every derived row starts with.
type sessionFields struct {
	senderFields
	Session string `json:"session"`
}

func sessionFieldsOf(key store.SessionKey) sessionFields {
	return sessionFields{senderFields(key.Sender), key.Session}
}

func (d *sessionFields) key() store.SessionKey {
	return store.SessionKey{Sender: store.Sender(d.senderFields), Session: d.Session}
}

func inSession(key store.SessionKey) filter {
	return filter{}.is("service", key.Service).is("instance", key.Instance).is("session", key.Session)
}

func inScope(in store.Scope) filter {
	return filter{}.in("service", in.Services).in("instance", in.Instances).in("session", in.Sessions)
}

// DeleteDerived implements [store.TableWriter].
func (s *Store) DeleteDerived(ctx context.Context, keys ...store.SessionKey) error {
	return s.removeDerived(ctx, slices.Collect(anyOf(keys, inSession)), nil)
}

func (s *Store) removeDerived(ctx context.Context, owned []filter, marks map[ref]store.Version) error {
	for _, d := range s.schema {
		if d.rowOrder == nil || d.kept {
			continue
		}
		if err := s.removeAll(ctx, search{index: d.index, sort: d.rowOrder}, owned, marks); err != nil {
			return wrap("delete the rows of sessions from "+s.name(d.index), err)
		}
	}
	return nil
}

// Owners implements [store.Rebuilder].
func (s *Store) Owners(ctx context.Context, in ...store.Part) iter.Seq2[store.Owner, error] {
	name := "session"
	if in[0] == roundsIndex || in[0] == headsIndex {
		name = "conversation"
	}
	type group struct {
		Key   map[string]string `json:"key"`
		Bytes metric            `json:"bytes"`
	}
	byOwner := grouping{indices: in, by: []string{"service", "instance", name}, size: largePage, metrics: object{"bytes": metricOf("sum", "bytes")}}
	return convert(groups[group](ctx, s, byOwner), func(g group) store.Owner {
		return store.Owner{Sender: store.Sender{Service: g.Key["service"], Instance: g.Key["instance"]}, Name: g.Key[name], Bytes: int64(g.Bytes.Value)}
	})
}
