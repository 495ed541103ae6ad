package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/format/sessiondata"
	"parley/shared/index/search"
	"parley/shared/store"
)

const (
	// sessionsAtOnce is how many sessions' files are read at the same time.
	sessionsAtOnce = 4
	// maxTags bounds one look-up of related entries.
	maxTags = 400
)

// matcher checks the entries that the index proposes against their records.
type matcher struct {
	index *access.Index
	words *search.Search
}

// candidate is an entry, with its hit once its record is known to match.
type candidate struct {
	store.Entry
	uses  search.Uses
	twins string
	// repeat is true if the session has the same record at an earlier place, where its step stands.
	repeat bool
	hit    *api.Hit
}

// match returns the hits among the entries, in their order.
func (m matcher) match(ctx context.Context, entries []store.Entry) ([]api.Hit, error) {
	candidates := make([]candidate, len(entries))
	bySession := map[store.SessionKey][]*candidate{}
	for i, entry := range entries {
		c := &candidates[i]
		c.Entry = entry
		c.uses, c.twins = search.ReadValues(entry.Values)
		bySession[entry.SessionKey] = append(bySession[entry.SessionKey], c)
	}
	if err := m.relate(ctx, entries, candidates); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sessionsAtOnce)
	for key, some := range bySession {
		group.Go(func() error { return m.matchSession(ctx, key, slices.DeleteFunc(some, m.ruledOut)) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var hits []api.Hit
	for i := range candidates {
		if hit := candidates[i].hit; hit != nil {
			hits = append(hits, *hit)
		}
	}
	return hits, nil
}

// inSession names a tool use, or a record and its twins.
type inSession struct {
	store.SessionKey
	name string
}

// relate adds what other entries tell of the candidates: their tools' names, which uses failed,
// and which records are repeats. Doing so when reading makes it independent of the order in which files arrive.
func (m matcher) relate(ctx context.Context, entries []store.Entry, candidates []candidate) error {
	tags := map[string]bool{}
	for i := range candidates {
		tags[candidates[i].twins] = true
		for id, use := range candidates[i].uses {
			tags[search.FailureTag(id)] = true
			if use.Tool == "" {
				tags[search.CallTag(id)] = true
			}
		}
	}
	delete(tags, "")
	known, first := map[inSession]search.Use{}, map[inSession]store.Entry{}
	for some := range slices.Chunk(slices.Collect(maps.Keys(tags)), maxTags) {
		for e, err := range m.index.Related(ctx, entries, store.EntryQuery{Choices: [][]string{some}}) {
			if err != nil {
				return err
			}
			uses, twins := search.ReadValues(e.Values)
			for id, use := range uses {
				known[inSession{e.SessionKey, id}] = use.With(known[inSession{e.SessionKey, id}])
			}
			if other, ok := first[inSession{e.SessionKey, twins}]; twins != "" && (!ok || precedes(&e, &other)) {
				first[inSession{e.SessionKey, twins}] = e
			}
		}
	}
	for i := range candidates {
		c := &candidates[i]
		for id, use := range c.uses {
			c.uses[id] = use.With(known[inSession{c.SessionKey, id}])
		}
		twin, ok := first[inSession{c.SessionKey, c.twins}]
		c.repeat = ok && precedes(&twin, &c.Entry)
	}
	return nil
}

func precedes(a, b *store.Entry) bool {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row)) < 0
}

// ruledOut reports whether a record is no hit whatever its text, so that its file need not be read.
func (m matcher) ruledOut(c *candidate) bool {
	return c.repeat || !m.words.Keeps(search.Use{}) && len(c.uses) > 0 && len(c.uses) < search.MaxUses &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.uses)), m.words.Keeps)
}

func (m matcher) matchSession(ctx context.Context, key store.SessionKey, candidates []*candidate) error {
	entries := make([]store.Entry, len(candidates))
	for i, c := range candidates {
		entries[i] = c.Entry
	}
	err := m.index.Records(ctx, entries, func(i int, header *sessiondata.Header, record *sessiondata.Record) {
		c := candidates[i]
		if match, ok := m.words.Find(header, record, c.uses); ok {
			c.hit = newHit(key.Sender, m.index.Owner(key), c.Time, &match)
			c.hit.Session, c.hit.Stream, c.hit.Seq, c.hit.Row = key.Session, header.Stream, c.Seq, c.Row
		} else if !m.words.Keeps(search.Use{}) && len(c.uses) >= search.MaxUses {
			m.index.AddProblem(key, fmt.Sprintf("row %d of seq %d of session %s has %d tool uses or more, and the later ones may not be matched by tool or failure", c.Row, c.Seq, c.Session, search.MaxUses))
		}
	})
	if errors.Is(err, access.ErrRemoved) {
		for _, c := range candidates {
			c.hit = nil
		}
		return nil
	}
	return err
}

func newHit(sender store.Sender, conversation string, at int64, match *search.Match) *api.Hit {
	return &api.Hit{
		Service: sender.Service, Instance: sender.Instance, Conversation: api.Nullable(conversation), Time: at,
		Kind: string(match.Kind), Tool: api.Nullable(match.Tool), Failed: match.Failed, Snippet: match.Snippet, Matches: marks(match),
	}
}

func marks(match *search.Match) []api.Match {
	marks := make([]api.Match, len(match.Ranges))
	for i, r := range match.Ranges {
		marks[i] = api.Match(r)
	}
	return marks
}
