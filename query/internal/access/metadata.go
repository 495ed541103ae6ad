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
	return filter("read heads", granted(ctx, r, q, r.gate.store.Heads),
		masking(r, r.seesHead, func(h *store.Head) []*string { return []*string{&h.Summary.Title} }))
}

// HeadKeys is [store.Summarizer.HeadKeys] for the heads that Heads would yield.
func (r *Reader) HeadKeys(ctx context.Context, q store.HeadQuery) iter.Seq2[store.HeadKey, error] {
	return filter("read heads", granted(ctx, r, q, r.gate.store.HeadKeys), func(key *store.HeadKey) bool { return r.grant.Allows(key.Sender) })
}

// granted runs a query on the readable heads that may be in the grant.
func granted[T any](ctx context.Context, r *Reader, q store.HeadQuery, read func(context.Context, store.HeadQuery) iter.Seq2[T, error]) iter.Seq2[T, error] {
	if !r.CanMatch(q.Service, q.Instance, q.Prefix) {
		return nothing
	}
	if len(q.Conversations) > 0 {
		q.Conversations = slices.DeleteFunc(slices.Clone(q.Conversations), func(id string) bool { return !storable(id) })
		if len(q.Conversations) == 0 {
			return nothing
		}
	}
	q.Readable = true
	return func(yield func(T, error) bool) {
		if found, err := r.narrowToGrant(ctx, &q); err != nil {
			yield(*new(T), err)
		} else if found {
			read(ctx, q)(yield)
		}
	}
}

// narrowToGrant names the grant's senders in a query, so that the store skips the
// heads of others. It reports whether any head can match.
func (r *Reader) narrowToGrant(ctx context.Context, q *store.HeadQuery) (bool, error) {
	in, globbed := r.namedScope(store.Sender{Service: q.Service, Instance: q.Instance})
	if globbed && len(q.Conversations)+len(q.Sessions) == 0 {
		counts, err := r.headCounts(ctx, in)
		if len(counts) == 0 {
			return false, err
		}
		services, instances := make([]string, len(counts)), make([]string, len(counts))
		for i, c := range counts {
			services[i], instances[i] = c.Service, c.Instance
		}
		in = store.Scope{Services: terms(services), Instances: terms(instances)}
	}
	if q.Service == "" {
		q.Services = in.Services
	}
	if q.Instance == "" {
		q.Instances = in.Instances
	}
	return true, nil
}

func (r *Reader) headCounts(ctx context.Context, in store.Scope) ([]store.HeadCount, error) {
	return store.Collect(filter("count conversations", r.gate.store.HeadCounts(ctx, in), func(c *store.HeadCount) bool { return r.grant.Allows(c.Sender) }))
}

// namedScope holds the senders asked for, as far as the names in the grant narrow them.
// Globbed is true if its globs narrow them further.
func (r *Reader) namedScope(asked store.Sender) (in store.Scope, globbed bool) {
	narrow := func(name string, allowed func() ([]string, bool)) []string {
		if name != "" {
			return []string{name}
		}
		names, byGlob := allowed()
		globbed = globbed || byGlob
		return terms(names)
	}
	in = store.Scope{Services: narrow(asked.Service, r.grant.Services), Instances: narrow(asked.Instance, r.grant.Instances)}
	return in, globbed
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
	for i := range rows {
		r.maskAll(&rows[i].Summary.Title)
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

// Holdings sums up the heads and sessions of some senders.
type Holdings struct {
	Heads     []store.HeadCount
	Sessions  []store.SessionCount
	Roundless []store.RoundlessSession
}

// Holdings returns those of the selected senders. An empty name stands for any.
func (r *Reader) Holdings(ctx context.Context, of store.Sender) (h Holdings, err error) {
	if !r.CanMatch(of.Service, of.Instance) {
		return h, nil
	}
	in, _ := r.namedScope(of)
	h.Heads, err = r.headCounts(ctx, in)
	if err != nil {
		return h, err
	}
	h.Sessions, err = store.Collect(filter("count sessions", r.gate.store.SessionCounts(ctx, in), func(c *store.SessionCount) bool { return r.grant.Allows(c.Sender) }))
	if err != nil {
		return h, err
	}
	roundless, err := r.gate.store.Roundless(ctx, in)
	if err != nil {
		return h, fmt.Errorf("list sessions without a round: %w", err)
	}
	h.Roundless = slices.DeleteFunc(roundless, func(s store.RoundlessSession) bool { return !r.grant.Allows(s.Sender) })
	return h, nil
}

// listFiles returns every copy of the matching files whose sender is in the grant.
func (r *Reader) listFiles(ctx context.Context, q store.FileQuery) ([]store.File, error) {
	action := "list the files of session " + q.Owner
	if q.Format == store.SessionFlow {
		action = "list the rounds of conversation " + q.Owner
	}
	return store.Collect(filter(action, r.gate.store.Files(ctx, q), masking(r,
		func(f *store.File) bool { return r.grant.Allows(f.Sender) },
		func(f *store.File) []*string { return []*string{&f.Name, &f.Summary.Title} })))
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
	return filter("read rejections", r.gate.store.Rejections(ctx, service), masking(r,
		func(j *store.Rejection) bool { return r.grant.Allows(j.Sender) },
		func(j *store.Rejection) []*string { return []*string{&j.File, &j.Digest, &j.Detail} }))
}
