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
	signature
}

func taskDocOf(t *store.Task, sig signature) *taskDoc {
	return &taskDoc{
		sessionFieldsOf(t.SessionKey), t.Seq, t.Bytes,
		dateOf(t.Queued), t.Queued.UnixMicro(), dateOf(t.Due), t.Due.UnixMicro(), t.Attempts, sig,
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
		d := &page[i].Source
		tasks[i] = store.Task{
			SeqKey: store.SeqKey{SessionKey: d.key(), Seq: d.Seq}, Bytes: d.Bytes,
			Queued: fromMicros(d.QueuedUS), Due: fromMicros(d.DueUS), Attempts: d.Attempts, Version: page[i].version(),
		}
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

// Backlogs implements [store.BacklogReader].
func (s *Store) Backlogs(ctx context.Context, in store.Scope) iter.Seq2[store.Backlog, error] {
	wholeSessions := filter{}.between("seq", store.WholeSession, store.WholeSession).query()
	bySender := grouping{
		indices: []index{backlogIndex}, where: inScope(in), by: []string{"service", "instance"},
		metrics: object{"some": object{"filter": wholeSessions}},
	}
	return convert(groups[senderGroup](ctx, s, bySender), func(g senderGroup) store.Backlog {
		return store.Backlog{Sender: store.Sender(g.Key), Files: g.Count - g.Some.Count, Sessions: g.Some.Count}
	})
}
