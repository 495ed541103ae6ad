package elastic

import (
	"context"
	"iter"
	"strconv"
	"time"

	"parley/shared/store"
)

type taskDoc struct {
	sessionFields
	Seq      int64  `json:"seq"`
	Bytes    int64  `json:"bytes"`
	Queued   string `json:"queued,omitempty"`
	QueuedUS int64  `json:"queued_us"`
	Due      string `json:"due,omitempty"`
	DueUS    int64  `json:"due_us"`
	Attempts int64  `json:"attempts"`
	Strikes  int64  `json:"strikes,omitempty"`
	SetAside string `json:"set_aside,omitempty"`
	signature
}

func taskOf(h *hit[taskDoc]) store.Task {
	d := &h.Source
	return store.Task{
		SeqKey: store.SeqKey{SessionKey: d.key(), Seq: d.Seq}, Bytes: d.Bytes, Queued: fromMicros(d.QueuedUS), Due: fromMicros(d.DueUS),
		Attempts: d.Attempts, Strikes: d.Strikes, SetAside: d.SetAside, Version: h.version(),
	}
}

func taskDocOf(t *store.Task, sig signature) *taskDoc {
	return &taskDoc{
		sessionFieldsOf(t.SessionKey), t.Seq, t.Bytes,
		dateOf(t.Queued), t.Queued.UnixMicro(), dateOf(t.Due), t.Due.UnixMicro(), t.Attempts, t.Strikes, t.SetAside, sig,
	}
}

func (s *Store) taskRef(key store.SeqKey) ref {
	return ref{Index: s.name(backlogIndex), ID: hashID(key.Service, key.Instance, key.Session, strconv.FormatInt(key.Seq, 10))}
}

// PutTasks implements [store.BacklogWriter].
func (s *Store) PutTasks(ctx context.Context, tasks []store.Task) ([]store.Version, error) {
	writes := make([]*write, len(tasks))
	for i := range tasks {
		writes[i] = &write{action: replace, ref: s.taskRef(tasks[i].SeqKey), doc: encode(taskDocOf(&tasks[i], signature{}))}
	}
	if err := s.bulk(ctx, writes); err != nil {
		return nil, wrap("write the backlog", err)
	}
	versions := make([]store.Version, len(writes))
	for i, w := range writes {
		versions[i] = w.result.version()
	}
	return versions, nil
}

// DueTasks implements [store.BacklogWriter].
func (s *Store) DueTasks(ctx context.Context, now time.Time, limit int) ([]store.Task, error) {
	later := object{"range": object{"due": object{"gt": now.UnixMilli(), "format": "epoch_millis"}}}
	answer, _, err := searchPage[hit[taskDoc]](ctx, s, backlogIndex, "", limit, object{
		"query": filter{}.not(later).query(), "sort": []string{"queued_us", "session", "seq"}, "seq_no_primary_term": true,
	})
	if err != nil {
		return nil, err
	}
	page := answer.Hits.Hits
	tasks := make([]store.Task, len(page))
	for i := range page {
		tasks[i] = taskOf(&page[i])
	}
	return tasks, nil
}

// SwapTasks implements [store.BacklogWriter].
func (s *Store) SwapTasks(ctx context.Context, tasks []store.Task) ([]store.Version, error) {
	versions, err := putVersioned(ctx, s, tasks, func(t *store.Task, sig signature) swap {
		return swap{s.taskRef(t.SeqKey), t.Version, taskDocOf(t, sig)}
	})
	return versions, wrap("update the backlog", err)
}

// DeleteTasks implements [store.BacklogWriter].
func (s *Store) DeleteTasks(ctx context.Context, tasks []store.Task) error {
	_, err := deleteVersioned(ctx, s, tasks, func(t *store.Task) (ref, store.Version) {
		return s.taskRef(t.SeqKey), t.Version
	})
	return wrap("clear the backlog", err)
}

var isSetAside = object{"exists": object{"field": "set_aside"}}

// Backlogs implements [store.BacklogReader].
func (s *Store) Backlogs(ctx context.Context, in store.Scope) iter.Seq2[store.Backlog, error] {
	type count struct {
		N int64 `json:"doc_count"`
	}
	type group struct {
		Key      senderFields `json:"key"`
		All      int64        `json:"doc_count"`
		Sessions count        `json:"sessions"`
		SetAside count        `json:"set_aside"`
	}
	wholeSessions := filter{}.between("seq", store.WholeSession, store.WholeSession).query()
	bySender := grouping{
		indices: []index{backlogIndex}, where: inScope(in), by: []string{"service", "instance"},
		metrics: object{"sessions": object{"filter": wholeSessions}, "set_aside": object{"filter": isSetAside}},
	}
	return convert(groups[group](ctx, s, bySender), func(g group) store.Backlog {
		return store.Backlog{Sender: store.Sender(g.Key), Files: g.All - g.Sessions.N - g.SetAside.N, Sessions: g.Sessions.N, SetAside: g.SetAside.N}
	})
}

// SetAside implements [store.BacklogReader].
func (s *Store) SetAside(ctx context.Context, in store.Scope) iter.Seq2[store.Task, error] {
	return convert(hits[taskDoc](ctx, s, search{
		index: backlogIndex, where: inScope(in).and(isSetAside),
		sort: []any{"session", "seq", "service", "instance"}, fetch: object{"seq_no_primary_term": true},
	}), taskOf)
}
