package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

const (
	// erasureID is the document in the meta index that says that an erasure is owed.
	erasureID = "erasure"
	// expungeKey is the percentage of deleted documents up to which an expunge passes over
	// a segment. It affects no other merge, so it is left at 0.
	expungeKey = "index.merge.policy.expunge_deletes_allowed"
)

// OweErasure implements [store.Eraser]. Each call gives the record a new version, so
// that an erasure which began earlier does not remove it.
func (s *Store) OweErasure(ctx context.Context) error {
	return wrap("record the erasure", s.bulk(ctx, []*write{{action: replace, ref: s.metaRef(erasureID), doc: encode(metaDoc{})}}))
}

// Holds implements [store.Adapter].
func (s *Store) Holds(ctx context.Context, heads []store.Head, sessions []store.Session) (bool, error) {
	inSessions := ofSessions(sessions)
	for _, d := range s.schema {
		owned := inSessions
		if d.index == roundsIndex {
			owned = ofHeads(heads)
		} else if d.index != filesIndex && d.rowOrder == nil || d.kept {
			continue
		}
		for _, where := range owned {
			answer, _, err := searchPage[struct{}](ctx, s, d.index, "", 1, object{"query": where.query(), "_source": false})
			if err != nil || len(answer.Hits.Hits) > 0 {
				return err == nil, wrap("look for what is to be deleted", err)
			}
		}
	}
	return false, nil
}

// ResumeErasure implements [store.Eraser]. On a cluster, no step is quick.
func (*Store) ResumeErasure(context.Context) (bool, error) { return false, nil }

// Erase implements [store.Eraser].
func (s *Store) Erase(ctx context.Context, patience time.Duration, progress func(string)) (store.Erasure, error) {
	record := s.metaRef(erasureID)
	docs, err := get[metaDoc](ctx, s, []ref{record})
	if err != nil || !docs[0].found() {
		return store.Erasure{}, wrap("read "+record.Index, err)
	}
	if patience <= 0 {
		return store.Erasure{Owed: true, Obstacle: "the cluster was given no time to erase them"}, nil
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	obstacle := "the cluster has not answered"
	switch err := s.purgeAll(limited, func(awaited string) {
		obstacle = awaited
		progress(awaited)
	}); {
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		return store.Erasure{Owed: true, Obstacle: obstacle}, nil
	case err != nil:
		return store.Erasure{Owed: true}, err
	}
	err = s.bulk(ctx, []*write{{action: remove, ref: record, at: docs[0].revision, raced: true}})
	return store.Erasure{Owed: true}, wrap("record that the erasure is done", err)
}

var errAwaited = errors.New("the erasure is not done")

// purgeAll purges, side by side, the indices that hold more of a conversation than its tombstone does.
func (s *Store) purgeAll(ctx context.Context, progress func(string)) error {
	indices, err := s.describe(ctx, s.aliases()...)
	if err != nil {
		return err
	}
	var pending []*purge
	for _, x := range indices {
		if x.index == filesIndex || x.index == roundsIndex || x.index == headsIndex || x.rowOrder != nil {
			pending = append(pending, &purge{s: s, index: x, progress: progress, copies: map[copyID]*copyPurge{}})
		}
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 1.5, MaxInterval: 2 * time.Second}
	return store.Retry(ctx, pauses, func(err error) bool { return errors.Is(err, errAwaited) }, func() error {
		var first string
		for _, p := range slices.Clone(pending) {
			awaited, err := p.step(ctx)
			switch {
			case transient(err):
				awaited = cmp.Or(awaited, err.Error())
			case err != nil:
				return wrap("erase from "+p.index.name, err)
			case awaited == "":
				pending = slices.DeleteFunc(pending, func(other *purge) bool { return other == p })
			}
			first = cmp.Or(first, awaited)
		}
		if first == "" {
			return nil
		}
		progress(first)
		return errAwaited
	}, backoff.WithMaxElapsedTime(0))
}

// purge takes off the disk all that had been deleted from one index when it began. The index
// may go on taking writes and deletions. Each copy of each shard passes through these stages:
//
//  1. Its history lets go of the old operations. Until then a merge carries deleted documents
//     over, and the translog holds them too.
//  2. At a moment when it is not merging, its segments with deletions are noted. No other
//     holds the old documents, and no later merge keeps them.
//  3. An expunge replaces those segments, and a flush takes them out of the commit.
//  4. The reads that still have their files open come to an end.
type purge struct {
	s        *Store
	index    *described
	progress func(awaited string)
	// last is the last operation of each shard when the purge began.
	last   map[string]int64
	copies map[copyID]*copyPurge
}

// copyPurge is a copy that has passed stage 2.
type copyPurge struct {
	// tainted names the noted segments.
	tainted []string
	// replaced and released are set after stages 3 and 4.
	replaced, released bool
}

// step does what can be done now, and returns what the purge must then wait for, if anything.
func (p *purge) step(ctx context.Context) (awaited string, err error) {
	name := p.index.name
	copies, err := p.s.shardCopies(ctx, p.index)
	if err != nil {
		return "", err
	}
	if p.last == nil {
		p.last = map[string]int64{}
		for _, c := range copies {
			if last, ok := p.last[c.id.shard]; !ok || c.SeqNo.Max > last {
				p.last[c.id.shard] = c.SeqNo.Max
			}
		}
	}
	for _, c := range copies {
		if why := c.keepsHistory(p.last[c.id.shard], copies, p.index); why != "" {
			return why, nil
		}
	}
	if err := p.s.commit(ctx, name); err != nil {
		return "", err
	}
	segments, err := p.s.segments(ctx, name)
	if err != nil {
		return "", err
	}
	left, noted := 0, true
	for _, c := range copies {
		own, listed := segments[c.id]
		if !listed {
			return "a shard of " + name + " is moving", nil
		}
		n, why := p.advance(c, own)
		left, awaited, noted = left+n, cmp.Or(awaited, why), noted && p.copies[c.id] != nil
	}
	if left == 0 || !noted {
		return awaited, nil
	}
	awaited = fmt.Sprintf("%s is rewriting its segments with deletions, with %d to go", name, left)
	p.progress(awaited)
	return awaited, p.expunge(ctx)
}

// advance takes a copy through the stages that it has reached. Its segments were listed after
// its figures were read. It returns how many must still be replaced, or else what it waits for.
func (p *purge) advance(c *shardCopy, segments map[string]segment) (left int, awaited string) {
	name, last, state := p.index.name, p.last[c.id.shard], p.copies[c.id]
	switch {
	case state == nil && c.Translog.Operations > c.SeqNo.Max-last:
		return 0, "the translog of " + name + " still holds them"
	case state == nil && c.Merges.Current > 0:
		return 0, name + " is busy with an earlier merge"
	case state == nil:
		state = new(copyPurge)
		p.copies[c.id] = state
		for id, s := range segments {
			if s.Deleted > 0 {
				state.tainted = append(state.tainted, id)
			}
		}
	case state.replaced:
		state.released = state.released || c.Search.OpenContexts == 0
	}
	for id, s := range segments {
		// In a shard that has taken no write since, every deletion is an old one.
		if slices.Contains(state.tainted, id) || s.Deleted > 0 && c.SeqNo.Max == last && !state.replaced {
			left++
		}
	}
	state.replaced = left == 0
	if state.replaced && !state.released {
		awaited = "a search or a scroll may still have old segments of " + name + " open"
	}
	return left, awaited
}

// expunge has every segment with a deletion rewritten, since a cluster cannot be asked for
// fewer. The merge goes on if the request times out.
func (p *purge) expunge(ctx context.Context) error {
	if p.index.setting(expungeKey) != "0" {
		if err := p.s.putSettings(ctx, object{expungeKey: "0"}, p.index.name); err != nil {
			return err
		}
		p.index.Settings[expungeKey] = "0"
	}
	return p.s.onEveryCopy(ctx, esapi.IndicesForcemergeRequest{Index: []string{p.index.name}, OnlyExpungeDeletes: new(true)})
}
