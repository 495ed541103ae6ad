package access

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"parley/shared/store"
)

// filter yields the rows that keep accepts, and names the action in an error.
func filter[T any](action string, rows iter.Seq2[T, error], keep func(*T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		// keep takes a pointer, so a row declared in the loop would be allocated each time.
		var row T
		var err error
		for row, err = range rows {
			if err != nil {
				yield(row, fmt.Errorf("%s: %w", action, err))
				return
			}
			if keep(&row) && !yield(row, nil) {
				return
			}
		}
	}
}

func nothing[T any](func(T, error) bool) {}

func (r *Reader) seesHead(h *store.Head) bool {
	return h.Readable() && r.grant.Allows(h.Sender)
}

// Heads yields the matching heads, in the order of [store.CompareHeads].
func (r *Reader) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	if !r.CanMatch(q.Service, q.Instance, q.Prefix) {
		return nothing
	}
	if len(q.Conversations) > 0 {
		q.Conversations = slices.DeleteFunc(slices.Clone(q.Conversations), func(id string) bool { return !storable(id) })
		if len(q.Conversations) == 0 {
			return nothing
		}
	}
	return filter("read heads", r.gate.store.Heads(ctx, q), r.seesHead)
}

// RoundsIn sums up the rounds that each head has in the span, if it has any. The
// heads come from Heads.
func (r *Reader) RoundsIn(ctx context.Context, heads []*store.Head, span store.Span) ([]store.ListRow, error) {
	var keys []store.HeadKey
	for _, h := range heads {
		if r.seesHead(h) {
			keys = append(keys, h.HeadKey)
		}
	}
	rows, err := r.gate.store.RoundsIn(ctx, keys, span)
	if err != nil {
		return nil, fmt.Errorf("read rounds: %w", err)
	}
	return rows, nil
}

// Sessions yields the matching sessions, by service, instance and id.
func (r *Reader) Sessions(ctx context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	if !r.CanMatch(q.Service, q.Instance) {
		return nothing
	}
	return filter("read sessions", r.gate.store.Sessions(ctx, q), func(s *store.Session) bool {
		return s.Removal.Intact() && r.grant.Allows(s.Sender)
	})
}

// CountFiles counts the data files of a session that Sessions gave, every copy included.
func (r *Reader) CountFiles(ctx context.Context, s *store.Session) (int, error) {
	q := store.FileQuery{Service: s.Service, Instance: s.Instance, Format: store.SessionData, Owner: s.Session, From: 1}
	files, err := r.listFiles(ctx, q)
	return len(files), err
}

// listFiles returns every copy of the matching files whose sender is in the grant.
func (r *Reader) listFiles(ctx context.Context, q store.FileQuery) ([]store.File, error) {
	action := "list the files of session " + q.Owner
	if q.Format == store.SessionFlow {
		action = "list the rounds of conversation " + q.Owner
	}
	return store.Collect(filter(action, r.gate.store.Files(ctx, q), func(f *store.File) bool { return r.grant.Allows(f.Sender) }))
}

// Senders yields the senders of a service, or of all if it is empty, by service and instance.
func (r *Reader) Senders(ctx context.Context, service string) iter.Seq2[store.SenderActivity, error] {
	if !r.CanMatch(service) {
		return nothing
	}
	return filter("list senders", r.gate.store.Senders(ctx, service), func(a *store.SenderActivity) bool { return r.grant.Allows(a.Sender) })
}

// InstancesWithRounds returns the service's instances that have a round in the span, sorted.
func (r *Reader) InstancesWithRounds(ctx context.Context, service string, span store.Span) ([]string, error) {
	if !r.CanMatch(service) {
		return nil, nil
	}
	instances, err := r.gate.store.InstancesWithRounds(ctx, service, span)
	if err != nil {
		return nil, fmt.Errorf("list instances: %w", err)
	}
	return slices.DeleteFunc(instances, func(instance string) bool {
		return !r.grant.Allows(store.Sender{Service: service, Instance: instance})
	}), nil
}

// Totals counts the files of each sender of a service, or of all if it is empty.
func (r *Reader) Totals(ctx context.Context, service string) iter.Seq2[store.SenderTotals, error] {
	if !r.CanMatch(service) {
		return nothing
	}
	return filter("count files", r.gate.store.Totals(ctx, service), func(t *store.SenderTotals) bool { return r.grant.Allows(t.Sender) })
}

// Rejections yields those of a service, or of all if it is empty, newest first.
func (r *Reader) Rejections(ctx context.Context, service string) iter.Seq2[store.Rejection, error] {
	if !r.CanMatch(service) {
		return nothing
	}
	return filter("read rejections", r.gate.store.Rejections(ctx, service), func(j *store.Rejection) bool { return r.grant.Allows(j.Sender) })
}
