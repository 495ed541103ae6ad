package elastic

import (
	"context"
	"iter"

	"parley/shared/store"
)

type rejectionDoc struct {
	// ID repeats _id, on which Elasticsearch does not sort.
	ID string `json:"rejection_id"`
	senderFields
	File         string `json:"file"`
	Session      string `json:"session,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	Digest       string `json:"digest,omitempty"`
	Bytes        int64  `json:"bytes"`
	Reason       string `json:"reason"`
	Detail       string `json:"detail"`
	arrivedFields
}

// Rejections implements [store.RejectionReader].
func (s *Store) Rejections(ctx context.Context, service string) iter.Seq2[store.Rejection, error] {
	newest := search{index: rejectionsIndex, where: filter{}.equal("service", service), sort: []any{descending("arrived_us"), "rejection_id"}}
	return convert(hits[rejectionDoc](ctx, s, newest), func(h *hit[rejectionDoc]) store.Rejection {
		d := &h.Source
		return store.Rejection{
			Sender: store.Sender(d.senderFields), File: d.File, Session: d.Session, Conversation: d.Conversation,
			Digest: d.Digest, Bytes: d.Bytes, Reason: d.Reason, Detail: d.Detail, Arrived: fromMicros(d.ArrivedUS),
		}
	})
}

// PutRejections implements [store.RejectionWriter].
func (s *Store) PutRejections(ctx context.Context, rejections []store.Rejection) error {
	if len(rejections) == 0 {
		return nil
	}
	writes := make([]*write, len(rejections))
	for i, r := range rejections {
		id := hashID(r.Service, r.Instance, r.File, r.Digest, r.Reason)
		writes[i] = &write{action: replace, ref: ref{Index: s.name(rejectionsIndex), ID: id}, doc: encode(&rejectionDoc{
			ID: id, senderFields: senderFields(r.Sender), File: r.File, Session: r.Session, Conversation: r.Conversation,
			Digest: r.Digest, Bytes: r.Bytes, Reason: r.Reason, Detail: r.Detail, arrivedFields: arrivedAt(r.Arrived),
		})}
	}
	if err := s.bulk(ctx, writes); err != nil {
		return wrap("store rejections", err)
	}
	for _, quota := range store.QuotasOf(rejections) {
		if err := s.trimRejections(ctx, quota, min(len(rejections), pageHits)); err != nil {
			return wrap("drop old rejections", err)
		}
	}
	return nil
}

// trimRejections removes the oldest. One search both counts and lists them, so
// rivals that see the same state remove the same ones.
func (s *Store) trimRejections(ctx context.Context, quota store.Quota, expect int) error {
	where := filter{}.is("reason", quota.Reason)
	if quota.Reason == "" {
		where = filter{}.not(filter{}.in("reason", store.RefusalReasons).query())
	}
	oldest := object{"query": where.query(), "sort": []any{"arrived_us", descending("rejection_id")}, "_source": false, "track_total_hits": true}
	for ; ; expect = pageHits {
		answer, _, err := searchPage[hit[struct{}]](ctx, s, rejectionsIndex, "", expect, oldest)
		if err != nil {
			return err
		}
		excess := answer.Hits.Total.Value - quota.Most
		var writes []*write
		for _, h := range answer.Hits.Hits[:min(max(excess, 0), len(answer.Hits.Hits))] {
			writes = append(writes, &write{action: remove, ref: ref{Index: s.name(rejectionsIndex), ID: h.ID}})
		}
		if err := s.bulk(ctx, writes); err != nil || excess <= len(writes) {
			return err
		}
	}
}
