package conversation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"parley/shared/auth"
	"parley/shared/format/sessiondata"
	"parley/shared/index/search"
	"parley/shared/store"
)

const (
	// laterCandidates is the least that are looked at together once the first were not enough.
	laterCandidates = 100
	// snippetReaders is how many sessions' files are read at once.
	snippetReaders = 4
	// maxCallTags bounds one look-up of tool names.
	maxCallTags = 200
)

// SearchQuery asks for one page of records.
type SearchQuery struct {
	Selection
	search.Search
	Span store.Span
	// After is the last hit of the page before.
	After *store.Entry
	Limit int
}

// Hit is a record that matches.
type Hit struct {
	store.Entry
	search.Match
	// Conversation is empty while no round names the session.
	Conversation string
	Stream       string

	found bool
}

// Hits is a page of them, newest first.
type Hits struct {
	Hits []Hit
	More bool
	// Behind is true if selected files are stored but not yet indexed.
	Behind bool
}

// Search finds records. The index only proposes them: each is held to the stored
// file and to the hide setting, and its snippet is cut from that file.
func (s *Service) Search(ctx context.Context, grant *auth.Grant, q SearchQuery) (Hits, error) {
	d, err := s.derived(ctx, grant, q.Selection, store.PartSearch, "search")
	if err != nil {
		return Hits{}, err
	}
	if d.scope == nil || len(q.Phrases) == 0 {
		return Hits{Behind: d.behind}, nil
	}
	var hits, candidates []Hit
	judge := func() error {
		sound, err := d.judge(ctx, &q.Search, candidates)
		hits, candidates = append(hits, sound...), nil
		return err
	}
	want := q.Limit + 1
	entries := store.EntryQuery{Scope: *d.scope, Span: q.Span, Phrases: q.Phrases, Choices: q.Choices(), After: q.After, PageSize: want}
	for e, err := range s.store.Entries(ctx, entries) {
		if err != nil {
			return Hits{}, fmt.Errorf("search: %w", err)
		}
		if candidates = append(candidates, Hit{Entry: e}); len(candidates) < want {
			continue
		}
		if err := judge(); err != nil {
			return Hits{}, err
		}
		if want = max(q.Limit+1-len(hits), laterCandidates); len(hits) > q.Limit {
			break
		}
	}
	if err := judge(); err != nil {
		return Hits{}, err
	}
	return Hits{hits[:min(len(hits), q.Limit)], len(hits) > q.Limit, d.behind}, nil
}

// judge returns the candidates that the reader may see and that do match, filled in.
func (d *derived) judge(ctx context.Context, search *search.Search, hits []Hit) ([]Hit, error) {
	ids := make([]string, len(hits))
	for i := range hits {
		ids[i] = hits[i].Session
	}
	if err := d.resolve(ctx, ids); err != nil {
		return nil, err
	}
	bySession := map[store.SessionKey][]*Hit{}
	for i := range hits {
		h := &hits[i]
		if owner, ok := d.owners[h.SessionKey]; ok {
			h.Conversation, bySession[h.SessionKey] = owner, append(bySession[h.SessionKey], h)
		}
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(snippetReaders)
	for key, hits := range bySession {
		readers.Go(func() error {
			if err := d.nameTools(ctx, key, hits); err != nil {
				return err
			}
			return d.findAll(ctx, search, key, slices.DeleteFunc(hits, func(h *Hit) bool { return h.ofOtherTools(search.Tool) }))
		})
	}
	err := readers.Wait()
	return slices.DeleteFunc(hits, func(h Hit) bool { return !h.found }), err
}

// ofOtherTools spares the reading of a file for a record that the tool filter would drop.
func (h *Hit) ofOtherTools(tool string) bool {
	return tool != "" && len(h.Uses) > 0 && !slices.Contains(slices.Collect(maps.Values(h.Uses)), tool)
}

// nameTools looks up the tool of each result whose call is in another file. Doing
// so when reading makes the name independent of the order in which files arrive.
func (d *derived) nameTools(ctx context.Context, key store.SessionKey, hits []*Hit) error {
	var tags []string
	for _, h := range hits {
		for use, name := range h.Uses {
			if name == "" {
				tags = append(tags, search.CallTag(use))
			}
		}
	}
	names := map[string]string{}
	for tags := range slices.Chunk(tags, maxCallTags) {
		calls := store.EntryQuery{
			Scope: store.Scope{Services: []string{key.Service}, Instances: []string{key.Instance}, Sessions: []string{key.Session}},
			Span:  store.Span{From: math.MinInt64, To: math.MaxInt64}, Choices: [][]string{tags},
		}
		for call, err := range d.store.Entries(ctx, calls) {
			if err != nil {
				return fmt.Errorf("look up tool calls: %w", err)
			}
			maps.DeleteFunc(call.Uses, func(_, name string) bool { return name == "" })
			maps.Copy(names, call.Uses)
		}
	}
	for _, h := range hits {
		for use, name := range h.Uses {
			if name == "" {
				h.Uses[use] = names[use]
			}
		}
	}
	return nil
}

// findAll holds one session's candidates to the first copies of their files.
func (d *derived) findAll(ctx context.Context, search *search.Search, key store.SessionKey, hits []*Hit) error {
	if len(hits) == 0 {
		return nil
	}
	bySeq := map[int64][]*Hit{}
	for _, h := range hits {
		bySeq[h.Seq] = append(bySeq[h.Seq], h)
	}
	copies, err := store.Collect(d.store.Files(ctx, store.FileQuery{
		Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session, Numbers: slices.Collect(maps.Keys(bySeq)),
	}))
	if err != nil {
		return fmt.Errorf("list the files of session %s: %w", key.Session, err)
	}
	files := firstCopies(copies)
	release, err := d.memory.Take(ctx, d.windowBytes(files))
	if err != nil {
		return err
	}
	defer release()
	_, err = d.load(ctx, files, func(i int, raw []byte) { d.find(search, &files[i], raw, bySeq[files[i].Number]) })
	if errors.Is(err, store.ErrGone) {
		// A removal has begun, and takes the whole session.
		for _, h := range hits {
			h.found = false
		}
		return nil
	}
	return err
}

func (d *derived) find(search *search.Search, f *File, raw []byte, hits []*Hit) {
	reader, err := sessiondata.NewReader(raw)
	if err != nil {
		return
	}
	byRow := map[int64]*Hit{}
	for _, h := range hits {
		if h.Digest == f.Digest {
			byRow[h.Row] = h
		}
	}
	for r := range reader.Records() {
		if h := byRow[r.Row]; h != nil && !d.settings.Hide.Hides(r) {
			h.Stream = reader.Header.Stream
			h.Match, h.found = search.Find(&reader.Header, r, h.Uses)
		}
		if delete(byRow, r.Row); len(byRow) == 0 {
			return
		}
	}
}
