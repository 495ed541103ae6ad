package search

import (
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
	// maxCallTags bounds one look-up of tool names.
	maxCallTags = 200
)

// matcher checks the entries that the index proposes against their records.
type matcher struct {
	index *access.Index
	words *search.Search
}

// candidate is an entry, with its hit once its record is known to match.
type candidate struct {
	store.Entry
	hit *api.Hit
}

// match returns the hits among the entries, in their order.
func (m matcher) match(ctx context.Context, entries []store.Entry) ([]api.Hit, error) {
	candidates := make([]candidate, len(entries))
	bySession := map[store.SessionKey][]*candidate{}
	for i, entry := range entries {
		candidates[i].Entry = entry
		bySession[entry.SessionKey] = append(bySession[entry.SessionKey], &candidates[i])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sessionsAtOnce)
	for key, inSession := range bySession {
		group.Go(func() error { return m.matchSession(ctx, key, inSession) })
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

func (m matcher) matchSession(ctx context.Context, key store.SessionKey, candidates []*candidate) error {
	if err := m.nameTools(ctx, key, candidates); err != nil {
		return err
	}
	candidates = slices.DeleteFunc(candidates, m.ofOtherTools)
	entries := make([]store.Entry, len(candidates))
	for i, c := range candidates {
		entries[i] = c.Entry
	}
	err := m.index.Records(ctx, entries, func(i int, header *sessiondata.Header, record *sessiondata.Record) {
		if match, ok := m.words.Find(header, record, entries[i].Values); ok {
			candidates[i].hit = m.newHit(&entries[i], header.Stream, &match)
		} else if e := &entries[i]; m.words.Tool != "" && len(e.Values) >= search.MaxUses {
			m.index.AddProblem(e.SessionKey, fmt.Sprintf("row %d of seq %d of session %s has %d tool uses or more, and the later ones may not be matched by tool", e.Row, e.Seq, e.Session, search.MaxUses))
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

// ofOtherTools reports whether the tool filter would drop the record, so that its file need not be read.
func (m matcher) ofOtherTools(c *candidate) bool {
	return m.words.Tool != "" && len(c.Values) > 0 && len(c.Values) < search.MaxUses &&
		!slices.Contains(slices.Collect(maps.Values(c.Values)), m.words.Tool)
}

// nameTools looks up the tool of each result whose call is in another file. Doing
// so when reading makes the name independent of the order in which files arrive.
func (m matcher) nameTools(ctx context.Context, key store.SessionKey, candidates []*candidate) error {
	var tags []string
	for _, c := range candidates {
		for use, name := range c.Values {
			if name == "" {
				tags = append(tags, search.CallTag(use))
			}
		}
	}
	slices.Sort(tags)
	names := map[string]string{}
	for tags := range slices.Chunk(slices.Compact(tags), maxCallTags) {
		for call, err := range m.index.Related(ctx, []store.Entry{candidates[0].Entry}, store.EntryQuery{Choices: [][]string{tags}}) {
			if err != nil {
				return err
			}
			maps.DeleteFunc(call.Values, func(_, name string) bool { return name == "" })
			maps.Copy(names, call.Values)
		}
	}
	for _, c := range candidates {
		for use, name := range c.Values {
			if name == "" {
				c.Values[use] = names[use]
			}
		}
	}
	return nil
}

func (m matcher) newHit(e *store.Entry, stream string, match *search.Match) *api.Hit {
	hit := &api.Hit{
		Service: e.Service, Instance: e.Instance, Conversation: api.Nullable(m.index.Owner(e.SessionKey)),
		Session: e.Session, Stream: stream, Seq: e.Seq, Row: e.Row, Time: e.Time,
		Kind: string(match.Kind), Tool: api.Nullable(match.Tool), Snippet: match.Snippet,
		Matches: make([]api.Match, len(match.Ranges)),
	}
	for i, r := range match.Ranges {
		hit.Matches[i] = api.Match(r)
	}
	return hit
}
