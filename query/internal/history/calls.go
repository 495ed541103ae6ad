package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/format/sessiondata"
	"parley/shared/index/history"
	"parley/shared/index/project"
	"parley/shared/index/search"
	"parley/shared/store"
)

const (
	// sessionsAtOnce is how many sessions' files are read at the same time.
	sessionsAtOnce = 4
	// maxCalls bounds one look-up of the records of calls.
	maxCalls = 500
)

// finder turns the entries that the index proposes into changes.
//
// A call leaves up to four records, in any files: itself, its result with the runtime's change
// record, the plugin's, and their repeats before a compaction. Its change stands at the most
// trusted of those that match, and of equals at the first. Every page finds the same one.
type finder struct {
	index     *access.Index
	path      history.Query
	span      store.Span
	tool      string
	operation history.Operation
	failed    bool
}

type place struct{ seq, row int64 }

// session holds the proposed entries of one session, and the others of their calls.
type session struct {
	entries map[place]store.Entry
	calls   map[string]bool
	changes map[place][]api.Change
}

// changesAt returns the changes that stand at the entries, in their order.
func (f finder) changesAt(ctx context.Context, entries []store.Entry) ([]api.Change, error) {
	sessions, err := f.gather(ctx, entries)
	if err != nil {
		return nil, err
	}
	clues, err := f.index.Clues(ctx, slices.Collect(maps.Keys(sessions)))
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sessionsAtOnce)
	for key, s := range sessions {
		var ranIn history.RanIn
		if len(clues[key]) > 0 {
			ranIn = func(directory string) bool { return project.RanIn(clues[key], directory) }
		}
		group.Go(func() error { return f.read(ctx, s, ranIn) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var changes []api.Change
	for _, e := range entries {
		changes = append(changes, sessions[e.SessionKey].changes[place{e.Seq, e.Row}]...)
	}
	return changes, nil
}

func (f finder) gather(ctx context.Context, entries []store.Entry) (map[store.SessionKey]*session, error) {
	sessions, calls := map[store.SessionKey]*session{}, map[string]bool{}
	for _, e := range entries {
		s := sessions[e.SessionKey]
		if s == nil {
			s = &session{map[place]store.Entry{}, map[string]bool{}, map[place][]api.Change{}}
			sessions[e.SessionKey] = s
		}
		s.entries[place{e.Seq, e.Row}] = e
		for call := range e.Values {
			s.calls[call], calls[call] = true, true
		}
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(calls)), maxCalls) {
		for e, err := range f.index.Related(ctx, entries, store.EntryQuery{Choices: [][]string{some}}) {
			if err != nil {
				return nil, err
			}
			for call := range e.Values {
				if s := sessions[e.SessionKey]; s != nil && s.calls[call] {
					s.entries[place{e.Seq, e.Row}] = e
				}
			}
		}
	}
	return sessions, nil
}

// call is what the records of one call say together.
type call struct {
	// best is nil while no fact matches.
	best          *sighting
	tool, command string
	failed, cut   bool
}

// read fills in the session's changes. A session that is being removed has none.
func (f finder) read(ctx context.Context, s *session, ranIn history.RanIn) error {
	entries := slices.SortedFunc(maps.Values(s.entries), func(a, b store.Entry) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row)) })
	sightings := make([][]*sighting, len(entries))
	err := f.index.Records(ctx, entries, func(i int, h *sessiondata.Header, r *sessiondata.Record) {
		sightings[i] = f.sightings(&entries[i], h, r, ranIn)
	})
	if errors.Is(err, access.ErrRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	all, calls := slices.Concat(sightings...), map[string]*call{}
	for _, seen := range all {
		if seen.call = calls[seen.use]; seen.call == nil || seen.use == "" {
			seen.call = &call{}
			calls[seen.use] = seen.call
		}
		seen.call.add(seen)
	}
	for _, seen := range all {
		if c := seen.call; c.best == seen && f.keeps(c) {
			change := seen.change
			change.Command, change.Failed, change.Cut = c.command, c.failed, c.cut
			if c.tool != "" || !seen.unexplained {
				change.Tool = &c.tool
			}
			at := place{change.Seq, change.Row}
			s.changes[at] = append(s.changes[at], change)
		}
	}
	return nil
}

func (c *call) add(seen *sighting) {
	c.tool, c.command = cmp.Or(c.tool, seen.tool), cmp.Or(c.command, seen.command)
	c.failed, c.cut = c.failed || seen.source == history.FromFailure, c.cut || seen.cut
	if seen.matches && (c.best == nil || seen.source < c.best.source) {
		c.best = seen
	}
}

// keeps applies the filters. An edit that failed changed nothing, whereas a command may fail halfway.
func (f finder) keeps(c *call) bool {
	idle := c.failed && c.command == "" && !c.best.change.Recorded
	return c.best.change.Files > 0 && (f.tool == "" || search.SameTool(f.tool, c.tool)) && (f.failed && c.failed || !f.failed && !idle)
}
