// Package project is the derived table of the directory in which each session worked.
package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
	"parley/shared/store"
)

// Table has one row for each session whose files gave a clue.
var Table = store.Table{Name: store.PartProjects, Version: 2, Rows: store.ProjectRows}

// The ranks of clues. They are stored, so a change needs a new Version.
const (
	environment = iota
	workspace
	changeRoot
	// The main transcript's slug outranks the directories after it, unless they spell it out.
	slug
	cwd
	// subagent is any directory of another stream.
	subagent
)

const (
	// perRank is how many distinct clues of one rank are kept: the earliest.
	perRank = 4
	// maxClueBytes is the longest path that Linux allows. A longer clue is ignored.
	maxClueBytes = 4096
	// rowBytes is about what a session's clues take until they are written.
	rowBytes = 4096
)

// Rows holds what the files read so far say of each session.
type Rows struct {
	clues map[store.SessionKey][]store.Clue
	// withdrawn has the digests of the copies that reads do not use.
	withdrawn map[string]bool
}

// NewRows returns an empty batch.
func NewRows() *Rows {
	return &Rows{clues: map[store.SessionKey][]store.Clue{}, withdrawn: map[string]bool{}}
}

// Add keeps the clues of a file.
func (rows *Rows) Add(f *store.File, first string) func(*sessiondata.Header, *sessiondata.Record, int64) {
	key := f.SessionKey()
	if f.Digest != first {
		rows.withdrawn[f.Digest], rows.clues[key] = true, merge(rows.clues[key])
		return nil
	}
	begun := false
	return func(h *sessiondata.Header, r *sessiondata.Record, _ int64) {
		note := func(rank int, text string) {
			if text != "" && len(text) <= maxClueBytes {
				rows.clues[key] = merge(rows.clues[key], store.Clue{Rank: rank, Seq: f.Number, Row: r.Row, Digest: f.Digest, Text: text})
			}
		}
		main := h.Stream == "main"
		if !begun && main && h.Kind == sessiondata.KindTranscript {
			note(slug, slugIn(h.Src))
		}
		begun = true
		for _, p := range r.Parts() {
			rank, dir := directoryIn(h, p)
			// A name is shown to every reader, so it comes from nothing that may be withheld.
			if !dir.HasText() || r.HasFlag(sessiondata.FlagSystemPrompt) || r.HasFlag(sessiondata.FlagToolSchemas) {
				continue
			}
			if !main {
				rank = subagent
			}
			note(rank, clean(dir.Text()))
		}
	}
}

// directoryIn returns the directory that a part records, if any.
func directoryIn(h *sessiondata.Header, p *sessiondata.Part) (rank int, dir strictjson.Value) {
	switch {
	case !p.Kind.Is("data"):
	case p.Field("type").Is("environment"):
		return environment, p.Field("snapshot").Get("workingDirectory")
	case p.Field("schema").Is(sessiondata.SchemaChanges):
		return changeRoot, p.Field("root").Get("path")
	case p.Field("schema").Is(sessiondata.SchemaExecution):
		return cwd, p.Field("cwd")
	case h.Kind == sessiondata.KindAgentMeta:
		for first := range p.Field("workspacePaths").Elements() {
			return workspace, first
		}
	}
	return 0, nil
}

// merge returns the clues that are kept, by rank and then position, whatever order they come in.
func merge(clues []store.Clue, more ...store.Clue) (kept []store.Clue) {
	all := slices.Concat(clues, more)
	slices.SortFunc(all, func(a, b store.Clue) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Row, b.Row), cmp.Compare(a.Text, b.Text))
	})
	start := 0
	for i, c := range all {
		if i > 0 && c.Rank != all[i-1].Rank {
			start = len(kept)
		}
		if len(kept)-start < perRank && !slices.ContainsFunc(kept[start:], func(k store.Clue) bool { return k.Text == c.Text }) {
			kept = append(kept, c)
		}
	}
	return kept
}

// Size estimates the memory of the clues.
func (rows *Rows) Size() int { return rowBytes * len(rows.clues) }

// Write merges the clues into the stored rows. Most files repeat what is known, and cost no write.
func (rows *Rows) Write(ctx context.Context, w store.TableWriter) error {
	_, err := store.UpdateProjects(ctx, w, slices.Collect(maps.Keys(rows.clues)), func(p *store.Project) bool {
		before := p.Clues
		p.Clues = merge(slices.DeleteFunc(slices.Clone(before), func(c store.Clue) bool { return rows.withdrawn[c.Digest] }), rows.clues[p.SessionKey]...)
		p.Name = nameOf(p.Clues, p.Instance)
		return !slices.Equal(before, p.Clues)
	})
	if err != nil {
		return fmt.Errorf("update projects: %w", err)
	}
	clear(rows.clues)
	clear(rows.withdrawn)
	return nil
}
