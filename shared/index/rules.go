package index

import (
	"context"
	"errors"
	"time"

	"parley/shared/secrets"
	"parley/shared/store"
)

// Every worker scans by the secret rules that are stored, and not by its own. So replicas
// that disagree do not undo each other's work: the last to start, or to read a changed file, wins.

// foreignPatience is how long a worker leaves a task to the release whose rules are stored.
// It is well above the longest pause of an indexer.
const foreignPatience = 5 * time.Minute

var errForeignRules = errors.New("another release has stored the secret rules, whose built-in ones differ; use that release, or start this release's parley-ingest first")

// Publish stores the worker's own rules, if it has not stored these before.
func (w *Worker) Publish(ctx context.Context) error {
	own := w.ownRules()
	if own.ID() == w.published {
		return nil
	}
	if status, err := w.Store.Status(ctx); err != nil || status.Newer {
		return err
	}
	for {
		stored, err := w.Store.SecretRules(ctx)
		done := stored.ID == own.ID()
		if err == nil && !done {
			done, err = w.replaceRules(ctx, stored, own)
		}
		if err != nil {
			return err
		}
		if done {
			w.published = own.ID()
			return nil
		}
	}
}

func (w *Worker) ownRules() *secrets.Rules {
	if w.Rules == nil {
		return secrets.Default()
	}
	return w.Rules()
}

// replaceRules reports false if a rival has replaced the old rules first.
func (w *Worker) replaceRules(ctx context.Context, old store.SecretRules, own *secrets.Rules) (bool, error) {
	// While no rules are stored, nothing is indexed, and a task or a gap covers every file.
	next := store.SecretRules{ID: own.ID(), File: own.Source(), Queued: own == nil || old.Version == "", Version: old.Version}
	version, err := w.Store.PutSecretRules(ctx, next)
	if version != "" && old.Version != "" {
		w.Log.Info().Str("was", old.ID).Str("rules", next.ID).Msg("stored other secret rules")
	}
	return version != "", err
}

// readRules sets the rules to scan by. If they are new, it queues every session
// first, and reports that. It fails with errForeignRules if this build cannot scan by them.
func (w *Worker) readRules(ctx context.Context) (queued bool, err error) {
	stored, err := w.Store.SecretRules(ctx)
	if err == nil && stored.Version == "" {
		if _, err = w.replaceRules(ctx, stored, w.ownRules()); err == nil {
			stored, err = w.Store.SecretRules(ctx)
		}
	}
	if queued = err == nil && !stored.Queued; queued {
		if err = w.queueAll(ctx, store.PartSecrets); err == nil {
			// If the rules have changed again, this loses, and the next step queues again.
			stored.Queued = true
			_, err = w.Store.PutSecretRules(ctx, stored)
		}
	}
	switch {
	case err != nil:
		return queued, err
	case stored.ID == w.inForce.ID():
	case stored.ID == secrets.OffID:
		w.inForce = nil
	case len(stored.File) == 0:
		w.inForce = secrets.Default()
	default:
		w.inForce, _ = secrets.Parse(stored.File) // A file that this build cannot read is foreign too.
	}
	if stored.ID != w.inForce.ID() {
		return queued, errForeignRules
	}
	return queued, nil
}

// awaitOtherRelease has Publish store the worker's rules again once nobody has taken the
// first of the due tasks for a long time, as when an upgrade was undone.
func (w *Worker) awaitOtherRelease(due []store.Task) {
	switch {
	case len(due) == 0:
	case due[0].SeqKey != w.awaited.SeqKey || due[0].Version != w.awaited.Version:
		w.awaited, w.awaitedSince = due[0], time.Now()
	case time.Since(w.awaitedSince) > foreignPatience:
		w.published = ""
	}
}

// rescanIfOutdated queues files again if the rules have changed since a worker began on
// them. Its rows may have replaced those of a worker that had the new rules.
func rescanIfOutdated(ctx context.Context, s Store, used *secrets.Rules, indexed map[store.SessionKey][]store.File) error {
	stored, err := s.SecretRules(ctx)
	if err != nil || stored.ID == used.ID() {
		return err
	}
	var tasks []store.Task
	for _, files := range indexed {
		tasks = append(tasks, Tasks(files, time.Now())...)
	}
	return put(ctx, s, tasks)
}
